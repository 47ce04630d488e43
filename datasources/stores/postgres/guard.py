"""Turns a model's SQL into SQL that reads one tenant's rows and nothing else, or refuses it. No I/O."""

from dataclasses import dataclass, field

from datasources.stores.errors import Refused
from datasources.stores.postgres import confinement, fences, syntax
from datasources.stores.postgres.catalog import Catalog, Relation
from datasources.stores.postgres.editor import Editor
from datasources.stores.postgres.grouping import repair_grouping
from datasources.stores.postgres.lineage import fields_read
from datasources.stores.postgres.ownership import Ownership
from datasources.stores.postgres.resolver import Resolver
from datasources.stores.postgres.scopes import Bindings, Context, TableUse
from datasources.stores.postgres.vetting import Vetter
from datasources.stores.protocol import Viewer
from datasources.stores.sql.store import GuardedQuery


@dataclass(frozen=True, kw_only=True)
class GuardedSql(GuardedQuery[Catalog]):
    #: Never shown to a model: it holds the tenant's key and the names of hidden columns.
    sql: str = field(repr=False)
    #: Expressions to evaluate before any row is read, so that their errors can't depend on rows.
    constants: tuple[str, ...]
    relations: tuple[Relation, ...] = field(repr=False)
    #: Whether an error about a value could come from a policy's `where`, and quote a hidden one.
    may_quote_hidden: bool = False


def guard(query: object, viewer: Viewer, catalog: Catalog) -> GuardedSql:
    try:
        return _guard(query, viewer, catalog)
    except RecursionError:
        raise Refused(syntax.TOO_DEEP) from None


def _guard(query: object, viewer: Viewer, catalog: Catalog) -> GuardedSql:
    statement = syntax.read(query)
    editor = Editor(statement)
    vetter = Vetter(catalog, editor)
    vetter.vet(statement.tree)
    select = statement.tree["SelectStmt"]
    resolver = Resolver(catalog)
    resolver.select(select, Context())
    bindings = resolver.bindings
    # The vetter visits every node without knowing the grammar, so it can't overlook a table.
    if len(vetter.tables) != len(bindings.uses) + len(bindings.ctes):
        raise Refused("The query names a table in a place that could not be checked. Move it to FROM.")

    _refuse_unknown_zones(statement.tree, bindings, viewer)

    replaced = {use for use in bindings.uses if not confinement.is_left_whole(use.relation, catalog)}
    exposure = fences.assess(select, bindings) if replaced else fences.Exposure()
    renamed = _rename_namesakes(bindings)
    for each in bindings.selects.values():
        repair_grouping(each, replaced, bindings, editor, catalog.major_version)
    ownership = Ownership(catalog, viewer)
    for use in bindings.uses:
        _requalify_columns(use, use in renamed, editor)
        editor.replace_table(use.node, confinement.replacement(use, ownership, exposure), use.alias)
    return GuardedSql(
        query=str(query),
        viewer=viewer,
        sql=editor.finish(),
        constants=tuple(exposure.constants),
        relations=tuple({use.relation.label: use.relation for use in bindings.uses}.values()),
        catalog=catalog,
        tables=frozenset(use.relation.label for use in bindings.uses),
        may_quote_hidden=ownership.may_quote_hidden,
    )


def _refuse_unknown_zones(statement: syntax.Node, bindings: Bindings, viewer: Viewer) -> None:
    if any(attribute.has_unknown_zone for use in bindings.uses for attribute in use.relation.visible):
        read = fields_read(statement, bindings)
        for use in bindings.uses:
            use.relation.refuse_guesses(
                (each.attribute for each in use.fields if each in read and each.attribute),
                viewer,
            )


def _rename_namesakes(bindings: Bindings) -> set[TableUse]:
    """`public.leads` and `archive.leads` may share a FROM clause, but subqueries need distinct names."""
    renamed = set()
    for select in bindings.selects.values():
        for use in (use for use in select.namespace.uses if not use.aliased):
            namesakes = [source for source in bindings.aliases if source.alias == use.alias]
            others = [other for other in namesakes if not other.use or other.use.relation is not use.relation]
            beside = any(
                other.use in select.namespace.uses and not other.use.aliased for other in others if other.use
            )
            if beside or (others and any(len(node["ColumnRef"]["fields"]) > 2 for node in use.references)):
                renamed.add(use)
    for use in renamed:
        use.alias = f"{use.relation.schema}.{use.relation.name}"
    return renamed


def _requalify_columns(use: TableUse, renamed: bool, editor: Editor) -> None:
    """A subquery has no schema, so `public.leads.id` becomes `leads.id`."""
    for reference in use.references:
        parts = syntax.words(reference.get("ColumnRef", {}).get("fields"))
        if len(parts) > 2 or (parts and renamed):
            column = syntax.quote_name(parts[-1]) if parts[-1] else "*"
            editor.replace_column(reference, f"{syntax.quote_name(use.alias)}.{column}")

"""Reads a view's definition for what a policy can't see: where its columns come from, and whose rows it mixes."""

from collections.abc import Mapping

from sqlglot import exp

from datasources.stores.errors import StoreError
from datasources.stores.mysql import selects, syntax
from datasources.stores.mysql.catalog import Catalog, Relation
from datasources.stores.mysql.scopes import Scope, Writing
from datasources.stores.mysql.terms import Field, Term, fields_in, stored_fields
from datasources.stores.policy import Via
from datasources.stores.protocol import Viewer
from datasources.stores.sql.views import NOT_FOLLOWED, Views, by_table
from datasources.stores.survey.protocol import Origin, View

_CLAUSES_IN_DOUBT = {"with_": "it has a WITH clause", "limit": "its LIMIT counts all tenants' rows"}


def views_in(catalog: Catalog, definitions: Mapping[str, str]) -> Views:
    def analyse(label: str) -> View:
        relation, definition = catalog.relations[label], definitions[label]
        if not definition:
            return _unread(
                relation, catalog, "", "its definition can't be read without the SHOW VIEW privilege"
            )
        try:
            return _analysed(definition, list(relation.attributes), catalog)
        except (StoreError, RecursionError, ValueError):
            return _unread(relation, catalog, definition, NOT_FOLLOWED)

    return Views(definitions, analyse)


def _unread(view: Relation, catalog: Catalog, definition: str, doubt: str) -> View:
    """The server quotes every name in a definition, so each that is there may be read."""
    used = frozenset(
        Origin(label, name)
        for label, table in catalog.relations.items()
        if table is not view and syntax.quote_name(table.schema, table.name) in definition
        for name in table.attributes
        if syntax.quote_name(name) in definition
    )
    return View(by_table(used), dict.fromkeys(view.attributes, used), doubt=doubt)


def _analysed(definition: str, columns: list[str], catalog: Catalog) -> View:
    tree, writing = syntax.read(definition), Writing(catalog, Viewer(None))
    written = selects.write(tree, Scope(writing))
    terms = {name: output.term for name, output in zip(columns, written.outputs, strict=True)}
    outermost = next((scope for scope in writing.scopes if scope.node is tree), None)
    grouped_by = None
    if outermost and (outermost.grouped or outermost.aggregates):
        keys = {each.sql for each in outermost.grouped if each.copied}
        is_rolled_up = tree.find(exp.Rollup)
        grouped_by = frozenset(name for name, term in terms.items() if term.sql in keys and not is_rolled_up)
    links = [_key_followed(pairs) for pairs in outermost.joins] if outermost else []
    reads: dict[str, frozenset[str]] = {}
    for use in writing.uses:
        label = use.relation.label
        reads[label] = reads.get(label, frozenset()).union(each.name for each in use.read.values())
    return View(
        reads,
        {name: _origins(term) for name, term in terms.items()},
        frozenset(table for scope in writing.scopes for table in _mixed(scope, scope is outermost)),
        _doubt(tree, writing, links),
        grouped_by,
        tuple(filter(None, links)),
    )


def _origins(term: Term) -> frozenset[Origin]:
    if copied := term.copied:
        return frozenset({_origin(copied, is_copy=True)})
    inner = term.parts[0] if term.sql.startswith("JSON_UNQUOTE(") else term
    if inner.sql.startswith("JSON_EXTRACT(") and len(inner.parts) == 2:
        column, key = inner.parts[0].copied, (inner.parts[1].literal or "").removeprefix("$.").strip('"')
        if column and key.isidentifier():
            return frozenset({_origin(column, key=key)})
    return frozenset(map(_origin, stored_fields([term])))


def _origin(field: Field, *, is_copy: bool = False, key: str | None = None) -> Origin:
    assert field.use
    return Origin(field.use.relation.label, field.name, is_copy, key)


def _mixed(scope: Scope, is_outermost: bool) -> set[str]:
    """The tables of a window with no partition, and of an inner total that is tied to no outer row."""
    select = scope.node
    assert select
    named = {each.name.lower(): each for each in select.args.get("windows") or ()}
    # A running number is how a view gets a key, and tells no more than a sequence does.
    windows = (
        each
        for each in select.find_all(exp.Window)
        if each.parent_select is select and each.args.get("over") and each.this.name.upper() != "ROW_NUMBER"
    )
    spans_all = any(
        not each.args.get("partition_by") and not named.get(each.alias.lower(), each).args.get("partition_by")
        for each in windows
    )
    if not is_outermost and scope.aggregates and not scope.grouped:
        outer = set(scope.outwards()) - {scope}
        spans_all |= not any(each.level in outer for each in fields_in([*scope.terms, *scope.aggregates]))
    columns = [column for source in scope.sources for column in source.columns]
    return {each.use.relation.label for each in stored_fields(columns) if each.use and spans_all}


def _doubt(tree: exp.Expr, writing: Writing, links: list[tuple[str, Via] | None]) -> str:
    for clause, doubt in _CLAUSES_IN_DOUBT.items():
        if tree.args.get(clause):
            return doubt
    if not isinstance(tree, exp.Select):
        return "it combines several queries"
    if len(writing.scopes) > 1:
        return "it has a subquery"
    if tree.find(exp.Window):
        return "it has a window function"
    vouched = {name.lower() for _, name in writing.catalog.functions}
    for call in tree.find_all(exp.Anonymous):
        if call.name.lower() in vouched:
            return f"it calls {call.name}(), which may read any table"
    return "" if all(links) else "it has a join that follows no foreign key"


def _key_followed(pairs: list[tuple[Term, ...]]) -> tuple[str, Via] | None:
    links = (_link(first, second) or _link(second, first) for first, second in pairs)
    return next(filter(None, links), None)


def _link(child: Term, parent: Term) -> tuple[str, Via] | None:
    own, its = child.field, parent.field
    if not (own and own.use and its and its.use):
        return None
    return own.use.relation.link(own.name, its.use.relation.label, its.name)

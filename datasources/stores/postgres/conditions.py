"""Reads a policy's `where`: one SQL condition on a table's own columns, held to the queries' allow-lists."""

from dataclasses import dataclass

from datasources.stores.errors import Refused
from datasources.stores.policy import Where
from datasources.stores.postgres import syntax
from datasources.stores.postgres.catalog import Attribute, Catalog, Relation
from datasources.stores.postgres.columns import as_moment
from datasources.stores.postgres.editor import Editor
from datasources.stores.postgres.harmless import Judge
from datasources.stores.postgres.scopes import Bindings, Field
from datasources.stores.postgres.vetting import Vetter, is_aggregate

_PREFIX = "SELECT WHERE "


@dataclass(frozen=True)
class WrittenCondition:
    sql: str
    #: Whether some row could make it raise an error.
    may_fail: bool
    #: The columns whose values it reads, beyond asking whether they are null.
    reads: tuple[Attribute, ...]


def parse_condition(where: Where) -> syntax.Statement:
    """Raises Refused for anything but one condition."""
    if not isinstance(where, str):
        raise Refused("In PostgreSQL a condition is SQL text, such as `deleted_at IS NULL`.")
    statement = syntax.read(_PREFIX + where)
    select = statement.tree["SelectStmt"]
    if select.keys() != {"whereClause", "limitOption", "op"}:
        raise Refused("Write one condition, with nothing after it.")
    for node in syntax.descendants([select["whereClause"]]):
        if "SubLink" in node or is_aggregate(node) or "over" in syntax.unwrap(node)[1]:
            raise Refused("A condition reads only its own row. To reach another table, use `via`.")
    return statement


def write_condition(where: Where, relation: Relation, alias: str, catalog: Catalog) -> WrittenCondition:
    """Raises Refused. The message may name hidden columns."""
    key = (str(where), relation.label, alias)
    if key not in catalog.conditions:
        catalog.conditions[key] = _write(parse_condition(where), relation, alias, catalog)
    written: WrittenCondition = catalog.conditions[key]
    return written


def _write(statement: syntax.Statement, relation: Relation, alias: str, catalog: Catalog) -> WrittenCondition:
    editor, bindings = Editor(statement), Bindings()
    Vetter(catalog, editor).vet(statement.tree)
    condition = statement.tree["SelectStmt"]["whereClause"]
    nodes = list(syntax.descendants([condition]))
    references = [(node, _column(node, relation)) for node in nodes if "ColumnRef" in node]
    for node, attribute in references:
        bindings.columns[id(node["ColumnRef"])] = Field(attribute.name, attribute=attribute)
    may_fail = Judge(bindings, lambda _: False).kind(condition) is None

    # Left bare, `deleted_at IS NULL` still matches a partial index.
    null_tested = {id(node["NullTest"]["arg"]) for node in nodes if "NullTest" in node}
    reads = tuple(attribute for node, attribute in references if id(node) not in null_tested)
    for node, attribute in references:
        column = syntax.quote_name(alias, attribute.name)
        editor.replace_column(node, column if id(node) in null_tested else as_moment(column, attribute))
    return WrittenCondition(f"({editor.finish().removeprefix(_PREFIX)})", may_fail, reads)


def _column(reference: syntax.Node, relation: Relation) -> Attribute:
    *qualifier, name = parts = syntax.words(reference["ColumnRef"]["fields"])
    if qualifier not in ([], [relation.name]) or name not in relation.attributes:
        raise Refused(f"It has no column `{'.'.join(parts)}`.")
    return relation.attributes[name]

"""Reads a view's definition for what a policy can't see: where its columns come from, and whose rows it mixes."""

from collections.abc import Mapping

from datasources.stores.errors import StoreError
from datasources.stores.policy import Via
from datasources.stores.postgres import allowed, syntax
from datasources.stores.postgres.catalog import Catalog
from datasources.stores.postgres.grouping import grouped_field
from datasources.stores.postgres.lineage import fields_read, stored_fields
from datasources.stores.postgres.resolver import Resolver
from datasources.stores.postgres.scopes import Bindings, Context, Field, Select
from datasources.stores.postgres.syntax import Node, conjuncts, descendants, string_value, unwrap, words
from datasources.stores.postgres.vetting import is_aggregate
from datasources.stores.sql.views import NOT_FOLLOWED, Views, by_table
from datasources.stores.survey.protocol import Origin, View

_CLAUSES_IN_DOUBT = {
    "withClause": "it has a WITH clause",
    "larg": "it combines several queries",
    "limitCount": "its LIMIT counts all tenants' rows",
    "limitOffset": "its OFFSET counts all tenants' rows",
}


def views_in(
    catalog: Catalog, definitions: Mapping[str, str], dependencies: Mapping[str, set[Origin]]
) -> Views:
    """`dependencies` are the server's own record of the columns that each view reads."""

    def analyse(label: str) -> View:
        columns = list(catalog.relations[label].attributes)
        try:
            return _analysed(definitions[label], columns, catalog)
        except (StoreError, RecursionError):
            used = frozenset(dependencies.get(label, ()))
            return View(by_table(used), dict.fromkeys(columns, used), doubt=NOT_FOLLOWED)

    return Views(definitions, analyse)


def _analysed(definition: str, columns: list[str], catalog: Catalog) -> View:
    statement = syntax.read(definition).tree
    resolver = Resolver(catalog)
    output = resolver.select(statement["SelectStmt"], Context())
    bindings = resolver.bindings
    select = bindings.selects[id(statement["SelectStmt"])]
    if len(output.fields) != len(columns):
        raise StoreError
    fields = dict(zip(columns, output.fields, strict=True))
    reads = by_table(frozenset(_origin(field) for field in fields_read(statement, bindings)))

    grouped_by = None
    if "groupClause" in select.node or _aggregates(select.node):
        keys = {grouped_field(item, select, bindings) for item in select.node.get("groupClause", ())} - {None}
        grouped_by = frozenset(name for name, field in fields.items() if _copied(field, bindings) in keys)
    return View(
        {use.relation.label: frozenset[str]() for use in bindings.uses} | reads,
        {name: _origins(field, statement, bindings) for name, field in fields.items()},
        frozenset(table for each in bindings.selects.values() for table in _mixed(each, select, bindings)),
        _doubt(select, bindings),
        grouped_by,
        tuple(
            key
            for kind, contents in map(unwrap, descendants(select.node))
            if kind == "JoinExpr" and (key := _key_followed(contents, bindings))
        ),
    )


def _origins(field: Field, statement: Node, bindings: Bindings) -> frozenset[Origin]:
    if copied := _copied(field, bindings):
        return frozenset({_origin(copied, is_copy=True)})
    expression = field.inputs[0] if len(field.inputs) == 1 else None
    operation = expression.get("A_Expr", {}) if isinstance(expression, dict) else {}
    if words(operation.get("name")) in (["->"], ["->>"]):
        column, key = bindings.column(operation["lexpr"]), operation["rexpr"]
        name = string_value(key.get("TypeCast", {"arg": key})["arg"])
        if column and name and (copied := _copied(column, bindings)):
            return frozenset({_origin(copied, key=name)})
    # What a function in FROM makes of its arguments is not known, so they count towards all that is computed.
    functions = [
        node
        for node in descendants([statement])
        if node.keys() & {"RangeFunction", "RangeTableFunc", "JsonTable"}
    ]
    return frozenset(map(_origin, stored_fields([field, *functions], bindings)))


def _copied(field: Field | None, bindings: Bindings) -> Field | None:
    """The stored column that it passes on unchanged."""
    while field and not field.use and len(field.inputs) == 1:
        [source] = field.inputs
        field = source if isinstance(source, Field) else bindings.column(source)
    return field if field and field.use else None


def _origin(field: Field, *, is_copy: bool = False, key: str | None = None) -> Origin:
    assert field.use and field.attribute
    return Origin(field.use.relation.label, field.attribute.name, is_copy, key)


def _own_nodes(value: object) -> list[Node]:
    """Without those of subqueries."""
    found = syntax.children(value)
    for node in found:
        if "SelectStmt" not in node:
            found += syntax.children(unwrap(node)[1])
    return found


def _aggregates(select: Node) -> bool:
    return any(map(is_aggregate, _own_nodes(select.get("targetList", []))))


def _mixed(select: Select, outermost: Select, bindings: Bindings) -> set[str]:
    """The tables of a window with no partition, and of an inner total that is tied to no outer row."""
    node = select.node
    named = {window["WindowDef"]["name"]: window["WindowDef"] for window in node.get("windowClause", ())}
    calls = (each["FuncCall"] for each in _own_nodes(node.get("targetList", [])) if "FuncCall" in each)
    # A running number is how a view gets a key, and tells no more than a sequence does.
    windows = [
        call["over"] for call in calls if "over" in call and words(call["funcname"])[-1] != "row_number"
    ]
    spans_all = any(
        "partitionClause" not in window | named.get(window.get("name") or window.get("refname"), {})
        for window in windows
    )
    inside = descendants(node)
    ranges = {id(each.get("RangeVar")) for each in inside}
    uses = [use for use in bindings.uses if id(use.node["RangeVar"]) in ranges]
    if select is not outermost and _aggregates(node) and "groupClause" not in node:
        own = {field for source in select.namespace.qualified for field in source.fields}
        read = (bindings.column(each) for each in _own_nodes(node) if "ColumnRef" in each)
        spans_all |= all(field in own for field in read)
    if not spans_all:
        return set()
    through_ctes = ranges & bindings.ctes.keys()
    return {use.relation.label for use in (bindings.uses if through_ctes else uses)}


def _doubt(select: Select, bindings: Bindings) -> str:
    node = select.node
    for clause, doubt in _CLAUSES_IN_DOUBT.items():
        if clause in node:
            return doubt
    if len(bindings.selects) > 1:
        return "it has a subquery"
    if any(node.get("distinctClause", ())):
        return "its DISTINCT ON chooses among all tenants' rows"
    if len(node.get("fromClause", ())) > 1:
        return "it joins tables without ON"
    for kind, contents in map(unwrap, descendants(node)):
        if "over" in contents:
            return "it has a window function"
        if kind == "FuncCall" and words(contents["funcname"])[:-1] not in ([], ["pg_catalog"]):
            return f"it calls {'.'.join(words(contents['funcname']))}(), which may read any table"
        if kind == "FuncCall" and (name := words(contents["funcname"])[-1]) not in allowed.FUNCTIONS:
            return f"it calls {name}()"
        if kind == "JoinExpr" and not _key_followed(contents, bindings):
            return "it has a join that follows no foreign key"
    return ""


def _key_followed(join: Node, bindings: Bindings) -> tuple[str, Via] | None:
    pairs: list[tuple[Field | None, Field | None]] = [*bindings.joins[id(join)].pairs]
    for operation in (part.get("A_Expr", {}) for part in conjuncts(join.get("quals"))):
        if operation.get("kind") == "AEXPR_OP" and words(operation["name"]) == ["="]:
            pairs.append((bindings.column(operation["lexpr"]), bindings.column(operation["rexpr"])))
    return next(filter(None, (_key(first, second) or _key(second, first) for first, second in pairs)), None)


def _key(child: Field | None, parent: Field | None) -> tuple[str, Via] | None:
    if not (child and child.use and parent and parent.use):
        return None
    return child.use.relation.link(str(child.name), parent.use.relation.label, str(parent.name))

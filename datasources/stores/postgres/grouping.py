"""Keeps `GROUP BY p.id` with `p.name` selected working, though the subquery for `p` has no primary key."""

from collections.abc import Iterator
from typing import Any

from datasources.stores.postgres.editor import Editor
from datasources.stores.postgres.scopes import Bindings, Field, Select, Source, TableUse
from datasources.stores.postgres.syntax import Node, children, quote_name, unwrap, words
from datasources.stores.postgres.vetting import is_aggregate

_AFTER_GROUPING = ("targetList", "havingClause", "sortClause", "distinctClause", "windowClause")


def repair_grouping(
    select: Select, replaced: set[TableUse], bindings: Bindings, editor: Editor, major_version: int
) -> None:
    items = list(_flattened(select.node.get("groupClause", [])))
    grouped = {grouped_field(item, select, bindings) for item in items}
    grouped_names = {(field.use, field.attribute.name) for field in grouped if field and field.attribute}
    determined = {
        use
        for use in replaced.intersection(select.namespace.uses)
        if use.relation.primary_key and all((use, name) in grouped_names for name in use.relation.primary_key)
    }
    if not determined:
        return
    # Grouping by these once more would undo their subtotals.
    grouped |= {grouped_field(item, select, bindings) for item in _flattened(items, into_sets=True)}
    additions: dict[str, None] = {}

    def value(field: Field) -> str:
        assert field.use and field.attribute and field.name
        column = quote_name(field.use.alias, field.name)
        if field.use not in determined or field in grouped:
            return column
        if not field.attribute.groupable:
            return _any_value(column, field.name, field.attribute.base_type, major_version)
        additions[column] = None
        return column

    clauses = [select.node.get(key) for key in _AFTER_GROUPING]
    stars = {id(target["ResTarget"]["val"]): target for target in select.node.get("targetList", ())}
    for reference in list(_ungrouped_references(clauses)):
        meaning = bindings.meaning(reference)
        if id(reference) in stars and not words(reference["ColumnRef"]["fields"])[-1]:
            sources = [meaning] if isinstance(meaning, Source) else select.namespace.unqualified
            fields = [field for source in sources for field in source.fields]
            values = [value(field) for field in fields if field.use]
            if any(map(_is_any_value, values)) and len(values) == len(fields):
                editor.replace_star(select.node, stars[id(reference)], ", ".join(values))
        elif isinstance(meaning, Field) and meaning.use in determined:
            if _is_any_value(sql := value(meaning)):
                editor.replace_column(reference, sql)
        elif isinstance(meaning, Source) and meaning.use and meaning.use in determined:
            row = f"{quote_name(meaning.use.alias)}.*"
            if all(attribute.groupable for attribute in meaning.use.relation.visible):
                additions[row] = None
                for field in meaning.fields:
                    value(field)
            else:
                editor.replace_column(reference, _any_value(row, meaning.use.alias, "record", major_version))
    if additions:
        editor.extend_group_by(select.node, ", ".join(additions))


def _any_value(sql: str, name: str, base_type: str, major_version: int) -> str:
    """For types such as json, which can't be grouped. The subquery keeps the column's name."""
    if major_version >= 16:
        value = f"pg_catalog.any_value({sql})"
    elif base_type.startswith("_"):  # array_agg would make it an array of two dimensions.
        value = f"CAST(pg_catalog.min(CAST({sql} AS pg_catalog.text)) AS {quote_name(base_type)})"
    else:
        value = f"(pg_catalog.array_agg({sql}))[1]"
    return f"(SELECT {value} AS {quote_name(name)})"


def _is_any_value(sql: str) -> bool:
    return sql.startswith("(")


def _flattened(items: list[Node], into_sets: bool = False) -> Iterator[Node]:
    for item in items:
        kind, node = unwrap(item)
        if kind == "RowExpr" and node["row_format"] == "COERCE_IMPLICIT_CAST":
            yield from _flattened(node["args"], into_sets)
        elif kind == "GroupingSet" and into_sets:
            yield from _flattened(node.get("content", []), into_sets)
        else:
            yield item


def grouped_field(item: Node, select: Select, bindings: Bindings) -> Field | None:
    """The column that an item of GROUP BY stands for: directly, by position or by output name."""
    if found := bindings.column(item):
        return found
    position = item.get("A_Const", {}).get("ival", {}).get("ival", 0)
    name = words(item.get("ColumnRef", {}).get("fields"))
    output = None
    if 0 < position <= len(select.output.fields) and select.output.complete:
        output = select.output.fields[position - 1]
    elif len(name) == 1:
        output = select.output.find(name[0])
    if not output or not output.inputs:
        return None
    origin = output.inputs[0]
    return origin if isinstance(origin, Field) else bindings.column(origin)


def _ungrouped_references(value: Any, in_subquery: bool = False) -> Iterator[Node]:
    for node in children(value):
        kind, contents = unwrap(node)
        if kind == "ColumnRef":
            yield node
        # A subquery's aggregate and an ordered-set aggregate's direct arguments take grouped values.
        elif in_subquery or not is_aggregate(node):
            yield from _ungrouped_references(contents, in_subquery or kind == "SubLink")
        elif contents.get("agg_within_group"):
            yield from _ungrouped_references(contents.get("args", []))

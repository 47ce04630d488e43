"""Which stored columns an expression draws on, through subqueries, stars and whole rows."""

from collections.abc import Iterable

from datasources.stores.postgres.scopes import Bindings, Field, Source
from datasources.stores.postgres.syntax import Node, descendants, words


def stored_fields(items: Iterable[Node | Field], bindings: Bindings) -> set[Field]:
    """Errs towards too many: a name that could not be bound stands for every column that has it."""
    seen: set[Field] = set()
    pending = list(items)
    while pending:
        item = pending.pop()
        if not isinstance(item, Field):
            pending += _named_in(item, bindings)
        elif item not in seen:
            seen.add(item)
            pending += item.inputs
    return {field for field in seen if field.use}


def fields_read(statement: Node, bindings: Bindings) -> set[Field]:
    compared = [field for join in bindings.joins.values() for pair in join.pairs for field in pair]
    return stored_fields([statement, *compared], bindings)


def copied_field(field: Field, bindings: Bindings) -> Field | None:
    """The stored column that it passes on unchanged, if it does."""
    while not field.use:
        if len(field.inputs) != 1:
            return None
        [origin] = field.inputs
        if not (earlier := origin if isinstance(origin, Field) else bindings.column(origin)):
            return None
        field = earlier
    return field


def _named_in(expression: Node, bindings: Bindings) -> list[Field]:
    found: list[Field] = []
    for node in descendants([expression]):
        if select := bindings.selects.get(id(node.get("SelectStmt"))):
            found += select.output.fields
        if "ColumnRef" not in node:
            continue
        meaning, name = bindings.meaning(node), words(node["ColumnRef"]["fields"])[-1]
        if isinstance(meaning, Source):
            found += meaning.fields
        elif meaning:
            found.append(meaning)
        elif name:
            found += [each for use in bindings.uses for each in use.fields if name in (each.name, use.alias)]
    return found

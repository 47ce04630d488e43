"""Takes needless look-ups out of a group's condition.

A group's `via` often runs against the source's: a job is the member's by its assignment, which is the tenant's
by its job. The second look-up finds the row that the first one came from, so it can tell nothing new.
"""

from dataclasses import replace

from datasources.stores.policy import Via
from datasources.stores.postgres.catalog import Catalog, Relation
from datasources.stores.postgres.conditions import write_condition
from datasources.stores.postgres.fences import ROW
from datasources.stores.visibility import AllOf, AnyOf, Condition, HasParent, Matches, Passes


def shortened(condition: Condition, relation: Relation, catalog: Catalog) -> Condition:
    """The same rows meet it."""
    if isinstance(condition, AnyOf):
        return AnyOf(tuple(shortened(part, relation, catalog) for part in condition.parts))
    if isinstance(condition, HasParent):
        return replace(condition, parent=shortened(condition.parent, _parent(condition, catalog), catalog))
    if not isinstance(condition, AllOf):
        return condition
    parts = [shortened(part, relation, catalog) for part in condition.parts]
    return AllOf(
        tuple(
            _without_the_way_back(part, parts, relation, catalog) if isinstance(part, HasParent) else part
            for part in parts
        )
    )


def _without_the_way_back(
    look_up: HasParent, known: list[Condition], relation: Relation, catalog: Catalog
) -> HasParent:
    """`known` is all that the row must meet anyway."""
    via, parent = look_up.via, _parent(look_up, catalog)
    if not _is_symmetric(via, relation, parent):
        return look_up
    parts = _conjuncts(look_up.parent)
    for position, part in enumerate(parts):
        leads_back = isinstance(part, HasParent) and (
            (part.via.column, part.via.table, part.via.key) == (via.key, relation.label, via.column)
            and all(each in known for each in _conjuncts(part.parent))
        )
        # What comes later relies on it to keep away rows on which it could fail.
        later = parts[position + 1 :]
        if leads_back and all(_cannot_fail(each, parent, catalog) for each in later):
            return replace(look_up, parent=AllOf((*parts[:position], *later)))
    return look_up


def _is_symmetric(via: Via, relation: Relation, parent: Relation) -> bool:
    """Whether two rows that are joined in one direction are sure to be joined in the other."""
    column, key = relation.attributes[via.column], parent.attributes[via.key]
    return (
        relation.stored and parent.stored and column.plain and key.plain and column.base_type == key.base_type
    )


def _cannot_fail(part: Condition, relation: Relation, catalog: Catalog) -> bool:
    if isinstance(part, Passes):
        return not write_condition(part.where, relation, ROW, catalog).may_fail
    return isinstance(part, Matches)


def _conjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, AllOf) else (condition,)


def _parent(look_up: HasParent, catalog: Catalog) -> Relation:
    parent = catalog.as_a_parent(look_up.via.table)
    assert parent, "a table whose parent is missing can't be queried"
    return parent

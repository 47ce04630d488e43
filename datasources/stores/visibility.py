"""Which rows of a table a tenant sees, as a tree that each kind of store writes in its own language.

The meaning of a policy's keys is settled here, once. To narrow a table further, put its tree in an `AllOf`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from datasources.stores.policy import Policy, TableRule, Via, Way, Where


@dataclass(frozen=True)
class HoldsKey:
    """The column equals the tenant's key."""

    column: str


@dataclass(frozen=True)
class ListsKey:
    """The column is a list that has the tenant's key in it."""

    column: str


@dataclass(frozen=True)
class Unowned:
    """The tenant column is null or missing."""

    column: str


@dataclass(frozen=True)
class Passes:
    """The operator's own condition. It may read hidden columns."""

    where: Where


@dataclass(frozen=True)
class HasParent:
    via: Via
    #: What the parent must meet.
    parent: "Condition"


@dataclass(frozen=True)
class AllOf:
    """In order: what tells whose row it is comes before a `Passes`, which could fail on another tenant's."""

    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Condition", ...]


Condition = HoldsKey | ListsKey | Unowned | Passes | HasParent | AllOf | AnyOf

EVERY_ROW = AllOf(())


def visible_rows(policy: Policy, rule: TableRule) -> Condition:
    ways = [_way(policy, way) for way in rule.ways]
    if rule.unowned and rule.tenant:
        ways.append(Unowned(rule.tenant))
    return _narrowed(ways, rule.where)


def parts_of(condition: Condition) -> Iterator[Condition]:
    """The condition and all inside it that concerns the same table."""
    yield condition
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.parts:
            yield from parts_of(part)


def with_children(policy: Policy, tables: Iterable[str]) -> set[str]:
    """These tables, and all that reach their tenant through one of them."""
    found = set(tables)
    while more := {
        name
        for name, rule in policy.tables.items()
        if name not in found and any(via.table in found for via in rule.vias)
    }:
        found |= more
    return found


def _way(policy: Policy, way: Way) -> Condition:
    owned: Condition
    if way.via:
        # Without `unowned`: a row that is everyone's would make its children everyone's too.
        parent = policy.tables[way.via.table].model_copy(update={"unowned": None})
        owned = HasParent(way.via, visible_rows(policy, parent))
    else:
        owned = HoldsKey(way.column) if way.tenant else ListsKey(way.column)
    return _narrowed([owned], way.where)


def _narrowed(ways: list[Condition], where: Where | None) -> Condition:
    parts: list[Condition] = ways if len(ways) < 2 else [AnyOf(tuple(ways))]
    if where:
        parts = [*parts, Passes(where)]
    return parts[0] if len(parts) == 1 else AllOf(tuple(parts))

"""Which rows of a table a member sees, as a tree that each kind of store writes in its own language.

The meaning of a policy's keys, and of a group's, is settled here, once.
"""

from collections.abc import Iterable, Iterator, Mapping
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
class Matches:
    """The column holds one of the values of the member's attribute. It may be a hidden column."""

    column: str
    attribute: str


@dataclass(frozen=True)
class NoRows:
    """The row would belong to a parent that the member's group doesn't have."""


@dataclass(frozen=True)
class Passes:
    """The operator's own condition. It may read hidden columns."""

    where: Where
    is_a_groups: bool = False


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


Condition = HoldsKey | ListsKey | Unowned | Matches | NoRows | Passes | HasParent | AllOf | AnyOf

EVERY_ROW = AllOf(())


def visible_rows(policy: Policy, table: str, rule: TableRule | None = None) -> Condition:
    """Under the source's rule for the table, or `rule` in its place, and under the policy's group if it has one."""
    rule = rule or policy.tenants_rule(table)
    assert rule, "a guard lets only listed tables through"
    ways = [_way(policy, way, is_one_of_several=bool(rule.any)) for way in rule.ways]
    if rule.unowned and rule.tenant:
        ways.append(Unowned(rule.tenant))
    owned = ways if len(ways) < 2 else [AnyOf(tuple(ways))]
    return _all_of([*owned, *_passing(rule.where), *_of_the_group(policy, table)])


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


def _way(policy: Policy, way: Way, *, is_one_of_several: bool) -> Condition:
    owned: Condition
    if not way.via:
        owned = HoldsKey(way.column) if way.tenant else ListsKey(way.column)
    elif is_one_of_several and not policy.rule(way.via.table):
        return NoRows()
    else:
        # Without `unowned`: a row that is everyone's would make its children everyone's too.
        parent = policy.tables[way.via.table].model_copy(update={"unowned": None})
        owned = HasParent(way.via, visible_rows(policy, way.via.table, parent))
    return _all_of([owned, *_passing(way.where)])


def _of_the_group(policy: Policy, table: str) -> list[Condition]:
    if not (rule := (policy.group or {}).get(table)):
        return []
    parts = _matching(rule.match)
    if via := rule.via:
        others = visible_rows(policy.narrowed_to(None) if via.match else policy, via.table)
        parts.append(HasParent(via, _all_of([others, *_matching(via.match)])))
    return [*parts, Passes(rule.where, is_a_groups=True)] if rule.where else parts


def _matching(match: Mapping[str, str]) -> list[Condition]:
    return [Matches(column, attribute) for column, attribute in match.items()]


def _passing(where: Where | None) -> list[Condition]:
    return [Passes(where)] if where else []


def _all_of(conditions: list[Condition]) -> Condition:
    parts = [part for each in conditions for part in (each.parts if isinstance(each, AllOf) else [each])]
    return parts[0] if len(parts) == 1 else AllOf(tuple(parts))

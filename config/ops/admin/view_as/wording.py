"""A member's rules for one source, in plain words."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from datasources.stores.group_actions import definition_of, resolution_of
from datasources.stores.policy import GroupRule, TableRule, Via, Way, Where
from datasources.stores.scopes import Scope
from workspace.common.text import listed, shorten
from workspace.tenants.rights import values_of

MOST_VALUES = 20


class Wording:
    """`reader` is the scope of whoever looks, or None for the operator, who alone is told of what they can't query."""

    def __init__(self, scope: Scope, reader: Scope | None) -> None:
        self._scope, self._policy, self._reader = scope, scope.policy, reader

    def tables(self) -> list[str]:
        """Those that the member has, and for the operator then those that their group lacks."""
        known = (
            (self._scope.source.proof or {}).get("ties", {}) if self._policy.owner else self._policy.tables
        )
        had = sorted(name for name in known if self._policy.rule(name))
        return had if self._reader else [*had, *sorted(set(known) - set(had))]

    def why_missing(self, table: str) -> str:
        if self._policy.rule(table):
            return ""
        if table in self._left_out:
            return f"`*` leaves it out: {self._left_out[table]}."
        if table not in self._written:
            return "The group doesn't list it."
        if self._written[table] is None:
            return "The group lists it as `false`."
        return "The group's rule for it no longer fits the source's policy. `descant apply` says why."

    def sources_rule(self, table: str) -> str:
        rule = self._policy.tenants_rule(table) or TableRule()
        ways = [self._way(table, way) for way in rule.ways]
        if rule.unowned and rule.tenant:
            ways.append(f"{self._column(table, rule.tenant)} is empty")
        if ways:
            text = f"Rows where {', or '.join(ways)}."
        else:
            text = "The tenant owns the source." if self._policy.owner else "All tenants share its rows."
        return f"{text} They must meet {self._condition(rule.where)}." if rule.where else text

    def groups_rule(self, table: str) -> str:
        if not (rule := (self._policy.group or {}).get(table)):
            return ""
        parts = self._matches(table, rule.match)
        if (via := rule.via) and via.match:
            matches = " and ".join(self._matches(via.table, via.match))
            parts.append(f"{self._points_at(table, via)} whose {matches}")
        elif via:
            parts.append(f"{self._points_at(table, via)} that this member sees")
        if rule.where:
            parts.append(f"the row meets {self._condition(rule.where)}")
        if parts:
            return f"Only rows where {', and '.join(parts)}."
        if parents := list(dict.fromkeys(map(self._table, self._narrowing_ancestors(table, set())))):
            return f"Inherits the rule for {listed(parents)}."
        return "Takes no rows away."

    def missing_columns(self, table: str, withheld: tuple[str, ...]) -> list[str]:
        """`withheld` is what the catalog has and the member doesn't."""
        if self._reader:
            return []
        own = self._policy.tenants_rule(table) or TableRule()
        group = (self._policy.group or {}).get(table) or GroupRule()
        by_reason: dict[str, list[str]] = {}
        for name in dict.fromkeys([*own.hidden, *group.hidden, *withheld]):
            if not own.shows(name):
                reason = "Hidden by the source"
            elif group.withholds(name):
                reason = "Hidden by the group"
            else:
                reason = "Added since the policy was applied"
            by_reason.setdefault(reason, []).append(f"`{name}`")
        return [f"{reason}: {', '.join(names)}." for reason, names in by_reason.items()]

    @cached_property
    def _written(self) -> Mapping[str, GroupRule | None]:
        group = self._scope.member.group
        return definition_of(group).sources.get(self._scope.source.name, {}) if group else {}

    @cached_property
    def _left_out(self) -> Mapping[str, str]:
        group = self._scope.member.group
        return resolution_of(definition_of(group), self._scope.source).left_out if group else {}

    def _narrowing_ancestors(self, table: str, seen: set[str]) -> list[str]:
        found = []
        for via in (self._policy.tenants_rule(table) or TableRule()).vias:
            if via.table not in seen:
                seen.add(via.table)
                rule = (self._policy.group or {}).get(via.table)
                found += [via.table] if not rule or rule.narrows_rows else []
                found += self._narrowing_ancestors(via.table, seen) if rule else []
        return found

    def _way(self, table: str, way: Way) -> str:
        key = "the tenant's key" if self._reader else f"the tenant's key, {_spelt(self._scope.key)}"
        if way.via:
            text = f"{self._points_at(table, way.via)} that this member sees"
        else:
            text = f"{self._column(table, way.column)} {'is' if way.tenant else 'lists'} {key}"
        return f"{text} and the row meets {self._condition(way.where)}" if way.where else text

    def _points_at(self, table: str, via: Via) -> str:
        key, parent = self._column(via.table, via.key), self._table(via.table)
        return f"{self._column(table, via.column)} equals {key} in a row of {parent}"

    def _matches(self, table: str, match: Mapping[str, str]) -> list[str]:
        return [f"{self._column(table, column)} is {self._attribute(name)}" for column, name in match.items()]

    def _attribute(self, name: str) -> str:
        if name not in self._scope.member.attributes:
            return f"their attribute `{name}`, which is not set"
        values = list(map(_spelt, values_of(self._scope.member.attributes[name])))
        more = f" and {len(values) - MOST_VALUES:,} more" if len(values) > MOST_VALUES else ""
        shown = ", ".join(values[:MOST_VALUES]) or "an empty list"
        return f"{'' if len(values) == 1 else 'among '}their `{name}` ({shown}{more})"

    def _condition(self, where: Where) -> str:
        """It may name hidden columns."""
        if self._reader:
            return "a condition that the operator has set"
        return f"`{where if isinstance(where, str) else json.dumps(where, default=str)}`"

    def _table(self, name: str) -> str:
        return f"`{name}`" if not self._reader or self._reader.policy.rule(name) else "another table"

    def _column(self, table: str, name: str) -> str:
        if self._reader:
            rule, admitted = self._reader.policy.rule(table), self._reader.policy.admitted(table)
            if not (rule and rule.shows(name)) or (admitted and name.partition(".")[0] not in admitted):
                return "a hidden column"
        return f"`{name}`"


def _spelt(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 60)

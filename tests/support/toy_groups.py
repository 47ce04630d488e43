"""What a group's member sees of a toy database, in plain Python. On purpose, it shares no code with the guard."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

Row = dict[str, Any]
#: A table's rule as descant.yaml has it, except that a group's `where` is a `Comparison`.
Rule = dict[str, Any]

_OPERATORS = {">": operator.gt, "<=": operator.le, "=": operator.eq}


class Comparison(NamedTuple):
    column: str
    symbol: str
    value: int | str

    def holds_for(self, row: Row) -> bool:
        return any(_OPERATORS[self.symbol](each, self.value) for each in items_at(row, self.column))


@dataclass
class ToyTable:
    #: The source's.
    rule: Rule
    #: Those that the tenant sees, with their hidden columns.
    rows: list[Row]
    #: The top-level columns that the tenant sees.
    columns: list[str]
    #: What a generated group may compare, hidden or not, and the keys inside columns that it may hide.
    comparable: list[str]
    inner_keys: list[str] = field(default_factory=list)
    #: By column: the table and key that it points at.
    points_at: dict[str, tuple[str, str]] = field(default_factory=dict)
    #: For a view, the tables that it reads, with their columns. A table also reads those that share its rows.
    reads: dict[str, list[str]] = field(default_factory=dict)

    @property
    def ways(self) -> list[Rule]:
        return list(self.rule.get("any", [self.rule]))

    @property
    def vias(self) -> list[Rule]:
        return [way["via"] for way in self.ways if "via" in way]


class BadGroup(Exception):
    pass


class Member:
    """Raises BadGroup for a group that `apply` must refuse."""

    def __init__(self, toy: dict[str, ToyTable], key: Any, group: Rule, attributes: dict[str, Any]) -> None:
        self.toy, self.key, self.group, self.attributes = toy, key, group, attributes
        written = {name: group.get(name, group.get("*", False)) for name in toy}
        #: Of the tables that exist for the member.
        self.rules: dict[str, Rule] = {
            name: {} if rule is True else rule for name, rule in written.items() if rule is not False
        }
        while unfit := self._those(self._cannot_be_followed) or self._those(self._is_left_out):
            if unfit & group.keys():
                raise BadGroup
            self.rules = {name: rule for name, rule in self.rules.items() if name not in unfit}
        self.rows, self.outside, self._keys = cache(self._rows), cache(self._outside), cache(self._keys_in)

    def _rows(self, name: str) -> list[Row]:
        """Of a table that the group doesn't list: those that narrowing passes through."""
        rule = self.rules.get(name, {})
        rows = [row for row in self.toy[name].rows if self._belongs(name, row)]
        rows = [row for row in rows if self._matches(row, rule.get("match", {}))]
        if where := rule.get("where"):
            rows = [row for row in rows if where.holds_for(row)]
        if via := rule.get("via"):
            if "match" in via:
                others = [each for each in self.toy[via["table"]].rows if self._matches(each, via["match"])]
            else:
                others = self.rows(via["table"])
            keys = [key for other in others for key in items_at(other, via["key"])]
            rows = [row for row in rows if _meet(items_at(row, via["column"]), keys)]
        return rows

    def _outside(self, name: str, column: str) -> list[Any]:
        """Values that only rows outside the member's rights hold."""
        own = [item for row in self.rows(name) for item in items_at(row, column)]
        return [item for row in self.toy[name].rows for item in items_at(row, column) if item not in own]

    def columns(self, name: str) -> list[str]:
        rule, columns = self.rules[name], self.toy[name].columns
        return [
            each
            for each in columns
            if each in rule.get("columns", columns) and each not in rule.get("hidden", ())
        ]

    def hidden_keys(self, name: str) -> list[str]:
        hidden = self.rules[name].get("hidden", ())
        return [path for path in hidden if "." in path and path.partition(".")[0] in self.columns(name)]

    def unseen_names_in(self, message: str, query: object) -> set[str]:
        """Those that the query itself has don't count."""
        everything = {name for table, each in self.toy.items() for name in (table, *each.columns)}
        seen = {name for table in self.rules for name in (table, *self.columns(table))}
        names = everything - seen - set(re.findall(r"\w+", f"{seen} {query}"))
        return {name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", message)}

    def _those(self, test: Callable[[str], bool]) -> set[str]:
        return set(filter(test, self.rules))

    def _cannot_be_followed(self, name: str) -> bool:
        rule, source = self.rules[name], self.toy[name].rule
        if "via" in source and source["via"]["table"] not in self.rules and not _narrows_rows(rule):
            return True
        if "via" in rule and "match" not in rule["via"] and rule["via"]["table"] not in self.rules:
            return True
        return self._runs_in_a_circle([name])

    def _runs_in_a_circle(self, path: list[str]) -> bool:
        table, via = self.toy[path[-1]], self.rules.get(path[-1], {}).get("via")
        parents = [
            each["table"] for each in table.vias if "any" not in table.rule or each["table"] in self.rules
        ]
        parents += [via["table"]] if via and "match" not in via else []
        return any(each in path or self._runs_in_a_circle([*path, each]) for each in parents)

    def _is_left_out(self, name: str) -> bool:
        if name in self.group:
            return False
        table = self.toy[name]
        for other, columns in table.reads.items():
            if self._narrowers(other):
                return True
            rule = self.rules[other]
            hidden = {path.partition(".")[0] for path in rule.get("hidden", ())}
            if any(each in hidden or each not in rule.get("columns", columns) for each in columns):
                return True
        followed = {(via["column"], via["table"]) for via in table.vias}
        return any(
            other != name
            and (column, other) not in followed
            and (other not in self.rules or not self._narrowers(other) <= self._narrowers(name))
            for column, (other, _) in table.points_at.items()
        )

    def _narrowers(self, name: str) -> set[str]:
        if name not in self.rules:
            return {name}
        own = {name} if _narrows_rows(self.rules[name]) else set()
        return own.union(*(self._narrowers(via["table"]) for via in self.toy[name].vias))

    def _belongs(self, name: str, row: Row) -> bool:
        """The tenant sees the row, so only its parents are in question."""
        table = self.toy[name]
        if "any" not in table.rule:
            return all(self._has_owner(row, via) for via in table.vias)
        return any(
            way["via"]["table"] in self.rules and self._has_owner(row, way["via"])
            if "via" in way
            else _meet(items_at(row, way["tenant"]), [self.key])
            for way in table.ways
            if "where" not in way or _as_comparison(way["where"]).holds_for(row)
        )

    def _has_owner(self, row: Row, via: Rule) -> bool:
        return _meet(items_at(row, via["column"]), self._keys(via["table"], via["key"]))

    def _keys_in(self, name: str, key: str) -> list[Any]:
        """A source's `via` never passes through an unowned row."""
        rule = self.toy[name].rule
        owned = (row for row in self.rows(name) if "unowned" not in rule or items_at(row, rule["tenant"]))
        return [item for row in owned for item in items_at(row, key)]

    def _matches(self, row: Row, match: dict[str, str]) -> bool:
        return all(
            _meet(items_at(row, column), items_at(self.attributes, name)) for column, name in match.items()
        )


def items_at(row: Row, path: str) -> list[Any]:
    """Lists are opened, and nulls left out."""

    def opened(value: Any) -> Iterator[Any]:
        if isinstance(value, list):
            for item in value:
                yield from opened(item)
        elif value is not None:
            yield value

    found: list[Any] = [row]
    for key in path.split("."):
        found = [item for each in found if isinstance(each, dict) for item in opened(each.get(key))]
    return found


def without(value: Any, paths: list[str]) -> Any:
    """A copy that lacks these dotted paths."""
    if isinstance(value, list):
        return [without(item, paths) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: without(item, [path.partition(".")[2] for path in paths if path.startswith(f"{key}.")])
        for key, item in value.items()
        if key not in paths
    }


def _narrows_rows(rule: Rule) -> bool:
    return bool(rule.keys() & {"match", "where", "via"})


def _meet(some: list[Any], others: list[Any]) -> bool:
    """As text, since 7 and "7" are spellings of one key."""
    return bool(set(map(str, some)) & set(map(str, others)))


def _as_comparison(where: object) -> Comparison:
    """Inside `any`, every toy condition says that a column equals a word."""
    column, word = re.findall(r"\w+", str(where))
    return Comparison(column, "=", word)

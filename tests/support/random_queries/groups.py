"""Seeded random groups over a toy database, and the trial of a store under them."""

import random
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Protocol

from datasources.stores.groups import Definition, Ties, resolve
from datasources.stores.policy import Policy
from datasources.stores.protocol import Store
from tests.support.toy_groups import BadGroup, Comparison, Member, Rule, ToyTable, items_at


class Bench(Protocol):
    """One tenant's toy source, and a place for the copy that holds only what one member sees."""

    toy: dict[str, ToyTable]
    key: Any
    policy: Policy
    ties: dict[str, Ties]
    store: Store
    #: Columns that the queries or the copy can't do without.
    needed: tuple[str, ...]

    def written(self, where: Comparison) -> Any: ...

    def trials(self, member: Member, store: Store, seed: int) -> Iterator[tuple[str, str | None]]:
        """For each table read whole, then for generated queries without end: its outcome, and any difference."""


def differences(bench: Bench, seed: int, queries: int, each: int, counts: Counter[str]) -> Iterator[str]:
    """Tries groups until there have been so many `queries`, with `each` generated ones to a group."""
    generator, done = Generator(seed, bench.toy, bench.needed), 0
    while done < queries:
        group, attributes = generator.group()
        written = {
            name: rule | {"where": bench.written(rule["where"])}
            if isinstance(rule, dict) and "where" in rule
            else rule
            for name, rule in group.items()
        }
        case = f"{written} with {attributes}"
        found = resolve(bench.policy, Definition(sources={"toy": written}).sources["toy"], bench.ties)
        member = None
        with suppress(BadGroup):
            member = Member(bench.toy, bench.key, group, attributes)
        if bool(found.mistakes) != (member is None):
            yield f"{case}\n  is wrongly {'refused' if member else 'accepted'}: {found.mistakes}"
        elif not member:
            counts["bad groups"] += 1
        elif unlike := (found.tables.keys() & bench.toy.keys()) ^ member.rules.keys():
            yield f"{case}\n  differs in whether it has {unlike}: {found.left_out}"
        elif member.rules:
            counts["groups"] += 1
            store = bench.store.narrowed(bench.policy.narrowed_to(found.tables))
            trials = bench.trials(member, store, seed * 1_000_000 + done)
            for number in range(len(member.rules) + each):
                outcome, difference = next(trials)
                counts["whole tables" if number < len(member.rules) else outcome] += 1
                if difference:
                    yield f"{case}\n  {difference}"
            done += each


class Generator:
    def __init__(self, seed: int, toy: dict[str, ToyTable], needed: tuple[str, ...]) -> None:
        self._random, self._toy, self._needed = random.Random(seed), toy, needed
        self._pick = self._random.choice
        self._attributes: dict[str, Any] = {}
        links = [
            (name, column, *target)
            for name, table in toy.items()
            for column, target in [
                *table.points_at.items(),
                *((via["column"], (via["table"], via["key"])) for via in table.vias),
            ]
        ]
        links += [(other, key, name, column) for name, column, other, key in links]
        links += [(name, each, name, each) for name, table in toy.items() for each in table.comparable]
        self._links = [link for link in links if self._is_single(*link[:2])]

    def group(self) -> tuple[Rule, dict[str, Any]]:
        """With a member's attributes. Some are groups that `apply` must refuse."""
        self._attributes = {}
        group: Rule = {"*": self._chance(0.9)} if self._chance(0.5) else {}
        listed, narrowed = (0.3, 0.7) if group.get("*") else (0.85, self._pick([0.2, 0.5]))
        for name in self._toy:
            if self._chance(listed):
                group[name] = self._rule(name) if self._chance(narrowed) else self._chance(0.9)
        return group, self._attributes

    def _rule(self, name: str) -> Rule:
        table, rule = self._toy[name], Rule()
        if self._chance(0.45):
            rule["match"] = self._match(name)
        if self._chance(0.2) and (where := self._where(name)):
            rule["where"] = where
        if self._chance(0.35) and (links := [link for link in self._links if link[0] == name]):
            to_others = [link for link in links if link[2] != name]
            _, column, other, key = self._pick(to_others if to_others and self._chance(0.8) else links)
            rule["via"] = {"column": column, "table": other, "key": key}
            if self._chance(0.9 if other == name else 0.5):
                rule["via"]["match"] = self._match(other)
        optional = [each for each in table.columns if each not in self._needed]
        if self._chance(0.3) and (paths := optional + table.inner_keys * 2):
            rule["hidden"] = list(dict.fromkeys(self._random.choices(paths, k=2)))
        if self._chance(0.15):
            kept = [each for each in table.columns if each in self._needed or self._chance(0.7)]
            rule["columns"] = kept or table.columns[:1]
        return rule

    def _match(self, name: str) -> dict[str, str]:
        columns = self._random.choices(self._toy[name].comparable, k=self._pick([1, 1, 1, 2]))
        return {column: self._attribute(self._values(name, column)) for column in columns}

    def _attribute(self, stored: list[Any]) -> str:
        size = self._pick([0, 1, 1, *[max(1, len(stored) * 2 // 3)] * 7])
        values = [self._spelt(each) for each in self._random.sample(stored, min(size, len(stored)))]
        if stored and type(stored[0]) is int and self._chance(0.15):
            values.append(self._pick([-1, 2**40]))
        name = f"a{len(self._attributes)}"
        self._attributes[name] = values[0] if len(values) == 1 and self._chance(0.7) else values
        return name

    def _spelt(self, value: Any) -> Any:
        if type(value) is int:
            return str(value) if self._chance(0.2) else value
        if isinstance(value, str) and value.isdigit() and self._chance(0.3):
            return int(value)
        return value if isinstance(value, bool) else str(value)

    def _where(self, name: str) -> Comparison | None:
        column = self._pick(self._toy[name].comparable)
        values = [each for each in self._values(name, column) if type(each) in (int, str)]
        if not values or not self._is_single(name, column):
            return None
        value = self._pick(values)
        return Comparison(column, self._pick([">", "<="]) if isinstance(value, int) else "=", value)

    def _values(self, name: str, column: str) -> list[Any]:
        return list(dict.fromkeys(item for row in self._toy[name].rows for item in items_at(row, column)))

    def _is_single(self, name: str, column: str) -> bool:
        return not any(isinstance(row.get(column.partition(".")[0]), list) for row in self._toy[name].rows)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

"""Proposes a first set of metrics from a source's names and types, for the operator to read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from datasources.metrics.definitions import PERIOD, Definition
from datasources.metrics.planning import Planner
from datasources.stores.joins import parent_of, singular
from datasources.stores.kinds import policy_of
from datasources.stores.models import Source
from datasources.stores.policy import PolicyError, TableRule
from datasources.stores.probes import probes_of
from datasources.stores.protocol import Table
from workspace.common.text import words_of

MOST_DIMENSIONS = 6
_TIME = re.compile(r"date$|datetime|timestamp")
_NUMBER = re.compile(r"(tiny|small|medium|big)?int(eger|\d*)\b|numeric|decimal|real|double|float|money")
_BIRTHS = {"created", "inserted", "create", "creation"}
#: A time with one of these words doesn't say when the row's event took place.
_UPKEEP = {"updated", "modified", "update", "deleted", "last", "expires", "due", "birth", "deactivated"}
_MONEY = {"amount", "total", "subtotal", "revenue", "cost", "fee", "cents"}
_ADDS_UP = _MONEY | {"quantity", "minutes", "hours"}
_AVERAGED = {"rating", "score", "price", "rent", "rate", "hourly"}
_CODES = set(
    "status state type kind category channel stage method priority reason outcome tier topic currency".split()
)


@dataclass(frozen=True)
class Proposal:
    name: str
    definition: dict[str, Any]
    #: Why it may not be used as it is. Empty if it may.
    doubt: str = ""


def draft(source: Source) -> list[Proposal]:
    """Each has been checked against the source. Raises Unavailable."""
    planner, proposals = Planner(source), dict[str, Proposal]()
    for proposal in _Drafter(source, planner).proposals():
        try:
            planner.plan(Definition.model_validate(proposal.definition))
        except (PolicyError, ValidationError):
            continue
        proposals.setdefault(proposal.name, proposal)
    return list(proposals.values())


class _Drafter:
    def __init__(self, source: Source, planner: Planner) -> None:
        self._source, self._policy, self._tables = source, policy_of(source), planner.tables
        self._fields = {name: planner.fields_of(table) for name, table in self._tables.items()}

    def proposals(self) -> Iterator[Proposal]:
        for table in filter(self._holds_events, self._tables.values()):
            fields, noun = self._fields[table.name], _name(table.name.rpartition(".")[2])
            time, by = _time_among(fields), self._dimensions(table)
            shared: dict[str, Any] = {"source": self._source.name, "table": table.name}
            rest = ({"time": time} if time else {}) | ({"by": by} if by else {})
            rows = f"all {_spoken(noun)}" + ", whatever their status" * ("status" in by)
            rows += f", by {_spoken(time)}." if time else "."
            if time or by:
                name = f"new_{noun}" if _BIRTHS.intersection(words_of(time)) else noun
                yield Proposal(name, {"description": f"The number of {rows}", **shared, "count": "*", **rest})
            for field, type in fields.items():
                if _NUMBER.match(type) and (function := _function_for(field)):
                    what = _name(*(word for word in words_of(field) if word != "cents")) or "amount"
                    name = (
                        f"{singular(noun)}_{what}"
                        if function == "sum"
                        else f"average_{singular(noun)}_{what}"
                    )
                    definition = {"description": f"The {function} of {_spoken(what)} over {rows}", **shared}
                    definition |= {function: self._expression(field), **rest}
                    yield Proposal(name, definition, self._doubt(table, field))

    def _holds_events(self, table: Table) -> bool:
        """Not a list that all tenants share, nor the table of tenants."""
        rule = self._rule(table.name)
        return not rule.shared and (rule.tenant,) != table.primary_key

    def _dimensions(self, table: Table) -> dict[str, str]:
        labels, choices = self._rule(table.name).labels, {each.name for each in table.columns if each.choices}
        found = {}
        for field in self._fields[table.name]:
            words = words_of(field)
            if field in labels or field in choices or _CODES.intersection(words[-1:]):
                found[_name(field)] = field
            elif title := self._title_of_parent(table, field):
                found[_name(*(word for word in words if word != "id"))] = f"{field}.{title}"
        own_first = sorted(found.items(), key=lambda pair: "." in pair[1])
        return {name: path for name, path in own_first[:MOST_DIMENSIONS] if name and name != PERIOD}

    def _title_of_parent(self, table: Table, field: str) -> str:
        key = parent_of(self._tables, table.name, field)
        if not key or field == self._rule(table.name).tenant:
            return ""
        return next((each for each in ("name", "title") if each in self._fields[key.table]), "")

    def _expression(self, field: str) -> Any:
        is_in_cents = "cents" in words_of(field)
        if self._source.kind == "mongo":
            return {"$divide": [f"${field}", 100]} if is_in_cents else field
        name = probes_of(self._source.kind).spell_column(field)
        return f"{name} / 100.0" if is_in_cents else name

    def _doubt(self, table: Table, field: str) -> str:
        if not (_MONEY | {"price", "rent"}).intersection(words_of(field)):
            return ""
        near = [
            table.name,
            *(key.table for key in table.foreign_keys if key.columns != (self._rule(table.name).tenant,)),
        ]
        found = (
            f"{name}.{each}" for name in near for each in self._fields[name] if "currency" in words_of(each)
        )
        return (
            f"It could mix the currencies of {column}. Convert them in a `query`."
            if (column := next(found, ""))
            else ""
        )

    def _rule(self, table: str) -> TableRule:
        return self._policy.rule(table) or TableRule()


def _time_among(fields: dict[str, str]) -> str:
    times = [
        name
        for name, type in fields.items()
        if _TIME.match(type) and not _UPKEEP.intersection(words_of(name))
    ]
    return min(times, key=lambda name: not _BIRTHS.intersection(words_of(name)), default="")


def _function_for(field: str) -> str:
    words = set(words_of(field))
    return "" if "id" in words else "average" if words & _AVERAGED else "sum" if words & _ADDS_UP else ""


def _name(*parts: str) -> str:
    return "_".join(word for part in parts for word in words_of(part))[:30]


def _spoken(name: str) -> str:
    return " ".join(words_of(name))

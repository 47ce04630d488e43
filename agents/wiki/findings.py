"""What one tenant's rows of a table show: undeclared fields, the values of codes, and which guessed joins hold."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from agents.wiki.catalog import MAX_FIELDS
from agents.wiki.codes import codes_in, is_named_as_code, may_hold_codes
from agents.wiki.joining import Join
from agents.wiki.plans import Plan
from agents.wiki.rendering import Line, Rendered, join_clause, listed, one_line, plain_words, rendered
from agents.wiki.units import unit_of
from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.probes import Field, Probes
from datasources.stores.protocol import ForeignKey, Rows, Sample

logger = logging.getLogger(__name__)

#: The share of a guessed key's values that its parent must have. Some parents are deleted, or not visible.
MATCHING = 0.5
UNCHECKED = "not checked against rows"


@dataclass
class Findings:
    """Filled step by step, so that what was found is kept when a later step runs out of time."""

    table: str
    plan: Plan
    probes: Probes
    #: None until a sample has been read.
    fields: list[Field] | None = None
    codes: dict[str, list[str | int]] = field(default_factory=dict)
    #: None for a guess that the rows refute.
    verdicts: dict[Join, str | None] = field(default_factory=dict)

    def look(self, run: Callable[[Any], Rows]) -> None:
        """Raises Unavailable or Stopped. A query that is refused or fails spoils only its own step."""
        if self.plan.is_open:
            with self._step():
                self.fields = [
                    Field(self._steps_of(path), type) for path, type in run(Sample(self.table)).rows
                ]
        sampled = [each for each in self.fields or () if may_hold_codes(self.table, each)]
        sampled.sort(key=lambda each: not is_named_as_code(self.table, each))
        if fields := [*self.plan.fields, *sampled[:MAX_FIELDS]]:
            with self._step():
                for each, tally in zip(fields, self.probes.tally(run, self.table, fields), strict=True):
                    self.codes[each.name] = codes_in(self.table, each, tally)
        for join in self.plan.guesses:
            with self._step():
                self.verdicts[join] = self._verdict(run, join)

    def page(self, source: str) -> Rendered:
        verdicts = {join: self.verdicts.get(join, UNCHECKED) for join in self.plan.guesses}
        head = [
            Line(f"{join_clause(join, self.probes)} (a guess by name, {verdict})")
            for join, verdict in verdicts.items()
            if verdict
        ]
        lines = [self._line(each.name, "") for each in self.plan.fields if self._adds_codes(each.name)]
        if lines:
            lines.insert(0, Line("Values seen in this customer's rows:"))
        if self.fields:
            lines += [
                Line("Fields found in a sample:"),
                *(self._line(each.name, each.type) for each in self.fields),
            ]
        elif self.plan.is_open and not self.plan.open_columns:
            lines.append(
                Line("No sample could be read." if self.fields is None else "A sample found no fields.")
            )
        return rendered(source, self.table, head, lines)

    def _verdict(self, run: Callable[[Any], Rows], join: Join) -> str | None:
        try:
            overlap = self.probes.overlap(run, join.table, ForeignKey(join.columns, join.parent, join.keys))
        except QueryFailed:  # As the model's own join would, on types that don't compare.
            return None
        match overlap:
            case (0, _):
                return UNCHECKED
            case (tried, found) if found >= MATCHING * tried:
                return (
                    f"checked: {'all' if found == tried else f'{found / tried:.0%} of'} sampled values match"
                )
        return None

    def _adds_codes(self, name: str) -> bool:
        """The catalog's layer lists those that have labels."""
        return any(str(code) not in self.plan.labels.get(name, {}) for code in self.codes.get(name, ()))

    def _line(self, name: str, type: str) -> Line:
        text = ", ".join(filter(None, [f"- {one_line(name)} {type}".rstrip(), unit_of(name, type)]))
        codes = self.codes.get(name, [])
        words = " ".join([plain_words(name), *(code for code in codes if isinstance(code, str))])
        return Line(f"{text}: {listed(codes, self.plan.labels.get(name, {}))}" if codes else text, words)

    def _steps_of(self, path: str) -> tuple[str, ...]:
        """A column's own name may hold a dot."""
        for column in self.plan.open_columns:
            if path == column or path.startswith(f"{column}."):
                return (column, *path[len(column) :].split(".")[1:])
        return tuple(path.split("."))

    @contextmanager
    def _step(self) -> Iterator[None]:
        try:
            yield
        except (Refused, QueryFailed) as error:
            logger.info("Could not look at the rows of `%s`: %s", self.table, error)

"""What a request for metrics may say. The routes, the tools, /mcp and the command line all take these."""

import re
from collections import Counter
from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from agents.harness.tools import Arguments
from agents.verified.periods import take_periods
from agents.verified.wording import plain
from datasources.metrics.explaining import changes
from datasources.metrics.periods import Span
from datasources.metrics.querying import Request
from datasources.stores.aggregates import Grain
from datasources.stores.objects import quoted
from workspace.common.errors import Problem

MAX_METRICS = 10
MAX_DIMENSIONS = 4
MAX_FILTERS = 10
MAX_VALUES = 100
MAX_VALUE_CHARS = 1000
YEARS = range(1900, 2201)


def _day(text: Any) -> date:
    if not isinstance(text, date):
        if not (isinstance(text, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", text)):
            raise ValueError("expected a date such as 2026-03-01")
        text = date.fromisoformat(text)
    if text.year not in YEARS:
        raise ValueError(f"expected a year from {YEARS[0]} to {YEARS[-1]}")
    return text


def _value(value: Any) -> Any:
    if isinstance(value, dict | list) or len(str(value)) > MAX_VALUE_CHARS:
        raise ValueError(
            f"a value is a number, a boolean, null, or text of up to {MAX_VALUE_CHARS:,} characters"
        )
    return value


Day = Annotated[date, BeforeValidator(_day), WithJsonSchema({"type": "string", "format": "date"})]
Values = Annotated[list[Annotated[Any, AfterValidator(_value)]], Field(min_length=1, max_length=MAX_VALUES)]


class Dates(Arguments):
    # A filter's value is compared as it is, spaces included.
    model_config = ConfigDict(str_strip_whitespace=False)

    period: str | None = Field(None, max_length=100, description="Such as `last month` or `Q1 2026`.")
    start: Day | None = Field(None, description="In place of `period`.")
    end: Day | None = Field(None, description="The day after the last.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.period is not None and (self.start or self.end):
            raise ValueError("give either `period`, or `start` and `end`")
        return self

    def bounds(self, today: date) -> tuple[date | None, date | None]:
        if self.period is None:
            return self.start, self.end
        # The word in front lets a year or a day stand alone.
        for words in (f"{lead_in} {plain(self.period)}".strip() for lead_in in ("", "in", "on")):
            rest, periods = take_periods(words, today)
            if len(periods) == 1 and not rest.strip():
                return periods[0].start, periods[0].end
        raise Problem(
            f"{quoted(self.period)} is not a period such as `yesterday`, `last month`, `the past 30 days`, "
            "`March 2026` or `Q1 2026`. Give `start` and `end` instead."
        )

    def span(self, today: date) -> Span:
        start, end = self.bounds(today)
        if not (start and end):
            raise Problem("Give `period`, or both `start` and `end`.")
        return Span(start, end)


class MetricQuery(Dates):
    metrics: list[str] = Field(min_length=1, max_length=MAX_METRICS)
    by: list[str] = Field([], max_length=MAX_DIMENSIONS, description="Dimensions.")
    grain: Grain | None = None
    filters: dict[str, Values] = Field(
        {}, max_length=MAX_FILTERS, description="Values to keep, by dimension."
    )
    top: int | None = Field(None, ge=1, le=10_000, description="Keep the rows with the highest first metric.")

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        for names in (self.metrics, self.by):
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"{quoted(twice[0])} is named twice")
        return self

    def request(self, today: date) -> Request:
        start, end = self.bounds(today)
        return Request(
            metrics=self.metrics,
            by=self.by,
            grain=self.grain,
            start=start,
            end=end,
            filters=self.filters,
            top=self.top,
        )


class ChangeQuery(Dates):
    metric: str
    against: Dates | None = Field(None, description="By default, the period before.")
    filters: dict[str, Values] = Field({}, max_length=MAX_FILTERS)
    by: list[str] = Field([], max_length=changes.MAX_DIMENSIONS, description="To search only these.")

    def question(self, today: date) -> changes.Question:
        return changes.Question(
            metric=self.metric,
            span=self.span(today),
            against=self.against.span(today) if self.against else None,
            filters=self.filters,
            by=list(dict.fromkeys(self.by)),
        )

"""What an alert reads today, under its owner's present rights."""

from dataclasses import replace
from datetime import date
from functools import cached_property

from agents.metrics.requests import MetricQuery
from datasources.metrics import querying
from datasources.metrics.explaining.shapes import shape_of
from datasources.metrics.periods import DAY, Span, first_day
from datasources.metrics.querying import Request
from datasources.metrics.reading import Reader
from datasources.stores.aggregates import as_number
from scheduler.alerts.crossing import Watched
from scheduler.models import Alert
from workspace.common.errors import Problem

MAX_ROWS = 200


class Watch:
    """Make one for each check. Raises a Problem, a StoreError or Stopped, as its methods do."""

    def __init__(self, alert: Alert) -> None:
        self.reader = Reader(alert.member, actor="alert")
        self._asked = MetricQuery.model_validate(alert.metric)
        self.metric = self.reader.library.get(self._asked.metrics[0])
        self.request = self.request_on(self.reader.today)

    def request_on(self, day: date) -> Request:
        """Of a series, only its latest period is watched."""
        request = self._asked.request(day)
        if not (grain := request.grain):
            return request
        end = min(request.end or date.max, day + DAY)
        # A last period that the range cuts short would always look low.
        if end <= day and first_day(end, grain) > (request.start or date.min):
            end = first_day(end, grain)
        start = max(first_day(end - DAY, grain), request.start or date.min)
        return replace(request, grain=None, start=start, end=max(end, start + DAY))

    def rows(self, request: Request) -> list[Watched]:
        return [
            Watched(by, None if value is None else f"{as_number(value):f}")
            for *by, value in querying.query(self.reader, request, MAX_ROWS).rows
        ]

    @cached_property
    def is_a_total(self) -> bool:
        """It adds rows up, so it is zero without any."""
        parts = [part.definition for part in self.metric.parts]
        if any(part.edges or part.function not in ("sum", "count", "count_distinct") for part in parts):
            return False
        try:
            shape = shape_of(self.metric)
        except Problem:
            return False
        return not shape.is_ratio and None not in shape.numerator

    @cached_property
    def is_filling(self) -> bool:
        """A total over a period such as `today` or `this month`, which starts again from zero each time."""
        start, end, today = self.request.start, self.request.end, self.reader.today
        if not (start and end and start <= today < end and self.is_a_total):
            return False
        try:
            return self.request_on(start).start == start != self.request_on(start - DAY).start
        except Problem:  # Its words, such as "since 1 March 2026", name no period on an earlier day.
            return False

    def period_before(self) -> Request:
        """The whole of the one that the present period follows."""
        assert self.request.start
        return self.request_on(self.request.start - DAY)


def span_of(request: Request) -> Span | None:
    return Span(request.start, request.end) if request.start and request.end else None

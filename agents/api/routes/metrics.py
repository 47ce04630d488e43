from datetime import date
from typing import Any

from pydantic import Field
from typing_extensions import TypedDict

from agents.api.base import MemberView
from agents.api.declaring import Parameters, route
from agents.api.plain.shapes import Plain, list_of
from agents.metrics import replies
from agents.metrics.requests import ChangeQuery, MetricQuery


class Metric(TypedDict):
    name: Plain[str]
    description: Plain[str]
    synonyms: Plain[list[str]]
    unit: Plain[str | None]
    has_time: Plain[bool]
    dimensions: Plain[list[str]]
    labels: Plain[dict[str, list[str]]]


class Metrics(MemberView):
    @route("List the metrics that you may use", list_of(Metric), plain=True)
    def get(self) -> Any:
        return replies.list_metrics(self.member)


class MetricRows(TypedDict):
    columns: Plain[list[str]]
    rows: Plain[list[list[Any]]]


class MetricValues(MemberView):
    @route("Work out metrics", MetricRows, plain=True)
    def post(self, body: MetricQuery) -> Any:
        return replies.query_metrics(self.member, body)


class OfDimension(Parameters):
    metric: str = Field(max_length=100)
    dimension: str = Field(max_length=100)


class DimensionValues(TypedDict):
    results: Plain[list[str]]


class ValuesOfDimension(MemberView):
    @route("List the values of a dimension that you can filter by", DimensionValues, plain=True)
    def get(self, query: OfDimension) -> Any:
        return {"results": replies.list_values(self.member, query.metric, query.dimension)}


class Period(TypedDict):
    start: Plain[date]
    end: Plain[date]


class Change(TypedDict):
    before: Plain[float | None]
    after: Plain[float | None]
    change: Plain[float]


class Driver(Change):
    by: Plain[dict[str, Any]]
    share: Plain[float]
    rate: Plain[float | None]
    mix: Plain[float | None]


class Explanation(Period, Change):
    against: Plain[Period]
    running: Plain[bool]
    drivers: Plain[list[Driver]]
    notes: Plain[list[str]]


class MetricChange(MemberView):
    @route("Find what carries a metric's change", Explanation, plain=True)
    def post(self, body: ChangeQuery) -> Any:
        return replies.explain_change(self.member, body)

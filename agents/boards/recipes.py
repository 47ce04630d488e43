"""How a tile's rows are made: a metric or a query, or `combine` and `compute` over those."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from agents.metrics.requests import MetricQuery

#: Whether the same days are meant for ever, or the days move on with the calendar.
Dates = Literal["fixed", "calendar", "none"]

#: A year, alone or in a date, or a Unix time. A wrong guess at these only makes a tile warn for nothing.
_A_DATE = re.compile(r"(?<![\d.])(?:(?:19|20)\d\d(?:[01]\d(?:[0-3]\d)?)?|[12]\d{9}(?:000)?)(?!\d)")
_THE_CLOCK = re.compile(
    r"\b(?:current_(?:date|time\w*)|localtime\w*|(?:now|today|curdate|sysdate|age|\w+_timestamp)\s*\()"
    r"|\$\$NOW|'(?:now|today|yesterday|tomorrow)'",
    re.IGNORECASE,
)


class MetricStep(BaseModel):
    kind: Literal["metric"] = "metric"
    request: MetricQuery


class QueryStep(BaseModel):
    kind: Literal["query"] = "query"
    source: str
    query: Any


class CombineStep(BaseModel):
    kind: Literal["combine"] = "combine"
    query: str


class ComputeStep(BaseModel):
    kind: Literal["compute"] = "compute"
    query: dict[str, str]
    #: See `picks.py`.
    picks: str = ""


Step = Annotated[MetricStep | QueryStep | CombineStep | ComputeStep, Field(discriminator="kind")]


class Recipe(BaseModel):
    #: By the id of the result that each was made from. The last one gives the tile's rows.
    steps: dict[str, Step]

    @classmethod
    def of_metric(cls, request: MetricQuery) -> "Recipe":
        return cls(steps={"r1": MetricStep(request=request)})

    @property
    def last(self) -> str:
        return next(reversed(self.steps))

    @property
    def metric(self) -> MetricQuery | None:
        """For a metric tile, which follows its board's period and filters."""
        step = self.steps[self.last]
        return step.request if isinstance(step, MetricStep) else None

    @property
    def dates(self) -> Dates:
        """One fixed date makes the whole of it fixed."""
        kinds = set(map(_dates_of, self.steps.values()))
        return "fixed" if "fixed" in kinds else "calendar" if "calendar" in kinds else "none"

    def stored(self) -> dict[str, Any]:
        return {
            "steps": {
                name: {"kind": step.kind} | step.model_dump(mode="json", exclude_defaults=True)
                for name, step in self.steps.items()
            }
        }


def _dates_of(step: Step) -> Dates:
    if isinstance(step, MetricStep):
        period = step.request.period or ""
        if step.request.start or step.request.end or _A_DATE.search(period):
            return "fixed"
        return "calendar" if period else "none"
    text = step.query if isinstance(step.query, str) else json.dumps(step.query)
    return "fixed" if _A_DATE.search(text) else "calendar" if _THE_CLOCK.search(text) else "none"

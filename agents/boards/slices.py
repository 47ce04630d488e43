"""A board's one period and its filters, which its metric tiles follow."""

from typing import Any

from pydantic import Field

from agents.metrics.requests import MAX_FILTERS, Dates, MetricQuery, Values
from datasources.metrics.library import Library


class Slice(Dates):
    filters: dict[str, Values] = Field(
        {}, max_length=MAX_FILTERS, description="Values to keep, by dimension."
    )

    @property
    def has_period(self) -> bool:
        return bool(self.period is not None or self.start or self.end)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def applied_to(self, request: MetricQuery, library: Library) -> tuple[MetricQuery, list[str]]:
        """Also returns the filters that it could not apply, which the tile must say."""
        metrics = [library.metrics[name] for name in request.metrics if name in library.metrics]
        # A tile's own filter stays, since its title is likely to name it.
        taken = {
            name: values
            for name, values in self.filters.items()
            if name not in request.filters and all(name in each.dimensions for each in metrics)
        }
        taken = dict(list(taken.items())[: MAX_FILTERS - len(request.filters)])
        changes: dict[str, Any] = {"filters": request.filters | taken}
        if self.has_period and all(each.has_time for each in metrics):
            changes |= {"period": self.period, "start": self.start, "end": self.end}
        ignored = [name for name, values in self.filters.items() if changes["filters"].get(name) != values]
        return request.model_copy(update=changes), ignored

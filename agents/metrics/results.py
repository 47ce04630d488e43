"""A metric's rows, and the explanation of a change, as results that an answer can cite."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import date
from typing import Any

from django.utils.translation import gettext_noop

from agents.harness.results import Found
from datasources.metrics import querying
from datasources.metrics.explaining.changes import Explanation, Part, Question
from datasources.metrics.library import Usable
from datasources.metrics.periods import DAY, Span, first_day
from datasources.metrics.querying import Request
from datasources.metrics.reading import Reader
from datasources.metrics.values import Wanted
from datasources.stores.aggregates import as_text
from workspace.common.provenance import Provenance, UsedMetric
from workspace.common.text import shorten

#: In place of a source's name, since one formula may span sources.
METRIC = "metric"
NO_VALUE = "(none)"
#: Of the dimension that is broken down in an explanation: the values that changed most.
BREAKDOWN_ROWS = 12
TOTAL, DRIVER, BREAKDOWN = "total", "driver", "breakdown"


def values_found(reader: Reader, request: Request, max_rows: int) -> Found:
    """Raises as `querying.query` does."""
    table, metrics = querying.query(reader, request, max_rows), list(map(reader.library.get, request.metrics))
    notes = [_dates(request, metrics, reader.today), *caveats(request, reader.today), *_kept(request.filters)]
    return Found(
        source=METRIC,
        query=as_arguments(request),
        columns=table.columns,
        rows=table.rows,
        provenance=_provenance(metrics, notes, unbacked_count=bool(request.top)),
    )


def as_arguments(request: Request) -> dict[str, Any]:
    """A body for `metrics/query` that gives the same rows on any later day."""
    return {
        key: str(each) if isinstance(each, date) else each for key, each in asdict(request).items() if each
    }


def caveats(request: Request, today: date) -> list[str]:
    """Where a figure covers less than its period's name suggests."""
    start, end, grain = request.start, request.end, request.grain
    notes = []
    if grain and start and first_day(start, grain) != start:
        notes.append(f"The first {grain} is only partly covered.")
    if end and end > today and (not start or start <= today):
        notes.append(gettext_noop("The period is still running."))
    elif grain and not end:
        notes.append(f"The present {grain} is still running.")
    elif grain and end and first_day(end, grain) != end:
        notes.append(f"The last {grain} is only partly covered.")
    return notes


def explanation_found(metric: Usable, question: Question, explanation: Explanation) -> Found:
    is_ratio = any(part.rate is not None for part in explanation.breakdown)
    largest = sorted(explanation.breakdown, key=lambda part: -abs(part.change))[:BREAKDOWN_ROWS]
    parts = [
        (TOTAL, explanation.whole),
        *((DRIVER, part) for part in explanation.drivers),
        *((BREAKDOWN, part) for part in sorted(largest, key=lambda part: part.change)),
    ]

    def row(role: str, part: Part) -> list[Any]:
        share = None if part.share is None else 100 * part.share
        before, after = part.before, part.after
        # Over the size of what it was, so that a loss that shrinks is a rise.
        growth = 100 * (after - before) / abs(before) if before and after is not None else None
        numbers = [before, after, growth, part.change, share, *[part.rate, part.mix] * is_ratio]
        return [
            role,
            ", ".join(f"{name}: {shown(value)}" for name, value in part.by.items()) or "all",
            *numbers,
        ]

    columns = ["row", "segment", "before", "after", "own_change_percent", "part_of_change", "share_percent"]
    notes = [f"After is {explanation.span}; before is {explanation.against}.", *_kept(question.filters)]
    query = {"metric": metric.name, **dates_of(explanation.span), "against": dates_of(explanation.against)}
    return Found(
        source=METRIC,
        query=query | ({"filters": question.filters} if question.filters else {}),
        columns=[*columns, *["by_own_rate", "by_mix"] * is_ratio],
        rows=[list(map(rounded, row(*each))) for each in parts],
        provenance=_provenance([metric], notes + explanation.notes, unbacked_count=True),
    )


def dates_of(span: Span) -> dict[str, str]:
    return {"start": str(span.start), "end": str(span.end)}


def rounded(cell: Any) -> Any:
    """Without the noise in a float's last digits."""
    if not isinstance(cell, float):
        return cell
    return int(cell) if (cell := float(f"{cell:.12g}")).is_integer() else cell


def shown(value: Any) -> str:
    return NO_VALUE if value is None else str(as_text(value))


def _dates(request: Request, metrics: list[Usable], today: date) -> str:
    if request.start and request.end:
        return _covered(Span(request.start, request.end))
    if request.start or request.end:
        return f"Covers {request.start} onwards." if not request.end else f"Covers up to {request.end - DAY}."
    return (
        gettext_noop("Covers all time.")
        if any(part.time for each in metrics for part in each.parts)
        else gettext_noop("As on {day}.").format(day=today)
    )


def _covered(span: Span) -> str:
    if span.days == 1:
        return f"Covers {span}."
    return gettext_noop("Covers {first} to {last}.").format(first=span.start, last=span.end - DAY)


def _kept(filters: Wanted) -> list[str]:
    return [
        gettext_noop("Only where {name} is {values}.").format(
            name=name, values=shorten(" or ".join(map(shown, values)), 200)
        )
        for name, values in filters.items()
    ]


def _provenance(metrics: Iterable[Usable], notes: list[str], *, unbacked_count: bool) -> Provenance:
    used = (
        UsedMetric(name=each.name, description=each.wording, unit=each.definition.unit) for each in metrics
    )
    return Provenance(
        basis="metric", metrics=tuple(used), note=" ".join(notes), unbacked_count=unbacked_count
    )

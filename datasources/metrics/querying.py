"""Answers a request for metrics.

Each aggregate is worked out in its own store, at exactly the grain that was asked for. Only then are the small
results joined and formulas applied, so nothing is ever added up twice.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from fractions import Fraction
from itertools import islice, product
from typing import Any

from django.conf import settings

from datasources.metrics import formulas
from datasources.metrics.definitions import PERIOD
from datasources.metrics.library import Dimension, Usable
from datasources.metrics.periods import DAY, Span, periods_in
from datasources.metrics.reading import Reader
from datasources.metrics.values import Wanted, filters_for
from datasources.stores.aggregates import PERIOD_START, Aggregation, Filter, Grain, as_number, as_text
from datasources.stores.errors import QueryFailed
from workspace.common.errors import Problem

#: For a metric that is worked out for each period on its own.
MAX_PERIODS = 400
_ZERO_WHEN_EMPTY = ("sum", "count", "count_distinct")

#: A row's period, and each of its dimensions as text.
Key = tuple[date | None, tuple[str | None, ...]]


@dataclass(frozen=True, kw_only=True)
class Request:
    metrics: Sequence[str]
    by: Sequence[str] = ()
    grain: Grain | None = None
    #: The tenant's dates. `end` is left out.
    start: date | None = None
    end: date | None = None
    filters: Wanted = field(default_factory=dict)
    #: Keeps only this many rows: those where the first metric is highest, and any that tie with the last.
    top: int | None = None


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[Any]]


def query(reader: Reader, request: Request, max_rows: int | None = None) -> Table:
    """Raises a Problem, a StoreError or Stopped. A reply is never cut: one with too many rows is refused."""
    metrics = [reader.library.get(name) for name in request.metrics]
    filters_by_part = checked_filters(reader, request)
    found, shown = dict[Usable, dict[Key, Any]](), dict[tuple[str | None, ...], list[Any]]()
    for part, filters in filters_by_part.items():
        dimensions = [part.dimensions[name] for name in request.by]
        aggregation = replace(
            part.definition.aggregation,
            time=part.time,
            by=[each.grouping for each in dimensions],
            filters=filters,
        )
        found[part] = {}
        for period, *values, value in _rows_of(reader, part, aggregation, request):
            labels = list(map(labelled, dimensions, values))
            shown.setdefault(texts := tuple(map(as_text, labels)), labels)
            _put(found[part], (period, texts), value, part)

    periods = _periods(request, [period for each in found.values() for period, _ in each if period])
    combinations = sorted(shown, key=lambda texts: list(map(_rank, shown[texts]))) if request.by else [()]
    if len(periods) * len(combinations) > settings.DESCANT_QUERY_ROWS:
        raise _too_many()
    rows = [
        [
            *([str(key[0])] if request.grain else []),
            *shown.get(key[1], ()),
            *(_cell(each, found, key) for each in metrics),
        ]
        for key in product(periods, combinations)
    ]
    columns = [*[PERIOD] * bool(request.grain), *request.by, *request.metrics]
    rows = _top(rows, -len(metrics), request.top) if request.top else rows
    if max_rows and len(rows) > max_rows:
        raise _too_many(max_rows)
    return Table(columns, rows)


def checked_filters(reader: Reader, request: Request) -> dict[Usable, list[Filter]]:
    """For each part of its metrics. Raises as `query` does, but reads only the values that the filters name."""
    metrics = [reader.library.get(name) for name in request.metrics]
    for metric in metrics:
        check_fit(metric, request)
    parts = list(dict.fromkeys(part for metric in metrics for part in metric.parts))
    span = Span(request.start, request.end or reader.today + DAY) if request.start else None
    return filters_for(reader, parts, request.filters, span)


def check_fit(metric: Usable, request: Request) -> None:
    for name in (*request.by, *request.filters):
        metric.dimension(name)
    if request.start and request.end and request.start >= request.end:
        raise Problem("`end` is the day after the period's last, so it must be later than `start`.")
    if (request.grain or request.start or request.end) and not metric.has_time:
        raise Problem(
            f"`{metric.name}` has no time, so it has only its present value. Ask without a period or grain."
        )
    for edges in (part.definition.edges for part in metric.parts):
        if not request.start and (PERIOD_START in edges or (edges and request.grain)):
            raise Problem(f"`{metric.name}` is worked out for a period. Give `period`, or `start` and `end`.")


def labelled(dimension: Dimension, value: Any) -> Any:
    text = as_text(value)
    return None if text is None else dimension.labels.get(text, value)


def _top(rows: list[list[Any]], column: int, count: int) -> list[list[Any]]:
    ranked = sorted((row for row in rows if row[column] is not None), key=lambda row: -as_number(row[column]))
    return [row for row in ranked if as_number(row[column]) >= as_number(ranked[:count][-1][column])]


def _rows_of(reader: Reader, part: Usable, aggregation: Aggregation, request: Request) -> Iterable[list[Any]]:
    """Each starts with its period's first date, or None."""

    def rows(**changes: Any) -> list[list[Any]]:
        if (found := reader.totals(part, replace(aggregation, **changes))).truncated:
            raise _too_many()
        return found.rows

    if not part.definition.edges:
        found = rows(start=request.start, end=request.end, grain=request.grain)
        return ([_first_date(row[0]), *row[1:]] if request.grain else [None, *row] for row in found)
    end = request.end or reader.today + DAY
    if not (request.grain and request.start):
        return ([None, *row] for row in rows(start=request.start, end=end))
    periods = list(islice(periods_in(Span(request.start, end), request.grain), MAX_PERIODS + 1))
    if len(periods) > MAX_PERIODS:
        raise Problem(
            f"`{part.name}` can be worked out for {MAX_PERIODS} periods at once. Choose a coarser grain."
        )
    return ([first, *row] for first, span in periods for row in rows(start=span.start, end=span.end))


def _first_date(cell: Any) -> date:
    try:
        return date.fromisoformat(cell)
    except (TypeError, ValueError):
        raise QueryFailed(
            "Some rows have a time beyond the calendar, such as `infinity`. Give `start` and `end`."
        ) from None


def _put(values: dict[Key, Any], key: Key, value: Any, part: Usable) -> None:
    """A store may keep apart what is shown alike, such as 1 and "1"."""
    if key in values:
        if part.definition.function not in ("sum", "count"):
            raise QueryFailed(
                f"Two values of a dimension are shown alike, and `{part.name}` can't be added up."
            )
        total = as_number(values[key]) + as_number(value)
        value = int(total) if total == int(total) else f"{total:f}"
    values[key] = value


def _periods(request: Request, seen: list[date]) -> list[date | None]:
    """An end that the request leaves open is that of the rows."""
    if not request.grain:
        return [None]
    start, end = request.start or min(seen, default=None), request.end or (max(seen) + DAY if seen else None)
    periods = periods_in(Span(start, end), request.grain) if start and end else ()
    return [first for first, _ in islice(periods, settings.DESCANT_QUERY_ROWS + 1)]


def _cell(metric: Usable, found: Mapping[Usable, Mapping[Key, Any]], key: Key) -> Any:
    if not metric.inputs:
        value = found[metric].get(key)
        return 0 if value is None and metric.definition.function in _ZERO_WHEN_EMPTY else value
    exact = _exactly(metric, found, key)
    return None if exact is None else f"{formulas.as_decimal(exact):f}"


def _exactly(metric: Usable, found: Mapping[Usable, Mapping[Key, Any]], key: Key) -> Fraction | None:
    if not metric.inputs:
        value = _cell(metric, found, key)
        return None if value is None else Fraction(as_number(value))
    values = {name: _exactly(each, found, key) for name, each in metric.inputs.items()}
    try:
        return None if None in values.values() else formulas.evaluate(metric.formula, values, Fraction)
    except ZeroDivisionError:
        return None


def _rank(value: Any) -> tuple[int, Any]:
    """Numbers, then text, and rows without a value last."""
    if type(value) in (int, float):
        return 0, value
    return (2, "") if value is None else (1, str(as_text(value)).casefold())


def _too_many(limit: int | None = None) -> Problem:
    return Problem(
        f"That is more than {limit or settings.DESCANT_QUERY_ROWS:,} rows. Ask for fewer dimensions, a coarser grain or "
        "a shorter period, or add a filter."
    )

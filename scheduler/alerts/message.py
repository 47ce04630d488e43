"""What an alert says when it fires: each value, the threshold, and what drove it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from zoneinfo import ZoneInfo

from datasources.metrics import querying
from datasources.metrics.explaining.changes import Question, explain
from datasources.metrics.periods import DAY
from datasources.metrics.querying import Request
from datasources.stores.aggregates import as_number
from datasources.stores.errors import StoreError
from scheduler.alerts import wording
from scheduler.alerts.crossing import Watched
from scheduler.alerts.watching import Watch, span_of
from scheduler.models import Alert
from workspace.common.errors import Problem
from workspace.runtime.stop import Stopped

LISTED_ROWS = 20
NAMED_PARTS = 3
#: A search that fails must not keep the alert from firing.
_SEARCH_FAILED = (Problem, StoreError, Stopped)


def crossed(alert: Alert, watch: Watch, request: Request, rows: Sequence[Watched]) -> str:
    """`rows` are those that have just crossed, furthest first."""
    span = span_of(request)
    where = "".join(f", {each}" for each in wording.filters_of(alert))
    lines = []
    for row in rows[:LISTED_ROWS]:
        assert row.value is not None
        whose = f" for {wording.segment(dict(zip(request.by, row.by, strict=True)))}" if row.by else ""
        value = wording.amount(row.value, alert.unit, apart_from=alert.threshold)
        lines.append(
            f"{wording.name_of(alert)}{whose}{where}{',' * bool(where)} is {value}, "
            f"which is {alert.direction} the threshold of {wording.limit_of(alert)}."
        )
    if len(rows) > LISTED_ROWS:
        lines.append(f"{len(rows) - LISTED_ROWS} more have crossed it too.")
    if span:
        lines.append(f"This covers {span}{', and is still running' * (span.end > watch.reader.today)}.")
    furthest = dict(zip(request.by, rows[0].by, strict=True))
    own = replace(
        request,
        by=(),
        top=None,
        filters={**request.filters, **{name: [value] for name, value in furthest.items()}},
    )
    heading = f"What drove it for {wording.segment(furthest)}:" if furthest else "What drove it:"
    return "\n".join([*lines, "", heading, *_causes(alert, watch, own)])


def _causes(alert: Alert, watch: Watch, request: Request) -> list[str]:
    lines, has_drivers = list[str](), False
    with suppress(*_SEARCH_FAILED):
        lines, has_drivers = _against_the_period_before(alert, watch, request)
    with suppress(*_SEARCH_FAILED):
        lines += [] if has_drivers else _parts(alert, watch, request)
    return lines or ["It could not be broken down any further."]


def _against_the_period_before(alert: Alert, watch: Watch, request: Request) -> tuple[list[str], bool]:
    if not (span := span_of(request)):
        return [], False
    found = explain(watch.reader, Question(metric=watch.metric.name, span=span, filters=request.filters))

    def movement(before: float | None, after: float | None) -> str:
        first, second = (
            "no value" if each is None else wording.amount(f"{each:.15g}", alert.unit)
            for each in (before, after)
        )
        return f"went from {first} to {second}"

    lines = [
        f"Comparing {found.against} with {found.span}, it {movement(found.whole.before, found.whole.after)}."
    ]
    lines += [
        f"- {wording.segment(part.by)} {movement(part.before, part.after)}"
        for part in found.drivers[:NAMED_PARTS]
    ]
    return lines, bool(found.drivers)


def _parts(alert: Alert, watch: Watch, request: Request) -> list[str]:
    """Where no change stands out: what has been added lately, or else the parts that lean furthest that way."""
    pinned = {name for name, values in request.filters.items() if len(values) == 1}
    if not (names := [name for name in watch.metric.dimensions if name not in pinned]):
        return []
    is_ceiling = alert.direction == Alert.Direction.ABOVE

    def leaning(asked: Request) -> list[tuple[str, Decimal]]:
        rows = querying.query(watch.reader, replace(asked, by=names[:1])).rows
        parts = [
            (wording.segment({names[0]: by}), as_number(value)) for by, value in rows if value is not None
        ]
        return sorted(parts, key=lambda part: part[1], reverse=is_ceiling)[:NAMED_PARTS]

    heading, parts = "", list[tuple[str, Decimal]]()
    if (
        is_ceiling
        and alert.checked_at
        and watch.is_a_total
        and watch.metric.has_time
        and not (request.start or request.end)
    ):
        since = alert.checked_at.astimezone(ZoneInfo(alert.member.tenant.timezone)).date()
        heading, parts = (
            f"Added since {since}:",
            leaning(replace(request, start=since, end=watch.reader.today + DAY)),
        )
    if not parts:
        heading, parts = f"Its {'highest' if is_ceiling else 'lowest'} parts:", leaning(request)
    lines = [f"- {name}: {wording.amount(str(value), alert.unit)}" for name, value in parts]
    return [heading, *lines] if lines else []

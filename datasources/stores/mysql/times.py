"""Makes moments behave as they would on a server that kept the tenant's zone.

A moment stays on the clock that it is stored by for as long as it can, so that indexes serve it, and an hour
that comes twice stays two hours. It moves to the tenant's clock where a query asks for its date or hour.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from dateutil.relativedelta import relativedelta

from datasources.stores.errors import Refused
from datasources.stores.mysql import allowed, zones
from datasources.stores.mysql.budget import Budget
from datasources.stores.mysql.catalog import Kind
from datasources.stores.mysql.terms import Term, combined
from workspace.common.zones import zone_named

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d:\d\d)?)?", re.ASCII)
_STEPS = {
    "SECOND": relativedelta(seconds=1),
    "MINUTE": relativedelta(minutes=1),
    "HOUR": relativedelta(hours=1),
    "DAY": relativedelta(days=1),
    "WEEK": relativedelta(weeks=1),
    "MONTH": relativedelta(months=1),
    "QUARTER": relativedelta(months=3),
    "YEAR": relativedelta(years=1),
}
#: More of any unit could move an ordinary date out of range.
_HARMLESS_STEPS = 1000


def time_in(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text) if _ISO_TIME.fullmatch(text) else None
    return None


class Times:
    """For one query."""

    def __init__(self, zone: str, budget: Budget) -> None:
        self.zone, self._budget = zones.canonical(zone), budget
        self._now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
        #: By a column's SQL: what WHERE leaves of its values. Fewer clock changes then need to be written out.
        self.bounds: dict[str, zones.Bounds] = {}

    def local(self, term: Term) -> Term:
        """For any use that is not about time as such."""
        return self.on_clock(term, self.zone) if term.zone else term

    def on_clock(self, term: Term, zone: str) -> Term:
        """For a term that is used as a time, though it may be text."""
        source = term.zone or self.zone
        if term.kind == Kind.NULL or (source == zone and not (term.known and term.known.tzinfo)):
            return term
        if term.known:
            return _fixed(zones.converted(term.known, source, zone), zone)
        value = term.sql if term.kind == Kind.TIME else f"CAST({term.sql} AS DATETIME(6))"
        sql = zones.shifted(value, source, zone, self.bounds.get(term.sql, (None, None)), term.stored)
        self._budget.spend(chars=len(sql))
        return replace(combined(sql, Kind.TIME, [term]), zone=zone)

    def comparable(self, terms: Sequence[Term]) -> list[Term]:
        """On one clock: a column's if there is one, since it is cheaper to move the constants."""
        times = [term for term in terms if term.kind == Kind.TIME]
        if not times:
            return list(terms)
        reads_text = any(term.kind != Kind.TIME and not term.is_constant for term in terms)
        zone = None if reads_text else min(times, key=lambda term: term.is_constant).zone
        return [self.on_clock(term, zone or self.zone) for term in terms]

    def common(self, terms: Sequence[Term]) -> tuple[Kind, str | None]:
        """The kind and the zone of a value that may be any of these."""
        values = [term for term in terms if term.kind != Kind.NULL]
        kinds, clocks = {term.kind for term in values}, {term.zone for term in values}
        if len(kinds) != 1:
            return Kind.OTHER if kinds else Kind.NULL, None
        return kinds.pop(), clocks.pop() if len(clocks) == 1 else self.zone

    def as_one_of(self, term: Term, zone: str | None) -> Term:
        """Takes the zone that `common` gave."""
        return self.on_clock(term, zone) if zone else self.local(term)

    def clock(self, name: str) -> Term:
        if name.startswith("UTC_") and self.zone != "UTC":
            raise Refused(
                f"Times are in the customer's zone, so {name} would be hours off. Use NOW() or CURDATE()."
            )
        now = zones.converted(self._now, "UTC", self.zone)
        if name in ("CURDATE", "CURRENT_DATE", "UTC_DATE"):
            midnight = now.replace(hour=0, minute=0, second=0)
            return Term(f"DATE '{now.date()}'", Kind.TIME, is_harmless=True, known=midnight)
        if name in ("CURTIME", "CURRENT_TIME", "UTC_TIME"):
            return Term(f"TIME '{now.time()}'", is_harmless=True)
        return _fixed(self._now, "UTC")

    def moved(self, time: Term, sign: str, amount: Term, unit: str) -> Term:
        """An hour later is sixty minutes later, and a day later is the same time on the next day."""
        zone = "UTC" if time.zone and unit in allowed.STEADY_UNITS else self.zone
        start, count = self.on_clock(time, zone), _whole_number(amount)
        is_time = start.kind == Kind.TIME or bool(start.known)
        is_small = amount.kind == Kind.NUMBER if count is None else abs(count) <= _HARMLESS_STEPS
        sql = f"({start.sql} {sign} INTERVAL {amount.sql} {unit})"
        term = combined(sql, Kind.TIME if is_time else Kind.OTHER, [start, amount], is_time and is_small)
        known = None
        if start.known and count is not None and unit in _STEPS:
            with suppress(ValueError, OverflowError):
                known = start.known + _STEPS[unit] * (count if sign == "+" else -count)
        return replace(
            term, zone=time.zone and zone, known=known, is_harmless=term.is_harmless or bool(known)
        )

    def ends(self, first: Term, second: Term, *, is_steady: bool) -> list[Term]:
        """For the time between two. Hours are counted in UTC, where no clock changes."""
        zone = "UTC" if is_steady and (first.zone or second.zone) else self.zone
        return [self.on_clock(first, zone), self.on_clock(second, zone)]

    def between_zones(self, time: Term, source: Term, target: Term) -> Term:
        """CONVERT_TZ, which gives null in silence for a zone that the server doesn't know."""
        start, end = _zone_in(source), _zone_in(target)
        if self.zone == "UTC":  # Nothing has been converted for this tenant, so the query knows best.
            time = replace(self.local(time), zone=None)
        if time.zone and start not in ("UTC", time.zone, self.zone):
            raise Refused(f"That time is already in the customer's zone, {self.zone}. Convert it from there.")
        moved = self.on_clock(replace(time, zone=time.zone or start), end)
        sql = moved.sql if moved.kind == Kind.TIME else f"CAST({moved.sql} AS DATETIME)"
        return combined(sql, Kind.TIME, [moved])


def unit_named(word: str) -> str:
    if (unit := word.upper().removeprefix("SQL_TSI_")) not in allowed.UNITS:
        raise Refused(
            f"MySQL has no unit {word[:40]}. Use SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, QUARTER or YEAR. "
            "WEEKDAY(value) gives the day of the week, and TIMESTAMPDIFF(SECOND, earlier, later) a duration."
        )
    return unit


def _fixed(time: datetime, zone: str) -> Term:
    return Term(zones.time_literal(time), Kind.TIME, is_harmless=True, zone=zone, known=time)


def _whole_number(term: Term) -> int | None:
    return int(term.literal) if term.literal and re.fullmatch(r"-?[0-9]{1,18}", term.literal) else None


def _zone_in(term: Term) -> str:
    if term.literal is None:
        raise Refused("CONVERT_TZ takes its zones as text, such as 'Europe/London' or '+01:00'.")
    try:
        return zones.canonical(
            term.literal if zones.OFFSET.fullmatch(term.literal) else zone_named(term.literal)
        )
    except ValueError as error:
        raise Refused(str(error)) from None

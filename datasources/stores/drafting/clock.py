"""Looks for evidence of what a database's timestamps without a zone hold."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from datasources.stores.errors import QueryFailed
from datasources.stores.survey import names
from datasources.stores.survey.reader import Reader

#: Frameworks that write UTC, each by a table of its own and some of that table's columns.
_CONVENTIONS = {
    "Rails": ("ar_internal_metadata", {"key"}),
    "Ecto": ("schema_migrations", {"version", "inserted_at"}),
    "Prisma": ("_prisma_migrations", {"checksum"}),
    "Laravel": ("migrations", {"migration", "batch"}),
}
#: Less than any zone's distance from UTC.
RECENT = timedelta(minutes=30)
CLOCK_DRIFT = timedelta(minutes=2)
FURTHEST_EAST = timedelta(hours=14)


def zone_of_timestamps(reader: Reader) -> tuple[str | None, str]:
    """UTC or None, and the reason."""
    now = datetime.now(UTC)
    newest = sorted(_newest_moments(reader), reverse=True)
    # What lies further ahead than any clock is a plan, or made up, and a clock gives no whole minutes.
    read_off_a_clock = [
        (moment, column)
        for moment, column in newest
        if moment - now <= FURTHEST_EAST and (moment.second or moment.microsecond)
    ]
    moment, column = read_off_a_clock[0] if read_off_a_clock else (None, "")
    if moment and moment - now > CLOCK_DRIFT:
        return None, f"the newest {column} is ahead of UTC's clock, so they don't hold UTC"
    if moment and now - moment <= RECENT:
        return "UTC", f"the newest {column} is within minutes of UTC's clock"
    for framework, (name, columns) in _CONVENTIONS.items():
        tables = (table for table in reader.tables.values() if table.name.rpartition(".")[2] == name)
        if any(columns <= {*table.forbidden, *(each.name for each in table.columns)} for table in tables):
            return "UTC", f"{framework} writes UTC unless it is told otherwise"
    return None, "neither a framework's tables nor the newest rows show what they hold"


def _newest_moments(reader: Reader) -> Iterator[tuple[datetime, str]]:
    for table in reader.tables.values():
        columns = [] if table.view or table.unreadable else filter(names.follows_the_clock, table.zoneless)
        for column in columns:
            reader.progress(f"Reading the clock in {table.name}")
            with suppress(QueryFailed, ValueError):  # Too slow, empty, or `infinity`.
                text = max(reader.contents(table.name).values.get((column,), ()))
                yield datetime.fromisoformat(text).replace(tzinfo=UTC), f"{table.name}.{column}"

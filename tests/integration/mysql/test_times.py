"""The tenant's zone, on servers that have no zone tables. Python's zoneinfo is the judge."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from datasources.stores.errors import Refused
from tests.support.mysql_servers import run, scratch_database
from tests.support.toy_sql import ask

BERLIN, NEW_YORK = "Europe/Berlin", ZoneInfo("America/New_York")
#: Around Berlin's changes of 2026, Havana's at midnight, and anywhere that a TIMESTAMP reaches.
MOMENTS = [
    *(
        datetime.fromisoformat(f"{day}T00:00Z") + timedelta(minutes=30 * step)
        for day in ("2026-03-29", "2026-10-25", "2026-03-08")
        for step in range(-6, 12)
    ),
    *(
        datetime.fromtimestamp(random.Random(seed).randrange(10**5, 2**31 - 10**5), UTC)
        for seed in range(100)
    ),
]
RULES = {"times": {"tenant": "org", "timestamps": {"east": NEW_YORK.key, "wall": "local"}}}


@pytest.fixture(scope="module")
def times_url(mysql_url):
    with scratch_database(mysql_url) as url:
        rows = ", ".join(
            f"({id}, 1, '{at:%F %T}', '{at:%F %T}', '{at.astimezone(NEW_YORK):%F %T}', '{at:%F %T}')"
            for id, at in enumerate(MOMENTS)
        )
        run(
            url,
            "CREATE TABLE times (id int PRIMARY KEY, org int, stamp timestamp NULL, utc datetime, east datetime, "
            f"wall datetime); INSERT INTO times VALUES {rows}",
        )
        assert run(url, "SELECT convert_tz(now(), 'UTC', 'Europe/Berlin')") == [(None,)]
        yield url


@pytest.fixture
def times(times_url, open_store):
    return open_store(times_url, tables=RULES, timestamps="UTC")


@pytest.mark.parametrize("zone", ["UTC", BERLIN, "America/Havana", "Asia/Kathmandu", "Australia/Lord_Howe"])
@pytest.mark.parametrize("column", ["stamp", "utc", "east"])
def test_a_moment_reads_on_the_tenants_clock(times, column, zone):
    query = (
        f"SELECT {column}, concat({column}), date({column}), unix_timestamp({column}) FROM times ORDER BY id"
    )
    local = [each.astimezone(ZoneInfo(zone)) for each in MOMENTS]
    assert [[*row[:3], float(row[3])] for row in ask(times, query, zone=zone).rows] == [
        [at.isoformat(), f"{at:%F %T}", f"{at:%F}", at.timestamp()] for at in local
    ]


@pytest.mark.parametrize("zone", [BERLIN, "America/Havana"])
@pytest.mark.parametrize("column", ["stamp", "utc", "east"])
@pytest.mark.parametrize(
    "bounds",
    [
        "{0} >= '2026-03-08' AND {0} < '2026-10-25'",
        "{0} >= DATE '2026-03-09' - INTERVAL 1 DAY AND '2026-10-25 00:00' > {0}",
        "{0} >= concat('2026-03', '-08') AND {0} < makedate(2026, 298)",
        "date({0}) BETWEEN '2026-03-08' AND '2026-10-24'",
    ],
)
def test_days_are_the_tenants(times, column, zone, bounds):
    query = f"SELECT id, hour({column}) FROM times WHERE {bounds.format(column)} ORDER BY id"
    local = enumerate(each.astimezone(ZoneInfo(zone)) for each in MOMENTS)
    expected = [[id, at.hour] for id, at in local if "2026-03-08" <= f"{at:%F}" < "2026-10-25"]
    assert ask(times, query, zone=zone).rows == expected


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT wall, hour(wall) FROM times WHERE id = 6", [["2026-03-29T00:00:00", 0]]),
        ("SELECT count(*) FROM times WHERE stamp = utc AND utc = east", [[len(MOMENTS)]]),
        ("SELECT count(*) FROM times WHERE wall = utc AND id < 50", [[0]]),
        ("SELECT id FROM times WHERE utc = '2026-10-25T02:30:00+01:00'", [[27]]),
        ("SELECT timestampdiff(HOUR, min(utc), max(utc)) FROM times WHERE id IN (6, 12)", [[3]]),
        (
            "SELECT utc + INTERVAL 2 HOUR, utc + INTERVAL 1 DAY FROM times WHERE id = 6",
            [["2026-03-29T04:00:00+02:00", "2026-03-30T01:00:00+02:00"]],
        ),
        (
            "SELECT max(at) FROM (SELECT utc AS at FROM times WHERE id = 6 "
            "UNION ALL SELECT east FROM times WHERE id = 7) t",
            [["2026-03-29T01:30:00+01:00"]],
        ),
        ("SELECT coalesce(NULL, east, utc) FROM times WHERE id = 6", [["2026-03-29T01:00:00+01:00"]]),
        ("SELECT id FROM times WHERE east IN (SELECT utc FROM times WHERE id = 6)", [[6]]),
        (
            "SELECT hour(convert_tz(utc, 'UTC', 'Europe/Berlin')), "
            "hour(convert_tz(utc, 'Europe/Berlin', '+09:00')) FROM times WHERE id = 6",
            [[1, 9]],
        ),
        ("SELECT from_unixtime(0), from_unixtime(0, '%H')", [["1970-01-01T01:00:00+01:00", "01"]]),
    ],
)
def test_moments_of_several_clocks(times, query, rows):
    assert ask(times, query, zone=BERLIN).rows == rows


def test_now_is_the_tenants(times):
    before = datetime.now(UTC).replace(microsecond=0)
    [[now, today, hour]] = ask(
        times, "SELECT now(), current_date, hour(now())", zone="Pacific/Kiritimati"
    ).rows
    now = datetime.fromisoformat(now)
    assert before <= now <= datetime.now(UTC) and now.utcoffset() == timedelta(hours=14)
    assert (today, hour) == (f"{now:%F}", now.hour)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("utc_timestamp()", "Use NOW"),
        ("convert_tz(utc, 'Asia/Tokyo', 'UTC')", "already in the customer's zone"),
        ("convert_tz(wall, 'UTC', 'Berlin')", "not a time zone"),
    ],
)
def test_what_would_be_hours_off_is_refused(times, value, words):
    with pytest.raises(Refused, match=words):
        ask(times, f"SELECT {value} FROM times", zone=BERLIN)


def test_a_datetimes_zone_is_never_guessed(times_url, open_store):
    store = open_store(times_url, tables={"times": {"tenant": "org"}})
    assert ask(store, "SELECT hour(stamp) FROM times WHERE id = 6", zone=BERLIN).rows == [[1]]
    assert ask(store, "SELECT hour(utc) FROM times WHERE id = 6").rows == [[0]]
    with pytest.raises(Refused, match="add `timestamps: UTC`"):
        ask(store, "SELECT count(*) FROM times WHERE utc > '2026-01-01'", zone=BERLIN)

"""`explain` on small data sets whose answers can be worked out by hand."""

import secrets
from datetime import UTC, date, datetime, time, timedelta
from itertools import product

import psycopg
import pytest
import yaml
from django.utils import timezone

from tests.integration.metrics.conftest import explained, member_of
from tests.support import planted_changes, toy_mongo
from tests.support.databases import scratch_database
from workspace.common.errors import Problem

JULY, AUGUST = date(2025, 7, 10), date(2025, 8, 10)
TOWNS, PLANS = ("Ayr", "Bath", "Cork", "Deal"), ("basic", "plus", "pro")
COLUMNS = ("org", "day", "town", "plan", "amount")


@pytest.fixture(scope="module")
def in_postgres(postgres_url):
    with scratch_database(postgres_url) as url, psycopg.connect(url, autocommit=True) as database:
        database.execute("CREATE TABLE sales (org int, day timestamptz, town text, plan text, amount float8)")

        def fill(rows):
            database.execute("DELETE FROM sales")
            with database.cursor().copy("COPY sales FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

        yield url, fill


@pytest.fixture(scope="module")
def in_mongo(mongo_url):
    with toy_mongo.connect(url := toy_mongo.url_of(mongo_url, f"sales_{secrets.token_hex(4)}")) as client:
        sales = client.get_database()["sales"]

        def fill(rows):
            sales.delete_many({})
            sales.insert_many(dict(zip(COLUMNS, row, strict=True)) for row in rows)

        yield url, fill


@pytest.fixture
def kind():
    return "postgres"


@pytest.fixture
def why(kind, request, applying):
    """Explains a metric over these rows: each a day, a town, a plan and an amount."""
    url, fill = request.getfixturevalue(f"in_{kind}")
    others = [(2, datetime.combine(AUGUST, time(), UTC), "Zug", "pro", 10**6)] * 50
    fill(others)
    sales = {"source": "app", "table": "sales", "time": "day", "by": {"town": "town", "plan": "plan"}}
    metrics = {name: sales | {name: "amount"} for name in ("sum", "count", "average", "median")}
    metrics["dated"] = sales | {"sum": "amount", "by": {**sales["by"], "day": "day"}}
    declared = {
        "sources": {"app": {"kind": kind, "url": url, "tables": {"sales": {"tenant": "org"}}}},
        "tenants": {"t1": {"name": "T", "sources": {"app": 1}, "members": {"boss@t1.example": "admin"}}},
        "metrics": metrics | {"ratio": {"formula": "sum / count"}, "net": {"formula": "sum - 20 * count"}},
    }
    applying(yaml.safe_dump(declared, sort_keys=False))

    def explain(metric, rows, **more):
        fill([*others, *((1, datetime.combine(day, time(12), UTC), *rest) for day, *rest in rows)])
        return explained(
            member_of("boss"), metric, **(more if "start" in more else {"period": "August 2025"} | more)
        )

    return explain


def month(day, count=lambda town, plan: 10, amount=lambda town, plan: 100):
    return [(day, *each, amount(*each)) for each in product(TOWNS, PLANS) for _ in range(count(*each))]


def named(reply):
    return [(each["by"], each["change"], each["share"]) for each in reply["drivers"]]


@pytest.mark.parametrize("kind", ["postgres", "mongo"])
def test_in_exact_data_the_one_segment_that_changed_is_the_only_driver(why):
    fewer = month(JULY) + month(AUGUST, count=lambda town, plan: 8 if town == "Bath" else 10)
    assert named(why("count", fewer)) == [({"town": "Bath"}, -6, 1)]
    assert named(why("net", fewer)) == [({"town": "Bath"}, -480, 1)]
    cheaper = month(JULY) + month(AUGUST, amount=lambda *each: 40 if each == ("Cork", "pro") else 100)
    assert named(why("sum", cheaper)) == [({"town": "Cork", "plan": "pro"}, -600, 1)]
    assert named(why("average", cheaper)) == [({"town": "Cork", "plan": "pro"}, -5, 1)]
    assert named(why("sum", cheaper, filters={"plan": ["pro"]}))[0] == ({"town": "Cork"}, -600, 1)
    assert named(why("sum", cheaper, by=["plan"]))[0] == ({"plan": "pro"}, -600, 1)


@pytest.mark.parametrize("kind", ["postgres", "mongo"])
def test_a_ratio_is_split_into_rate_and_mix(why):
    def price(town, plan):
        return 400 if plan == "pro" else 100

    july = month(JULY, amount=price)
    reply = why("average", july + month(AUGUST, lambda town, plan: 40 if plan == "pro" else 10, price))
    first = reply["drivers"][0]
    assert (reply["before"], reply["after"], first["by"], first["rate"]) == (200, 300, {"plan": "pro"}, 0)
    assert first["mix"] == first["change"] > 0
    dearer = july + month(AUGUST, amount=lambda town, plan: 160 if plan == "plus" else price(town, plan))
    for metric in ("average", "ratio"):
        [only] = why(metric, dearer)["drivers"]
        assert (only["by"], only["rate"], only["mix"], only["share"]) == ({"plan": "plus"}, 20, 0, 1)


def test_segments_that_come_go_or_move_against_each_other(why):
    def counts(**towns):
        return month(JULY, lambda *_: 30) + month(AUGUST, lambda town, plan: towns.get(town, 30))

    assert named(why("count", counts(Deal=0))) == [({"town": "Deal"}, -90, 1)]
    assert named(why("count", counts() + [(AUGUST, None, plan, 1) for plan in PLANS * 10])) == [
        ({"town": None}, 30, 1)
    ]
    both = why("count", counts(Ayr=0, Bath=10))
    assert named(both) == [({"town": "Ayr"}, -90, 0.6), ({"town": "Bath"}, -60, 0.4)]
    hidden = why("count", counts(Ayr=3, Bath=40, Cork=40, Deal=40))
    assert named(hidden)[0] == ({"town": "Ayr"}, -81, -9)
    assert "moved against the whole" in hidden["notes"][-1]


def test_a_few_rows_are_enough_where_nothing_else_moves(why):
    rows = [(day, town, "pro", 1000 + n) for day in (JULY, AUGUST) for n, town in enumerate(TOWNS)]
    assert named(why("sum", [*rows[:-1], (AUGUST, "Deal", "pro", 103)])) == [({"town": "Deal"}, -900, 1)]


def test_a_dimension_that_only_restates_the_period_hides_no_driver(why):
    before, after = {"Ayr": 200, "Bath": 100, "Cork": 50}, {"Ayr": 200, "Bath": 10, "Cork": 50}
    plans = {"Ayr": "pro", "Bath": "basic", "Cork": "basic"}
    rows = [
        (day, town, plans[town], 10)
        for day, counts in ((JULY, before), (AUGUST, after))
        for town, count in counts.items()
        for _ in range(count)
    ]
    reply = why("dated", rows)
    assert named(reply) == named(why("sum", rows)) == [({"town": "Bath"}, -900, 1)]
    assert reply["notes"] == ["Not searched: day."]


def test_it_says_when_nothing_stands_out(why):
    for metric, rows, words in [
        ("sum", month(JULY) + month(AUGUST, amount=lambda *_: 70), "Nothing stands out by town, plan"),
        ("average", month(JULY) + month(AUGUST, amount=lambda *_: 70), "Nothing stands out"),
        ("count", month(JULY, lambda town, plan: 90 if town == "Ayr" else 3) * 2
            + month(AUGUST, lambda town, plan: 90 if town == "Ayr" else 3), "Nothing stands out"),
        ("count", month(JULY), "Nothing stands out"),
        ("sum", month(JULY) + month(AUGUST), "the same in both periods"),
        ("sum", [], "the same in both periods"),
        ("average", month(JULY), "no value in one of the periods"),
    ]:  # fmt: skip
        reply = why(metric, rows)
        assert reply["drivers"] == [] and words in " ".join(reply["notes"]), (metric, reply)
    with pytest.raises(Problem, match="can't be split"):
        why("median", month(JULY))


def test_a_running_period_is_compared_with_as_many_days(why):
    today = timezone.now().date()
    start, end = today - timedelta(3), today + timedelta(4)
    rows = [row for ago in range(11) for row in month(today - timedelta(ago), lambda *_: 1)]
    reply = why("count", rows, start=start, end=end)
    assert (reply["running"], reply["before"], reply["after"], reply["drivers"]) == (True, 36, 36, [])
    assert (reply["end"], reply["against"]["end"]) == (str(today), str(today - timedelta(7)))
    assert "only the first 3 days" in reply["notes"][0]
    with pytest.raises(Problem, match="no whole day"):
        why("count", rows, start=today, end=end)


def test_a_planted_pair_is_found_among_noise(why):
    data = next(
        each
        for each in (planted_changes.data_set(seed, planted=True) for seed in range(99))
        if len(each.cause) == 2
    )
    (first, town), (second, plan) = data.cause.items()
    rows = [
        (AUGUST if is_later else JULY, str(values[first]), str(values[second]), amount)
        for is_later, values, amount in data.rows
    ]
    assert why(data.function, rows)["drivers"][0]["by"] == {"town": str(town), "plan": str(plan)}

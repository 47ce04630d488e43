"""Filters' values, and names that the member gets wrong."""

import secrets
from contextlib import closing
from datetime import UTC, datetime
from itertools import product
from uuid import UUID

import psycopg
import pytest
import yaml
from bson import Decimal128, ObjectId

from datasources.stores.errors import QueryFailed
from tests.integration.metrics.conftest import explained, member_of, rows
from tests.support import toy_milvus, toy_mongo
from tests.support.databases import scratch_database
from workspace.common.errors import Problem

#: The one at position n is in n + 1 of the tenant's rows.
TEXTS = [
    *("plain", "it's", 'say "hi"', "x' OR '1'='1", 'x" or org > 0 or tag == "', "back\\slash\\", "a\nb"),
    *("$tag", "$$ROOT", '{"$ne": null}', "$1", "%s", "%", "{period.start}", "{tenant}", "-- ;", " plain", ""),
    *("null", "true", "007", "7", "Größe 😀"),
]
TAGS = [{"org": 1, "tag": text} for n, text in enumerate(TEXTS) for _ in range(n + 1)]
TAGS += [{"org": 2, "tag": text} for text in (*TEXTS, "ZZ theirs")]


@pytest.fixture
def in_postgres(postgres_url):
    with scratch_database(postgres_url) as url:
        with psycopg.connect(url) as database:
            database.execute("CREATE TABLE tags (id serial PRIMARY KEY, org int, tag text)")
            database.cursor().executemany("INSERT INTO tags (org, tag) VALUES (%(org)s, %(tag)s)", TAGS)
        yield url


@pytest.fixture
def in_mongo(mongo_url):
    with toy_mongo.connect(url := toy_mongo.url_of(mongo_url, f"tags_{secrets.token_hex(4)}")) as client:
        client.get_database()["tags"].insert_many(map(dict, TAGS))
    return url


@pytest.fixture
def in_milvus(milvus_url):
    with closing(toy_milvus.connect(milvus_url)) as client:
        client.create_database(name := f"tags_{secrets.token_hex(4)}")
    with closing(toy_milvus.connect(url := f"{milvus_url}/{name}")) as client:
        toy_milvus.create(client, "tags", {"org": toy_milvus.WHOLE, "tag": toy_milvus.TEXT}, TAGS)
    return url


def tagged(applying, kind, url, **metrics):
    counted = {"table": "tags", "count": "*"}
    declared = {
        "sources": {"app": {"kind": kind, "url": url, "tables": {"tags": {"tenant": "org"}}}},
        "tenants": {"t1": {"name": "T", "sources": {"app": 1}, "members": {"boss@t1.example": "admin"}}},
        "metrics": {
            name: {"source": "app", "by": {"tag": "tag"}} | each
            for name, each in ({"tags": counted} | metrics).items()
        },
    }
    applying(yaml.safe_dump(declared))
    return member_of("boss")


PER_PERIOD = {
    "postgres": "SELECT tag FROM tags WHERE {period.end} > '2000-01-01'",
    "mongo": {"collection": "tags", "pipeline": [{"$set": {"until": "{period.end}"}}]},
}


@pytest.mark.parametrize("kind", ["postgres", "mongo", "milvus"])
def test_a_filters_value_stays_text(kind, request, applying):
    more = {"so_far": {"query": PER_PERIOD[kind], "count": "*"}} if kind in PER_PERIOD else {}
    boss = tagged(applying, kind, request.getfixturevalue(f"in_{kind}"), **more)
    for count, text in enumerate(TEXTS, 1):
        assert rows(boss, "tags", *more, by=["tag"], filters={"tag": [text]}) == [
            [text, *[count] * (1 + len(more))]
        ]
    assert rows(boss, "tags", filters={"tag": TEXTS}) == [[sum(range(len(TEXTS) + 1))]]
    assert rows(boss, "tags", by=["tag"], filters={"tag": ["PLAIN", 7]}) == [["7", 22], ["plain", 1]]
    for text in ("plain\0", "\ud800", "plain' --", "$org", "{period.end}", "pl%", "ZZ theirs", "x" * 1000):
        with pytest.raises(Problem, match=r"(?s)`tag` has no value .* The nearest values: ") as refusal:
            rows(boss, "tags", filters={"tag": ["plain", text]})
        assert "ZZ" not in str(refusal.value).partition("nearest")[2]


def test_in_mongo_a_value_of_any_type_is_found_as_it_is_shown(in_mongo, applying):
    values = [
        ObjectId(),
        UUID(int=5),
        datetime(2026, 3, 1, 0, 0, 0, 5000, UTC),
        0.1,
        1e-7,
        2**60,
        False,
        "nul\0",
    ]
    with toy_mongo.connect(in_mongo) as client:
        (tags := client.get_database()["tags"]).delete_many({})
        tags.insert_many({"org": 1, "tag": each} for each in (*values, Decimal128("2.50"), ["a", False]))
    boss = tagged(applying, "mongo", in_mongo)
    for shown, _ in rows(boss, "tags", by=["tag"]):
        if not isinstance(shown, list):
            assert rows(boss, "tags", by=["tag"], filters={"tag": [shown]}) == [[shown, 1]]
    assert rows(boss, "tags", filters={"tag": ["nul\0"]}) == [[1]]
    with pytest.raises(Problem, match="can't match"):
        rows(boss, "tags", filters={"tag": ['["a", false]']})


def test_milvus_filters_a_count_whose_rows_are_too_many_to_fetch(in_milvus, applying, settings):
    boss = tagged(applying, "milvus", in_milvus)
    settings.DESCANT_QUERY_ROWS = 10
    with pytest.raises(QueryFailed, match="one value with a filter"):
        rows(boss, "tags", by=["tag"])
    assert rows(boss, "tags", filters={"tag": TEXTS[-2:]}) == [[2 * len(TEXTS) - 1]]
    with pytest.raises(Problem, match="no value `plian`"):
        rows(boss, "tags", filters={"tag": ["plian"]})


@pytest.mark.parametrize("kind", ["postgres", "mongo"])
def test_an_unknown_name_gets_the_nearest_that_the_member_can_see(kind, shops):
    by = {"status": "status", "shop": "shop", "cost": "cost"}
    by |= {"customer": "customer_id.name", "region": "customer_id.region_id.name"}
    orders = {"source": kind, "table": "orders", "time": "placed_at"}
    shops(
        {
            "orders": orders | {"count": "*", "by": by},
            "costs": orders | {"sum": "cost"},
            "costly": orders
            | {"count": "*", "where": "cost > 9" if kind == "postgres" else {"cost": {"$gt": 9}}},
            "cost_per_order": {"formula": "costs / orders"},
        }
    )
    boss, clerk = member_of("boss"), member_of("clerk")

    def refusal(member, metric="orders", **more):
        with pytest.raises(Problem) as in_a_query:
            rows(member, metric, **more)
        with pytest.raises(Problem) as in_an_explanation:
            explained(member, metric, period="March 2024", **more)
        assert str(in_a_query.value) == str(in_an_explanation.value)
        return str(in_a_query.value)

    assert refusal(boss, "cost").endswith("Metrics: cost_per_order, costly, costs, orders.")
    for name in ("cost", "costs", "costly", "cost_per_order"):
        assert refusal(clerk, name) == f"There is no metric `{name}`. Metrics: orders."
    for name in ("cost", "coast"):
        message = f"`orders` has no dimension `{name}`. Dimensions: customer, region, shop, status."
        assert refusal(clerk, by=[name]) == refusal(clerk, filters={name: [1]}) == message
    assert refusal(clerk, filters={"status": ["payed"]}).endswith("Values: draft, open, paid.")
    assert refusal(boss, filters={"region": ["Only 2"]}).endswith("Values: North, Only 1, South.")
    assert refusal(boss, filters={"shop": ["one"]}).endswith("Values: 1, 2, 3.")

    # What the boss has just found must not be remembered for the clerk.
    assert rows(boss, "orders", filters={"shop": [3], "customer": ["C1-2"]})
    assert refusal(clerk, filters={"shop": [3]}).endswith("Values: 1, 2.")
    assert refusal(clerk, filters={"customer": ["C1-2"]}).endswith(
        "C1-1, C1-11, C1-15, C1-3, C1-5, C1-7, C1-9."
    )
    assert rows(clerk, "orders", filters={"status": ["OPEN"]}) == rows(
        clerk, "orders", filters={"status": [1, 3]}
    )


def test_in_mongo_a_time_or_a_number_of_the_wrong_type_is_reported(in_mongo, applying):
    good = {"org": 1, "tag": "a", "at": datetime(2025, 3, 5, tzinfo=UTC), "size": 2**40}
    with toy_mongo.connect(in_mongo) as client:
        (tags := client.get_database()["tags"]).insert_one(dict(good))
        sized = {name: {"table": "tags", name: "size", "time": "at"} for name in ("sum", "average", "median")}
        boss = tagged(applying, "mongo", in_mongo, **sized)
        assert explained(boss, "sum", period="March 2025")["change"] == pytest.approx(2**40)
        for bad in (
            {"size": "12"},
            {"size": [1]},
            {"at": "2025-03-05"},
            {"at": 1741132800},
            {"at": ObjectId()},
        ):
            tags.replace_one({"_id": 0}, good | bad, upsert=True)
            words = "not a date" if "at" in bad else "not a number"
            for name, grain in product(sized, (None, "day")):
                with pytest.raises(QueryFailed, match=words):
                    rows(boss, name, period="March 2025", grain=grain)
            with pytest.raises(QueryFailed, match=words):
                explained(boss, "sum", period="March 2025")

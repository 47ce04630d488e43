import json

import pytest

from agents.harness.figures import check
from datasources.stores.kinds import KINDS, store_class
from datasources.stores.protocol import Store
from tests.unit.figures.support import result
from workspace.common.provenance import Provenance


def faults(kind, query, cell, answer=None):
    known = store_class(kind).provenance(query, ["n"])
    assert Provenance.model_validate_json(known.model_dump_json()) == known
    results = {"r1": result(["n"], [[cell]] * 3, provenance=known)}
    return check(answer or f"It is {cell} [r1].", results, []).faults


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 900",
        "SELECT 450*2 FROM leads",
        "VALUES (900)",
        "SELECT * FROM (VALUES (900)) v",
        "WITH a(x) AS (SELECT 900) SELECT x FROM a, leads",
        "SELECT s.x FROM (SELECT *, 900 AS x FROM leads) s",
        "SELECT count(*) FROM leads UNION SELECT 899 + 1",
        "SELECT count(*)*0 + 900 FROM leads",
        "SELECT count(*) - count(*) + 30 * 30 FROM leads",
        "SELECT max(900) FROM leads",
        "SELECT CASE WHEN count(*) > 0 THEN 900 ELSE count(*) END FROM leads",
        "SELECT coalesce(max(x), 900) FROM leads",
        "SELECT (SELECT sqrt(810000)) FROM leads",
        "SELECT count(*) FROM generate_series(1, 900)",
        "SELECT '900'::int FROM leads",
        "WITH RECURSIVE a(x) AS (SELECT 1 UNION SELECT x + 1 FROM a WHERE x < 900) SELECT max(x) FROM a",
    ],
)
def test_sql_literals_are_not_evidence(sql):
    assert "written into the query" in faults("postgres", sql, 900)[0]


@pytest.mark.parametrize(
    ("sql", "cell"),
    [
        ("SELECT count(*) FROM leads WHERE budget > 900", 900),
        ("SELECT count(*) FILTER (WHERE budget > 900) FROM leads", 900),
        ("SELECT sum(1) FROM leads", 1),
        ("SELECT 100.0 * a / b FROM leads", 100),
        ("SELECT coalesce(sum(x), 0) FROM leads", 0),
        ("SELECT round(x, 2) FROM leads", 2),
        ("SELECT sum(CASE WHEN won THEN 1 ELSE 0 END) FROM leads", 1),
        ("SELECT 100 * avg(CASE WHEN won THEN 1.0 ELSE 0 END) FROM leads", 100),
        ("SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY x) FROM leads", 0.5),
        ("SELECT extract(day FROM now() - at) FROM leads", 12),
        ("SELECT current_date - '2026-01-12'::date", 12),
        ("SELECT count(l.id) FROM generate_series(1, 12) m LEFT JOIN leads l ON l.m = m", 12),
        ("WITH a AS (SELECT 900 AS goal, count(*) FROM leads) SELECT count FROM a", 900),
        ("SELECT l.* FROM leads l", 900),
    ],
)
def test_honest_sql_is_evidence(sql, cell):
    assert faults("postgres", sql, cell) == []


def test_labels_may_be_repeated_but_prove_nothing():
    sql = "SELECT CASE WHEN age < 31 THEN '0-30 days' ELSE '31+ days' END FROM leads"
    assert not faults("postgres", sql, "0-30 days", "Most are 0–30 days old [r1].")
    assert faults("postgres", sql, "0-30 days", "There are 30 leads [r1].")
    assert faults("postgres", "SELECT '900 leads'", "900 leads")


@pytest.mark.parametrize(
    ("stages", "honest"),
    [
        ([{"$project": {"n": {"$literal": 900}}}], False),
        ([{"$documents": [{"n": 900}]}], False),
        ([{"$addFields": {"x": 900}}, {"$group": {"_id": None, "n": {"$max": "$x"}}}], False),
        ([{"$set": {"n": {"$add": [{"$multiply": ["$x", 0]}, 900]}}}], False),
        ([{"$set": {"n": {"$cond": ["$x", 900, "$y"]}}}], False),
        ([{"$facet": {"n": [{"$set": {"x": 900}}]}}], False),
        ([{"$match": {"x": {"$gt": 900}}}, {"$count": "n"}], True),
        ([{"$group": {"_id": None, "n": {"$sum": 1}}}, {"$project": {"n": 1}}], True),
        ([{"$group": {"_id": None, "n": {"$sum": {"$cond": ["$won", 1, 0]}}}}], True),
        ([{"$project": {"n": {"$round": [{"$ifNull": ["$x", 0]}, 2]}}}], True),
    ],
)
def test_mongo(stages, honest):
    query = {"collection": "leads", "pipeline": stages}
    assert (not faults("mongo", query, 900)) == (not faults("mongo", json.dumps(query), 900)) == honest


def test_milvus_only_returns_stored_fields():
    assert not faults("milvus", {"collection": "a", "filter": "n > 900"}, 900)


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_of_store_must_trace_and_quote(kind):
    assert {"trace", "literal"} <= Store.__abstractmethods__
    assert issubclass(store_class(kind), Store) and not store_class(kind).__abstractmethods__


def test_a_query_that_cannot_be_traced_backs_no_figure():
    assert faults("postgres", "SELECT (", 900)

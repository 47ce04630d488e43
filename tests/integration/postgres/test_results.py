import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.protocol import Limits, Viewer
from tests.support.toy_sql import ask
from workspace.runtime.stop import Stop

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        (f"'{UUID}'::uuid", UUID),
        ("9007199254740993", "9007199254740993"),
        ("9007199254740992", 9007199254740992),
        ("'NaN'::numeric", "NaN"),
        ("'-Infinity'::float8", "-Infinity"),
        ("0.1::float8 + 0.2", 0.30000000000000004),
        ("12345678901234567.89", "12345678901234567.89"),
        (
            "'[9007199254740993, 1.50, 12345678901234567.89]'::jsonb",
            ["9007199254740993", 1.5, "12345678901234567.89"],
        ),
        ("'[1e999, 1e-999]'::json", ["1e999", "1e-999"]),
        ("""'{"a\\u0000": "\\ud800"}'::json""", {"a\ufffd": "\ufffd"}),
        ("timestamptz '2025-01-02 03:04:05.6Z'", "2025-01-02T03:04:05.600000+00:00"),
        ("timestamptz 'infinity'", "infinity"),
        ("timestamp '0044-03-15 BC'", "0044-03-15 00:00:00 BC"),
        ("date '12345-01-01'", "12345-01-01"),
        ("time '24:00'", "24:00:00"),
        ("interval '1 year 2 months 3 days 04:05:06.5'", "P1Y2M3DT4H5M6.5S"),
        ("interval '-1 month +2 days -90 minutes'", "P-1M2DT-1H-30M"),
        ("interval '0'", "PT0S"),
        ("'\\x00ff'::bytea", "AP8="),
        ("ARRAY[[1, NULL], [3, 4]]", [[1, None], [3, 4]]),
        ("ARRAY['NULL', NULL, '', 'a,\"b\\{']", ["NULL", None, "", 'a,"b\\{']),
        ("'[0:1]={won,lost}'::lead_status[]", ["won", "lost"]),
        ("ARRAY['{\"a\": 1}'::jsonb]", [{"a": 1}]),
        ("daterange('2025-01-01', '2025-02-01')", "[2025-01-01,2025-02-01)"),
    ],
)
def test_values_lose_nothing(store, expression, value):
    rows = ask(store, f"SELECT {expression}").rows
    assert rows == [[value]]
    json.dumps(rows, allow_nan=False, ensure_ascii=False).encode()


def test_times_are_in_the_tenants_zone(store):
    query = "SELECT t, t::date FROM (SELECT timestamptz '2025-01-01 02:00Z' AS t) x"
    rows = store.execute(store.guard(query, Viewer(1, "America/Chicago")), Limits(), Stop()).rows
    assert rows == [["2024-12-31T20:00:00-06:00", "2024-12-31"]]


@pytest.mark.parametrize(
    ("count", "truncated"), [(0, False), (499, False), (500, False), (501, True), (1234, True)]
)
def test_truncated_is_exact(store, count, truncated):
    result = ask(store, f"SELECT generate_series(1, {count}) AS n ORDER BY 1 DESC", limits=Limits(rows=500))
    assert result.columns == ["n"]
    assert result.rows == [[n] for n in range(count, 0, -1)][:500]
    assert result.truncated is truncated


def test_a_result_is_cut_at_the_byte_limit(store):
    result = ask(store, f"{ENDLESS} SELECT repeat('x', 1000) FROM n", limits=Limits(bytes=3500))
    assert (len(result.rows), result.truncated) == (3, True)
    assert ask(store, "SELECT 1").rows == [[1]]


def test_a_huge_row_ends_the_result(store):
    query = "SELECT repeat('x', n) FROM unnest(ARRAY[1, 2, 1000000, 3]) n"
    result = ask(store, query, limits=Limits(bytes=1000))
    assert (result.rows, result.truncated) == ([["x"], ["xx"]], True)


def test_a_huge_cell_never_leaves_the_server(store, monkeypatch):
    decoded = []
    monkeypatch.setattr("datasources.stores.postgres.decoding.decoder", lambda *_: decoded.append)
    with pytest.raises(QueryFailed, match="larger than the limit"):
        ask(store, "SELECT repeat('x', 1000000)", limits=Limits(bytes=1000))
    assert decoded == []


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT json_agg('{}'::json) FROM generate_series(1, 150000)", "too many elements"),
        ("SELECT (repeat('[', 3000) || repeat(']', 3000))::json", "levels deep"),
    ],
)
def test_json_that_would_swell_in_memory_is_an_error(store, query, message):
    with pytest.raises(QueryFailed, match=message):
        ask(store, query)


def test_endless_recursion_is_cut_or_timed_out(store):
    assert ask(store, f"{ENDLESS} SELECT * FROM n", limits=Limits(rows=5)).truncated
    with pytest.raises(QueryFailed, match=r"stopped after 0\.1 s"):
        ask(store, f"{ENDLESS} SELECT count(*) FROM n", limits=Limits(seconds=0.1))


def test_long_flat_queries_are_answered(store):
    alternatives = " OR ".join(f"id = {n}" for n in range(1500))
    assert ask(store, f"SELECT count(*) FROM leads WHERE {alternatives}").rows == [[30]]
    assert ask(store, "SELECT " + "+".join(["id"] * 100) + " FROM tenants").rows == [[100]]


@pytest.mark.parametrize("terms", [400, 900])
def test_a_chain_too_long_to_follow_is_refused_on_a_worker_thread(store, terms):
    with ThreadPoolExecutor(1) as worker, pytest.raises(Refused, match="too deeply"):
        worker.submit(ask, store, "SELECT " + "+".join(["id"] * terms) + " FROM tenants").result()

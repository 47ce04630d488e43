"""Values, caps, and whose fault a failure is."""

import json

import pytest

from datasources.stores.errors import QueryFailed, Refused, Unavailable
from datasources.stores.milvus import connection
from datasources.stores.milvus.driver import DataType
from datasources.stores.protocol import Limits, Sample, Viewer
from tests.support.toy_milvus import TEXT, WHOLE, ask, create
from workspace.knowledge import embedding
from workspace.runtime.stop import Stop, Stopped

FAQS = {"collection": "faqs"}
NEAR = [1.0, 0.0, 0.0, 0.0]


def test_values_are_exact_and_strict_json(client, open_store):
    fields = {"big": WHOLE, "ratio": {"datatype": DataType.DOUBLE}, "text": TEXT}
    values = [(2**53 + 1, float("inf"), "a\0b"), (2**53, float("nan"), "a")]
    create(client, "exact", fields, [dict(zip(fields, row, strict=True)) for row in values])
    store = open_store(tables={"exact": {"shared": True}})
    rows = json.loads(json.dumps(ask(store, {"collection": "exact"}).rows, allow_nan=False))
    assert sorted(rows) == [[1, "9007199254740993", "Infinity", "a\ufffdb"], [2, 2**53, "NaN", "a"]]
    for filter in ("big == 9007199254740993", 'text == "a\0b"', r'text == "a\u0000b"'):
        assert ask(store, {"collection": "exact", "filter": filter, "fields": ["id"]}).rows == [[1]]


@pytest.mark.parametrize("query", [FAQS, FAQS | {"vector": NEAR}])
@pytest.mark.parametrize(("cap", "count", "truncated"), [(4, 4, True), (6, 6, False)])
def test_the_row_cap_marks_what_it_cuts(store, query, cap, count, truncated):
    result = ask(store, query, limits=Limits(rows=cap))
    assert (len(result.rows), result.truncated) == (count, truncated)


def test_a_sample_names_the_fields_inside_json(client, open_store):
    create(client, "nested", {"meta": {"datatype": DataType.JSON}}, [{"meta": {"topic": "pets"}}])
    found = ask(open_store(tables={"nested": {"shared": True}}), Sample("nested"))
    assert found.rows[-2:] == [["meta", "object"], ["meta.topic", "string"]]


def test_a_querys_own_limit_is_no_cut(store):
    result = ask(store, FAQS | {"limit": 2})
    assert (len(result.rows), result.truncated) == (2, False)


def test_the_byte_cap_cuts_rows_and_fails_on_a_first_that_is_too_large(store):
    result = ask(store, FAQS, limits=Limits(bytes=150))
    assert result.truncated
    assert 0 < len(result.rows) < 6
    with pytest.raises(QueryFailed, match="first row alone"):
        ask(store, FAQS, limits=Limits(bytes=10))


def test_a_reply_too_large_to_receive_is_cut(client, open_store):
    count = connection.MAX_REPLY_BYTES // 65_000 + 5
    create(client, "wide", {"text": TEXT}, [{"text": "x" * 65_000}] * count)
    store = open_store(tables={"wide": {"shared": True}})
    result = ask(store, {"collection": "wide"}, limits=Limits(rows=count, bytes=2**30))
    assert result.truncated
    assert 0 < len(result.rows) < count


def test_the_time_cap_fails_the_query_and_not_the_store(store):
    with pytest.raises(QueryFailed, match="ran out of time"):
        ask(store, FAQS, limits=Limits(seconds=0))
    assert ask(store, FAQS).rows


def test_a_cancelled_step_gets_no_rows(store):
    stop = Stop()
    stop.set("cancelled")
    with pytest.raises(Stopped, match="cancelled"):
        store.execute(store.guard(FAQS, Viewer("acme")), Limits(), stop)


def test_an_unreachable_server_is_unavailable_and_no_password_shows(open_store, closed_port, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    store = open_store(f"http://reader:hunter2@127.0.0.1:{closed_port}", tables={"faqs": {"shared": True}})
    with pytest.raises(Unavailable) as failure:
        ask(store, FAQS)
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    "mistake",
    [
        *({"filter": filter} for filter in ("name > 3", "rooms / 0 > 1", "rooms >", "tags == 1", "name", 7)),
        *(
            {"filter": filter}
            for filter in ("rooms == 1e999", f"id == {2**63}", "vec > 1", 'name == "\\ud800"')
        ),
        *({"filter": f"array_contains{rest}"} for rest in ("(name, 1)", "(tags)", '(tags, ["a", 1])')),
        *({"limit": limit} for limit in (0, -1, "3", True)),
        *({"vector": vector} for vector in ([], [1e39] * 4, ["a"] * 4, [float("nan")] * 4)),
        *({"fields": fields} for fields in ("name", ["count(*)", "name"], ["max(rooms)"])),
        {"filter": "phrase_match(name, 'a', 'b')"},
        {"filter": "stars > ISO 'yesterday'"},
        {"text": ""},
        {"order_by": "rooms"},
    ],
    ids=str,
)
def test_a_mistake_is_the_querys_own_fault(store, mistake):
    with pytest.raises((Refused, QueryFailed)) as failure:
        ask(store, {"collection": "units"} | mistake)
    assert "acme" not in str(failure.value)


@pytest.mark.parametrize(("target", "dimension"), [({"vector": [1, 2, 3]}, 3), ({"text": "pets"}, 384)])
def test_a_wrong_dimension_is_named(open_store, target, dimension):
    store = open_store(tables={"faqs": {"shared": True}}, embedding_model=embedding.DEFAULT_MODEL)
    with pytest.raises(Refused, match=f"has {dimension} dimensions, but the vectors of `faqs` have 4"):
        ask(store, FAQS | target)


def test_the_help_gives_the_limits_that_hold(store):
    assert f"`limit` is {len(ask(store, {'collection': 'units', 'vector': NEAR}).rows)} " in store.query_help
    assert "16,383" in store.query_help

"""Each protection is needed: without it, a query leaks, fails on another tenant's row, or is wrong."""

import pytest

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.mysql import (
    advice,
    catalog,
    columns,
    confinement,
    connections,
    expressions,
    failures,
    fetching,
    functions,
    grouping,
    keys,
    literals,
    ownership,
    syntax,
    zones,
)
from datasources.stores.protocol import Viewer
from tests.support.mysql_servers import connect
from tests.support.toy_mysql import difference, toy_policy
from tests.support.toy_sql import ask

EVERY_COLUMN = property(lambda relation: list(relation.attributes.values()))
#: Its cast warns only of other tenants' rows, and the optimizer tries it before it looks for their owner.
PROBE = "SELECT count(*) FROM steps WHERE ref + 0 > 1"


@pytest.mark.parametrize(
    ("owner", "name", "switched_off", "query"),
    [
        (ownership.Ownership, "of", lambda *_: "TRUE", "SELECT id FROM leads"),
        (catalog.Relation, "visible", EVERY_COLUMN, "SELECT * FROM leads"),
        (keys, "exactly", lambda *_: "TRUE", "SELECT id FROM channels"),
        (columns, "without_keys", lambda column, *_: column, "SELECT details FROM visits"),
        (zones, "shifted", lambda value, *_: value, "SELECT hour(created_at) FROM leads"),
        (confinement, "fence", lambda select: f"({select})", PROBE),
        (
            literals,
            "quote_text",
            lambda text: f"'{text}'",
            "SELECT id FROM leads WHERE name = 'a\\' OR \\'1'",
        ),
    ],
)
def test_switching_off_changes_the_answer(store, oracles, monkeypatch, owner, name, switched_off, query):
    assert difference(store, oracles[1], query, 1) is None
    monkeypatch.setattr(owner, name, switched_off)
    assert difference(store, oracles[1], query, 1)


@pytest.mark.parametrize(
    ("owner", "name", "switched_off", "query"),
    [
        (fetching, "heed_warnings", lambda *_: None, "SELECT sum(name) FROM leads"),
        (grouping, "checks", lambda *_, **__: [], "SELECT name FROM leads GROUP BY status"),
        (functions, "_keeps_its_sign", lambda *_: None, "SELECT cast(-id AS UNSIGNED) FROM leads"),
        (functions, "function_name", lambda _, __, name: name, "SELECT connection_id()"),
        (syntax, "_vet", lambda node: None, "SELECT id FROM leads GROUP BY ALL id"),
        (syntax, "_refuse_active_comments", lambda *_: None, "SELECT 1 /*! + 1 */"),
        (expressions, "_refuse_concatenation", lambda node: None, "SELECT id || id FROM leads"),
    ],
)
def test_switching_off_lets_a_query_through(store, monkeypatch, owner, name, switched_off, query):
    with pytest.raises((Refused, QueryFailed)):
        ask(store, query)
    monkeypatch.setattr(owner, name, switched_off)
    assert ask(store, query).rows


def test_the_first_run_keeps_a_risky_condition_from_other_tenants_rows(store, toy_url, monkeypatch):
    def warnings():
        with connect(toy_url) as connection:
            connection.query(store.guard(PROBE, Viewer(1)).sql(10))
            return str(connection.show_warnings())

    assert "ZZ" not in warnings()
    monkeypatch.setattr(confinement, "needs_fence", lambda *_: False)
    assert "ZZ" in warnings()


def test_the_sealed_run_hides_what_the_first_one_met(store, monkeypatch):
    monkeypatch.setattr(confinement, "needs_fence", lambda *_: False)
    assert ask(store, PROBE).rows == [[2]]
    monkeypatch.setattr(failures.Failure, "may_come_from_a_row", False)
    with pytest.raises(QueryFailed) as raised:
        ask(store, PROBE)
    assert "ZZ" not in str(raised.value)  # The last line of defence: the server's words are never passed on.


def test_a_policys_condition_runs_only_on_the_tenants_rows(toy_url, open_store, monkeypatch):
    via = {"column": "property_id", "table": "properties", "key": "id"}
    rules = {
        "properties": {"tenant": "tenant_id"},
        "meters": {"via": via, "where": "IF(id = 2, 0, ref + 0) > 0"},
    }
    store, query = open_store(toy_url, tables=rules), "SELECT count(*) FROM meters"
    assert ask(store, query).rows == [[2]]
    monkeypatch.setattr(ownership, "only_after", lambda owned, fallible: fallible)
    with pytest.raises(QueryFailed):
        ask(store, query)


def test_zero_dates_are_left_out_by_the_guard(store, monkeypatch):
    assert ask(store, "SELECT count(counted_on) FROM stock").rows == [[1]]
    monkeypatch.setattr(columns, "without_zero_date", lambda column: column)
    assert ask(store, "SELECT count(counted_on) FROM stock").rows == [[2]]


def test_our_sql_mode_is_what_keeps_text_as_text(toy_url, open_store, monkeypatch):
    query = "SELECT 'a\\\\', held - wanted FROM stock WHERE id = 1"
    assert ask(open_store(toy_url, **toy_policy().model_dump()), query).rows == [["a\\", -3]]
    monkeypatch.setitem(connections.SETTINGS, "sql_mode", "'NO_BACKSLASH_ESCAPES,NO_UNSIGNED_SUBTRACTION'")
    assert ask(open_store(toy_url, **toy_policy().model_dump()), query).rows == [["a\\\\", -3]]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM leads",
        "SELECT 1; SELECT 2",
        "SELECT id INTO @a FROM leads",
        "SELECT id FROM leads INTO OUTFILE 'leads.txt'",
        "SELECT id FROM leads FOR UPDATE",
        "SELECT id FROM leads LOCK IN SHARE MODE",
        "SELECT id FROM leads FORCE INDEX (ref)",
        "SELECT id FROM events PARTITION (early)",
        "SELECT @@version",
        "SELECT @a := id FROM leads",
        "SELECT ?",
    ],
)
def test_the_allow_list_refuses_without_the_advice(store, monkeypatch, query):
    monkeypatch.setattr(advice, "refuse_known_mistakes", lambda tokens: None)
    with pytest.raises(Refused):
        store.guard(query, Viewer(1))


def test_a_join_to_the_rows_of_except_leaves_the_server_up(store):
    query = """
        SELECT m.divisor, l.ref FROM meters m
        JOIN (SELECT s.active AS id, s.tenant_id + 0 AS n FROM stock s JOIN events e ON s.id = e.lead_id
              EXCEPT SELECT id, 1 FROM campaigns WHERE name = 'x' XOR instr(name, 'e') <> id) d ON m.id = d.n
        LEFT JOIN leads l ON d.id = l.tenant_id + 0 AND m.id * 100.5 NOT BETWEEN 900.5 AND 1000"""
    assert ask(store, query).rows


#: Each once got a wrong result from one server's optimizer, when it was guarded.
MISLEADING = {
    "semijoin": """SELECT l.id FROM open_leads l
        WHERE EXISTS (SELECT 1 FROM (SELECT locate('e', name) AS id, instr(code, 'e') AS n FROM countries) c
                      WHERE 2 <= c.n AND c.id = l.tenant_id + 0)
            AND (exp(IF(l.tenant_id <> 1, 10, 0)) > 0) IN (SELECT id FROM notices)""",
    "not in": """SELECT id FROM leads l
        WHERE find_in_set(name, 'tour') NOT IN (SELECT parent_id FROM properties WHERE tenant_id + 0 = l.id)""",
    "not in, never null": """SELECT id FROM visits v
        WHERE CAST(ref AS SIGNED) NOT IN (SELECT id FROM visits WHERE tenant_id + 0 = v.id) AND tenant_id = 1""",
    "computed in": """SELECT id FROM visits WHERE status NOT IN (
        SELECT s.id FROM remarks r JOIN leases s ON r.id = s.id AND 7 DIV 2 * s.id > 0
        WHERE s.id IN (SELECT n.id % 3 FROM notices n WHERE n.id = r.id))""",
    "window": """SELECT sum(c.id) OVER () AS n FROM channels c JOIN remarks r ON c.id = r.about_id""",
    "rollup": """SELECT length(code) AS k, count(*) FROM countries GROUP BY length(code) WITH ROLLUP""",
}


@pytest.mark.parametrize("query", MISLEADING.values(), ids=MISLEADING)
def test_the_optimizers_own_faults_are_avoided(store, oracles, query):
    assert [difference(store, oracle, query, tenant) for tenant, oracle in oracles.items()] == [None, None]


def test_each_way_round_an_optimizer_is_needed(store, oracles, server_kind, monkeypatch):
    monkeypatch.setattr(catalog.Catalog, "select", "SELECT")
    monkeypatch.setattr(expressions, "_without_an_index_on_null", lambda at, term: term)
    monkeypatch.setattr(
        confinement,
        "needs_fence",
        lambda use, writing: writing.has_risky_condition and use.relation.is_filtered,
    )
    for name in ("window",) if server_kind == "mariadb" else ("semijoin", "not in"):
        assert any(
            difference(store, oracle, MISLEADING[name], tenant) for tenant, oracle in oracles.items()
        ), name

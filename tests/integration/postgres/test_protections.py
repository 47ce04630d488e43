"""Each protection is needed: without it, a query gives another answer than the oracle's."""

from dataclasses import replace

import pytest

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.policy import Policy, Way
from datasources.stores.postgres import (
    catalog,
    columns,
    confinement,
    editor,
    fences,
    guard,
    ownership,
    resolver,
    timestamps,
    vetting,
)
from datasources.stores.protocol import Limits, Viewer
from tests.support.random_queries.postgres import Generator
from tests.support.toy_postgres import difference, execute, toy_policy
from tests.support.toy_sql import ask
from workspace.runtime.stop import Stop

EVERY_COLUMN = property(lambda relation: list(relation.attributes.values()))


def unfenced(select):
    return f"({select})"


def as_stored(alias, attribute):
    return f"{alias}.{attribute.name}"


def without_fences(monkeypatch):
    monkeypatch.setattr(confinement, "fence", unfenced)
    monkeypatch.setattr(confinement, "hide_statistics", lambda select, rows: select)


@pytest.mark.parametrize(
    ("owner", "name", "switched_off", "query"),
    [
        (ownership.Ownership, "of", lambda *_, **__: "true", "SELECT id FROM leads"),
        (catalog.Relation, "visible", EVERY_COLUMN, "SELECT * FROM leads"),
        (confinement, "fence", unfenced, "SELECT count(*) FROM units WHERE floor::int >= 0"),
        (confinement, "hide_statistics", lambda rows, _: rows, "SELECT 1 FROM leads WHERE ref LIKE 'ZZB%\\'"),
        (
            ownership,
            "checked_at_scan",
            lambda condition: condition,
            "SELECT u.floor FROM units u JOIN (SELECT count(*) AS n FROM properties GROUP BY tenant_id) p "
            "ON u.id = p.n WHERE u.floor::int < u.bedrooms",
        ),
        (editor.Editor, "qualify", lambda *_: None, "SELECT initcap(name::varchar) FROM properties"),
        (guard, "repair_grouping", lambda *_: None, "SELECT name FROM properties GROUP BY id"),
        (guard, "_requalify_columns", lambda *_: None, "SELECT public.leads.id FROM leads"),
        (ownership, "only_after", lambda owned, fallible: fallible, "SELECT id FROM meters"),
        (columns, "without_keys", lambda value, paths: value, "SELECT details FROM visits"),
        (columns, "as_moment", lambda column, attribute: column, "SELECT at::date FROM visits"),
        (
            fences,
            "as_seen",
            as_stored,
            "SELECT id FROM visits WHERE at = '2025-03-08 22:00' AND ref::int > 0",
        ),
        (
            timestamps,
            "CLOCK_CHANGE",
            "0",
            "SELECT id FROM visits WHERE booked_at >= timestamptz '2025-03-09 07:15Z'",
        ),
        (Policy, "session_for", lambda *_: {}, "SELECT id FROM ledger"),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_switching_off_changes_the_answer(store, oracles, monkeypatch, owner, name, switched_off, query):
    assert difference(store, oracles[1], query, 1) is None
    monkeypatch.setattr(owner, name, switched_off)
    assert difference(store, oracles[1], query, 1) is not None


@pytest.mark.parametrize(
    ("table", "changes"),
    [
        ("visits", {"where": None}),
        ("visits", {"hidden": ("deleted_at",)}),
        ("visits", {"timestamps": {"booked_at": "America/New_York"}}),
        ("remarks", {"any": toy_policy().tables["remarks"].any[:1]}),
        ("remarks", {"any": tuple(Way(via=way.via) for way in toy_policy().tables["remarks"].any)}),
        ("kinds", {"unowned": None}),
        ("people", {"columns": None}),
        ("notices", {"where": None}),
    ],
)
def test_generated_queries_notice_a_key_that_is_not_followed(toy_url, oracles, open_store, table, changes):
    policy = toy_policy()
    tables = policy.tables | {table: policy.tables[table].model_copy(update=changes)}
    store, generator = open_store(toy_url, **dict(policy) | {"tables": tables}), Generator(seed=1, tenant=1)
    queries = (query for query in (generator.query() for _ in range(1500)) if f"{table} AS" in query)
    assert any(difference(store, oracles[1], query, 1) for query in queries)


def test_the_attribute_check_is_what_stops_a_call_that_looks_like_a_column(store, monkeypatch):
    monkeypatch.setattr(resolver.Resolver, "_would_call", lambda *_: False)
    assert ask(store, "SELECT (t).peer_count FROM tenants t").rows == [[62]]


def test_generated_queries_notice_missing_fences(store, oracles, monkeypatch):
    without_fences(monkeypatch)
    generator = Generator(seed=1, tenant=1)
    assert any(difference(store, oracles[1], generator.query(), 1) for _ in range(200))


def test_the_function_allow_list_is_what_stops_an_application_function(store, monkeypatch):
    monkeypatch.setattr(vetting.Vetter, "_vet_call", lambda *_: None)
    assert ask(store, "SELECT all_lead_count()").rows == [[62]]


def test_the_type_allow_list_is_what_stops_a_row_type(store, monkeypatch):
    monkeypatch.setattr(vetting.Vetter, "_vet_type", lambda *_: None)
    assert "national_id" in ask(store, "SELECT (NULL::leads).*").columns


def test_a_table_that_the_resolver_overlooks_is_refused(store, monkeypatch):
    monkeypatch.setattr(resolver.Resolver, "_expressions", lambda *_: None)
    with pytest.raises(Refused, match="could not be checked"):
        ask(store, "SELECT (SELECT count(*) FROM leads)")


def test_a_splice_that_goes_astray_is_refused(store, monkeypatch):
    monkeypatch.setattr(editor.Editor, "_splice", lambda *_: None)
    with pytest.raises(Refused, match="could not be checked"):
        ask(store, "SELECT count(*) FROM leads")


def test_a_failing_constant_fails_whatever_other_tenants_hold(store):
    def fails(rent, **changes):
        failing = "to_date('x', 'YYYY') IS NULL"
        guarded = store.guard(f"SELECT 1 FROM units WHERE (rent = {rent} AND {failing}) OR id < 0", Viewer(1))
        try:
            store.execute(replace(guarded, **changes), Limits(), Stop())
        except QueryFailed:
            return True
        return False

    other_tenants_rent, nobodys_rent = 875, 876
    assert fails(other_tenants_rent) == fails(nobodys_rent)
    assert fails(other_tenants_rent, constants=()) != fails(nobodys_rent, constants=())


def test_the_transaction_is_read_only_even_for_a_vouched_function(url, open_store):
    execute(
        url,
        "CREATE TABLE t AS SELECT 1 AS n; CREATE FUNCTION wipe() RETURNS void AS 'DELETE FROM t' LANGUAGE sql",
    )
    store = open_store(url, owner="acme", functions=["wipe"])
    with pytest.raises(Refused, match="read-only"):
        ask(store, "SELECT wipe()")
    assert ask(store, "TABLE t").rows == [[1]]


def test_the_protocol_admits_one_statement_even_past_the_guard(store):
    stacked = "SELECT 1) a) b; COMMIT; DELETE FROM events; SELECT * FROM (SELECT * FROM (SELECT 1"
    with pytest.raises(QueryFailed, match="multiple commands"):
        store.execute(replace(store.guard("SELECT 1", Viewer(1)), sql=stacked), Limits(), Stop())

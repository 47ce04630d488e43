import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from config.ops.processes.children import free_port
from datasources.stores.errors import QueryFailed, Unavailable
from datasources.stores.postgres import connections
from datasources.stores.protocol import Limits, Viewer
from tests.support.pgbouncer import pgbouncer
from tests.support.toy_postgres import difference, execute, toy_cases, toy_policy
from tests.support.toy_sql import ask
from workspace.runtime.stop import Stop, Stopped

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) AS endless FROM n"
OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(url):
    with psycopg.connect(url) as connection:
        return connection.execute(f"SELECT {OTHERS} AND state = 'active' AND query ~ 'endless'").rowcount > 0


def test_stopping_cancels_the_query_on_the_server(store, toy_url):
    stop = Stop()
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(store.execute, store.guard(ENDLESS, Viewer(1)), Limits(), stop)
        wait_until(lambda: is_running(toy_url))
        stop.set("cancelled by the user")
        with pytest.raises(Stopped, match="cancelled by the user"):
            running.result(timeout=20)
    assert not is_running(toy_url)
    assert ask(store, "SELECT 1").rows == [[1]]


def test_the_steps_deadline_ends_the_query(store):
    with pytest.raises(Stopped, match="time limit"):
        store.execute(store.guard(ENDLESS, Viewer(1)), Limits(seconds=600), Stop(0.1))


def test_threads_share_a_store_without_sharing_a_tenant(store):
    keys = [1, 2] * 30
    with ThreadPoolExecutor(12) as workers:
        results = workers.map(lambda key: ask(store, "SELECT id FROM tenants", key).rows, keys)
    assert list(results) == [[[key]] for key in keys]


def test_dead_connections_are_replaced_unnoticed(url, open_store):
    store = open_store(url, owner="acme")
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(lambda _: ask(store, "SELECT count(*) FROM generate_series(1, 99999)"), range(8)))
    execute(url, f"SELECT pg_terminate_backend(pid, 5000) {OTHERS}")
    assert ask(store, "SELECT 1").rows == [[1]]


def test_a_connection_lost_in_mid_query_is_unavailable(url, open_store):
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(ask, open_store(url, owner="acme"), ENDLESS)
        wait_until(lambda: is_running(url))
        execute(url, f"SELECT pg_terminate_backend(pid) {OTHERS}")
        assert isinstance(running.exception(timeout=20), Unavailable)


def test_a_refused_connection_names_the_cause(url, open_store):
    store = open_store(make_conninfo(url, port=free_port(), password="s3cret"), owner="acme")
    for _ in range(2):
        with pytest.raises(Unavailable, match="refused") as raised:
            ask(store, "SELECT 1")
        assert "s3cret" not in str(raised.value)
    assert [finding.level for finding in store.diagnose()] == ["problem"]


def test_a_wrong_password_names_the_cause(url, open_store):
    with psycopg.connect(url) as connection:
        if not connection.pgconn.used_password:
            pytest.skip("this server asks for no password")
    with pytest.raises(Unavailable, match="password authentication failed") as raised:
        ask(open_store(make_conninfo(url, password="s3cret"), owner="acme"), "SELECT 1")
    assert "s3cret" not in str(raised.value)


def test_a_locked_table_is_unavailable(url, open_store, monkeypatch):
    monkeypatch.setitem(connections._SETTINGS, "lock_timeout", "20ms")
    execute(url, "CREATE TABLE t (n int)")
    with psycopg.connect(url) as holder:
        holder.execute("LOCK t")
        with pytest.raises(Unavailable, match="locked"):
            ask(open_store(url, owner="acme"), "TABLE t")


def test_a_read_only_role(url, open_store):
    role = f"reader_{secrets.token_hex(4)}"
    execute(
        url,
        f"""
        CREATE ROLE {role} LOGIN PASSWORD 's3cret'; GRANT USAGE ON SCHEMA public TO {role};
        CREATE TABLE granted AS SELECT 1 AS n, 2 AS secret; GRANT SELECT (n) ON granted TO {role};
        CREATE TABLE withheld (n int);
        """,
    )
    try:
        tables = {"granted": {"tenant": "n", "hidden": ["secret"]}, "withheld": {"shared": True}}
        store = open_store(make_conninfo(url, user=role, password="s3cret"), tables=tables)
        assert ask(store, "TABLE granted").rows == [[1]]
        with pytest.raises(Unavailable) as raised:
            ask(store, "SELECT * FROM granted, withheld")
        assert raised.value.tables == {"withheld"}
        problem, credentials = store.diagnose()
        assert (problem.level, credentials.level) == ("problem", "ok")
        assert "`withheld`" in problem.text
        execute(url, f"GRANT UPDATE (n) ON granted TO {role}")
        assert "can write to public.granted" in store.diagnose()[1].text
    finally:
        execute(url, f"DROP OWNED BY {role}; DROP ROLE {role}")


@pytest.fixture
def bouncer_url(toy_url):
    with pgbouncer(toy_url) as url:
        yield url


def test_pgbouncer_in_transaction_mode(bouncer_url, oracles, open_store):
    def settings():
        with psycopg.connect(bouncer_url) as connection:
            return connection.execute(
                "SELECT name, setting FROM pg_settings WHERE name !~ '^application'"
            ).fetchall()

    before = settings()
    store = open_store(bouncer_url, tables=toy_policy().tables)
    for case in toy_cases():
        if case["expect"] == "same_as_single_tenant":
            assert difference(store, oracles[1], case["query"], 1) is None
    with pytest.raises(QueryFailed):
        store.execute(store.guard(ENDLESS, Viewer(1, "Asia/Tokyo")), Limits(seconds=0.05), Stop())
    assert settings() == before

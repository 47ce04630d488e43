"""Tenants and sources on one database server, whose connections they share."""

import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from datasources.stores import executor, servers
from datasources.stores.errors import Busy
from datasources.stores.executor import run_query
from datasources.stores.models import Circuit
from datasources.stores.mongo.source import MongoStore
from datasources.stores.policy import Policy
from datasources.stores.postgres.source import PostgresStore
from datasources.stores.scopes import scope_of
from tests.support.databases import scratch_database
from tests.support.toy_mongo import url_of
from tests.support.toy_sql import ask
from tests.support.waiting import eventually
from workspace.runtime.stop import Stop, Stopped
from workspace.tenants.models import Member

#: It waits for a lock that the test holds.
HELD = "SELECT held() FROM orders"
OTHERS = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
)


@pytest.fixture
def shop(postgres_url):
    with scratch_database(postgres_url) as url, psycopg.connect(url, autocommit=True) as owner:
        owner.execute("""
            CREATE TABLE orders AS SELECT generate_series(1, 2) AS shop;
            CREATE FUNCTION held() RETURNS int STABLE SET lock_timeout = 0 LANGUAGE sql
            AS 'SELECT count(pg_advisory_xact_lock_shared(1))::int'
        """)
        owner.url = url
        yield owner


def others(shop, condition="true"):
    return shop.execute(f"{OTHERS} AND {condition}").fetchone()[0]


@pytest.mark.django_db(transaction=True)
def test_one_tenants_slow_queries_leave_room_and_waiting_is_no_failure(applying, shop, settings, monkeypatch):
    applying(f"""
        sources:
          shop: {{kind: postgres, url: "{shop.url}", functions: [held], tables: {{orders: {{tenant: shop}}}}}}
        tenants:
          acme: {{name: Acme, sources: {{shop: 1}}, members: {{ann@acme.example: admin}}}}
          birch: {{name: Birch, sources: {{shop: 2}}, members: {{bo@birch.example: admin}}}}
    """)
    acme, birch = (
        scope_of(member, "shop")
        for member in Member.objects.filter(email__regex="^(ann|bo)@").order_by("email")
    )
    monkeypatch.setattr(servers, "TELL_AFTER_SECONDS", 0)
    told, stops = [], [Stop() for _ in range(16)]
    for stop in stops:
        stop.explain_wait = lambda reason, message, stop=stop: told.append((stop, reason))
    shop.execute("SELECT pg_advisory_lock(1)")
    with ThreadPoolExecutor(16) as threads:
        try:
            slow = {stop: threads.submit(run_query, acme, HELD, stop=stop) for stop in stops}
            eventually(lambda: others(shop, "wait_event = 'advisory'") == 12 and len(told) == 4)
            assert {reason for _, reason in told} == {"source_busy"}
            assert run_query(birch, "SELECT count(*) FROM orders").rows == [[1]]

            monkeypatch.setattr(executor, "WAIT_BEYOND_A_QUERY_SECONDS", -settings.DESCANT_QUERY_SECONDS)
            with pytest.raises(Busy):
                run_query(acme, "TABLE orders")
            assert not Circuit.objects.exists()

            (cancelled := told[0][0]).set("cancelled")
            assert isinstance(slow.pop(cancelled).exception(20), Stopped)
        finally:
            shop.execute("SELECT pg_advisory_unlock(1)")
        assert [each.result().rows for each in slow.values()] == [[[1]]] * 15


def test_many_sources_on_a_server_share_its_connections_and_need_no_threads(shop, settings):
    settings.DESCANT_SOURCE_CONNECTIONS, threads_before = 4, threading.active_count()
    with ExitStack() as cleanup:
        policy = Policy(owner="acme", functions=["held"])
        stores = [cleanup.enter_context(closing(PostgresStore(shop.url, policy))) for _ in range(8)]
        assert all(store.tables() for store in stores)
        eventually(lambda: others(shop) == 2)
        assert threading.active_count() <= threads_before + 1

        shop.execute("SELECT pg_advisory_lock(1)")
        with ThreadPoolExecutor(8) as threads:
            held = [threads.submit(ask, store, HELD) for store in stores]
            try:
                eventually(lambda: others(shop, "wait_event = 'advisory'") == others(shop) == 4)
            finally:
                shop.execute("SELECT pg_advisory_unlock(1)")
        assert all(each.result().rows for each in held)
    eventually(lambda: others(shop) == 0)


def test_a_role_that_allows_fewer_connections_makes_queries_wait(shop):
    role = f"reader_{secrets.token_hex(4)}"
    shop.execute(
        f"CREATE ROLE {role} LOGIN PASSWORD 'x1' CONNECTION LIMIT 2; GRANT SELECT ON orders TO PUBLIC"
    )
    url = make_conninfo(shop.url, user=role, password="x1")
    try:
        with closing(PostgresStore(url, Policy(owner="acme"))) as store, ThreadPoolExecutor(6) as threads:
            store.tables()
            counts = threads.map(
                lambda _: ask(store, "SELECT count(*) FROM generate_series(1, 99999)"), range(6)
            )
            assert [count.rows for count in counts] == [[[99999]]] * 6
    finally:
        shop.execute(f"DROP ROLE {role}")


def test_the_mongo_clients_that_rest_longest_are_closed_and_made_again(mongo_url, settings):
    def clients():
        return sum(thread.name == "pymongo_kill_cursors_thread" for thread in threading.enumerate())

    settings.DESCANT_SOURCE_CONNECTIONS, before = 2, clients()
    with ExitStack() as cleanup:
        stores = [
            cleanup.enter_context(closing(MongoStore(url_of(mongo_url, f"shop{n}"), Policy(owner="acme"))))
            for n in range(6)
        ]
        for store in [*stores, stores[0]]:
            assert store.diagnose()
        eventually(lambda: 0 < clients() <= before + 2)

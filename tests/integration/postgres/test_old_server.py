"""PostgreSQL 14, PostGIS, and a standby that cancels queries."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from datasources.stores.admission import examine
from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.postgres import source
from datasources.stores.postgres.source import PostgresStore
from tests.integration.postgres import queries
from tests.support.databases import scratch_database
from tests.support.old_postgres import old_postgres
from tests.support.random_queries.postgres import Generator
from tests.support.toy_postgres import difference, execute, load_toy, oracle_at, toy_policy
from tests.support.toy_sql import ZONES, ask
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def old_url(tmp_path_factory):
    with old_postgres(tmp_path_factory.mktemp("primary")) as url:
        yield url


def test_the_guard_and_the_proof_work_there(old_url):
    with scratch_database(old_url) as url, scratch_database(old_url) as alone:
        load_toy(url)
        load_toy(alone, 1)
        generator = Generator(seed=14, tenant=1)
        with closing(PostgresStore(url, toy_policy())) as store, oracle_at(alone, ZONES[1]) as oracle:
            for query in [*queries.GROUPING, *(generator.query() for _ in range(60))]:
                assert difference(store, oracle, query, 1) is None, query
        assert examine("postgres", url, toy_policy(), [1, 2]).columns["kinds"] == ["id", "tenant_id", "name"]


def test_grouping_by_a_key_selects_json_and_lists_of_it(old_url, open_store):
    execute(old_url, """CREATE TABLE docs (id int PRIMARY KEY, k int, one json, many json[]);
        INSERT INTO docs VALUES (1, 1, '{"a": 1}', '{1, 2}')""")  # fmt: skip
    store = open_store(old_url, tables={"docs": {"tenant": "k"}})
    assert ask(store, "SELECT one, many, count(*) FROM docs GROUP BY id").rows == [[{"a": 1}, [1, 2], 1]]


def test_postgis_writes_geojson(old_url, open_store):
    with scratch_database(old_url) as url:
        execute(
            url, "CREATE EXTENSION postgis; CREATE TABLE sites AS SELECT 1 AS k, ST_MakePoint(1, 2) AS at"
        )
        store = open_store(url, tables={"sites": {"tenant": "k"}})
        found = ask(store, "SELECT ST_AsGeoJSON(at)::json FROM sites")
        assert found.rows == [[{"type": "Point", "coordinates": [1, 2]}]]
        with pytest.raises(Refused):  # It reads the statistics of any table.
            ask(store, "SELECT ST_EstimatedExtent('sites', 'at')")


def test_a_query_that_a_standby_cancels_is_tried_again(old_url, open_store, tmp_path, monkeypatch):
    execute(old_url, """CREATE TABLE orders AS SELECT 1 AS k;
        CREATE FUNCTION held() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(7)'""")  # fmt: skip
    with old_postgres(tmp_path, standby_of=old_url) as url, psycopg.connect(url, autocommit=True) as holder:
        store = open_store(url, tables={"orders": {"tenant": "k"}}, functions=["held"])

        def waiting():
            return holder.execute(
                "SELECT pid, waitstart FROM pg_locks WHERE NOT granted AND objid = 7"
            ).fetchone()

        def cancelled_once():
            holder.execute("SELECT pg_advisory_lock(7)")
            with ThreadPoolExecutor(1) as pool:
                answer = pool.submit(ask, store, "SELECT k FROM orders, held()")
                eventually(waiting)
                first = waiting()
                execute(
                    old_url, "BEGIN; LOCK orders; CREATE TEMP TABLE flush (); COMMIT; SELECT pg_switch_wal()"
                )
                eventually(lambda: waiting() != first)
                holder.execute("SELECT pg_advisory_unlock(7)")
                return answer.result(timeout=20).rows

        assert cancelled_once() == [[1]]
        monkeypatch.setattr(source, "CONFLICT_PAUSES", ())
        with pytest.raises(QueryFailed, match="conflict with recovery"):  # Which opens no breaker.
            cancelled_once()

"""The audit log and the circuit breaker, around a real PostgreSQL source."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import connection
from django.utils import timezone

from datasources.stores.breaker import Breaker, CircuitOpen
from datasources.stores.errors import QueryFailed, Refused, Unavailable
from datasources.stores.executor import run_query
from datasources.stores.models import Circuit, Source
from datasources.stores.scopes import scope_of
from tests.support.databases import scratch_database
from workspace.tenants.models import AuditEntry, Member

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def shop(postgres_url):
    """A connection that owns the source's database, and can take the reader's rights away."""
    reader = f"reader_{uuid.uuid4().hex[:8]}"
    with scratch_database(postgres_url) as url, psycopg.connect(url, autocommit=True) as owner:
        owner.execute(f"""
            CREATE TABLE orders AS SELECT 1 AS shop, 5 AS total;
            CREATE TABLE items AS SELECT 1 AS shop;
            CREATE ROLE {reader} LOGIN PASSWORD 'secret';
            GRANT SELECT ON orders, items TO PUBLIC
        """)
        parts = urlsplit(url)
        owner.reader_url = parts._replace(
            netloc=f"{reader}:secret@{parts.netloc.rpartition('@')[2]}"
        ).geturl()
        yield owner
        owner.execute(f"DROP ROLE {reader}")


@pytest.fixture
def ann(applying, shop):
    applying(f"""
        sources:
          shop: {{kind: postgres, url: "{shop.reader_url}", tables: {{orders: {{tenant: shop}}, items: {{tenant: shop}}}}}}
        tenants:
          acme: {{name: Acme, sources: {{shop: 1}}, members: {{ann@acme.example: admin}}}}
    """)
    return Member.objects.get()


def outcome(member, text):
    try:
        return run_query(scope_of(member, "shop"), text).rows
    except (Refused, QueryFailed, Unavailable) as error:
        return type(error)


def trip(member, shop):
    shop.execute("REVOKE SELECT ON orders FROM PUBLIC")
    assert [outcome(member, "TABLE orders") for _ in range(4)] == [Unavailable] * 3 + [CircuitOpen]


def test_every_query_is_audited(ann):
    run_id = uuid.uuid4()
    run_query(scope_of(ann, "shop"), "SELECT total FROM orders", run_id=run_id)
    outcome(ann, "DROP TABLE orders \x00")
    outcome(ann, "SELECT 1 / 0")

    ok, refused, failed = AuditEntry.objects.filter(action="query").order_by("id")
    assert (ok.tenant, ok.actor, ok.run_id, ok.target) == (ann.tenant, "ann@acme.example", run_id, "shop")
    assert (ok.outcome, ok.detail["query"], ok.detail["rows"]) == ("ok", "SELECT total FROM orders", 1)
    assert ok.detail["ms"] > 0
    assert (refused.outcome, refused.detail["query"]) == ("refused", "DROP TABLE orders \ufffd")
    assert (failed.outcome, "division by zero" in failed.detail["error"]) == ("query_failed", True)


def test_a_models_mistakes_do_not_trip_the_breaker(ann, settings):
    settings.DESCANT_QUERY_SECONDS = 0.05
    slow = "SELECT count(*) FROM orders, generate_series(1, 100000) a, generate_series(1, 100000) b"
    for text in ["SELECT total / 0 FROM orders", "SELECT nope FROM orders", "DELETE FROM orders", slow] * 4:
        assert outcome(ann, text) in (Refused, QueryFailed)
    assert not Circuit.objects.exists()


def test_a_broken_table_pauses_only_itself(ann, shop):
    shop.execute("REVOKE SELECT ON orders FROM PUBLIC")
    assert [outcome(ann, "SELECT 1 FROM orders, items") for _ in range(4)] == [Unavailable] * 3 + [
        CircuitOpen
    ]
    assert outcome(ann, "TABLE items") == [[1]]


def test_a_probe_closes_the_circuit_only_if_it_works(ann, shop):
    trip(ann, shop)
    Circuit.objects.update(retry_at=timezone.now())
    assert [outcome(ann, "TABLE orders") for _ in range(2)] == [Unavailable, CircuitOpen]

    shop.execute("GRANT SELECT ON orders TO PUBLIC")
    assert outcome(ann, "TABLE orders") is CircuitOpen
    Circuit.objects.update(retry_at=timezone.now())
    assert outcome(ann, "TABLE orders") == [[1, 5]]
    assert not Circuit.objects.exists()


def test_of_many_workers_one_probes(ann, shop):
    trip(ann, shop)
    Circuit.objects.update(retry_at=timezone.now())

    def admitted(breaker):
        try:
            with breaker.around(["orders"]):
                raise Unavailable("Still broken.")
        except Unavailable as error:
            return not isinstance(error, CircuitOpen)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(admitted, [Breaker(Source.objects.get()) for _ in range(8)])) == 1

"""A kept plan must give what the plain statement gives."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

import psycopg
import pytest
from django.db import OperationalError, connection, transaction

from tests.support.databases import scratch_database
from tests.support.pgbouncer import pgbouncer
from workspace.db.backend.plans import MAX_PLANS, MAX_VALUES, REPLAN_AFTER_ROWS, Plans
from workspace.db.statements import execute


@pytest.fixture
def url(postgres_url):
    with scratch_database(postgres_url, "template1") as url:
        yield url


@pytest.fixture
def session(url):
    with Session(url) as session:
        yield session


class Session:
    def __init__(self, url):
        self.connection = psycopg.connect(url, autocommit=True, prepare_threshold=None)
        self.plans = Plans(self.connection)
        self.plans.review()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.connection.close()

    def ask(self, sql, values=()):
        return self.connection.execute(self.plans.filled(sql, values)).set_result(-1).fetchall()

    @property
    def kept(self):
        return self.connection.execute("SELECT count(*) FROM pg_prepared_statements").fetchone()[0]


def test_values_of_every_type_come_back_as_their_literals_do(session):
    values = [None, True, False, 0, 1, -(2**31), 2**40, 0.5, Decimal("1.10"), "", "O'Neil \\ {0} %s; $1 ü"]
    values += [uuid4(), datetime.now(UTC), timedelta(seconds=1.5), [1, 2], [uuid4()]]
    for number, value in enumerate([*values, float("inf"), b"\x00"]):
        plain, *kept = (session.ask(f"SELECT %s, '{{100%%}}' AS n{number}", [value]) for _ in range(3))
        assert plain == [(value, "{100%}")] and repr(kept) == repr([plain] * 2)
        assert session.kept == number + 1


def test_a_statement_is_kept_once_whatever_its_values(session):
    for number in (1, 70_000, -5):
        values = {"a": number, "b": "x", "unused": object()}
        assert session.ask("SELECT %(b)s; SELECT %(a)s + %(a)s, %(b)s;", values) == [(2 * number, "x")]
        assert session.ask("SELECT %s; SELECT %s, %s", ["a", "b", "c"]) == [("b", "c")]
    assert session.kept == 3


def test_statements_beyond_the_limits_run_without_being_kept(session):
    many = list(range(MAX_VALUES + 1))
    for _ in range(2):
        assert session.ask(f"SELECT ARRAY[{', '.join(['%s'] * len(many))}]", many) == [(many,)]
    session.ask("SELECT 'only once'")
    assert session.kept == 0
    for number in sorted([*range(MAX_PLANS + 5)] * 2):
        assert session.ask(f"SELECT {number}, %s", ["é'{}"]) == [(number, "é'{}")]
    assert session.kept == MAX_PLANS


def test_a_plan_outlives_the_transaction_that_made_it(session):
    session.ask("SELECT 6 / %s", [1])
    with pytest.raises(psycopg.DataError), session.connection.transaction():
        session.ask("SELECT 6 / %s", [0])
    assert session.ask("SELECT 6 / %s", [2]) == [(3,)]
    assert session.kept == 1


def test_a_table_that_has_grown_is_no_longer_scanned(session):
    def plan():
        statement = session.plans.filled("SELECT * FROM notes WHERE id = %s", [1])
        return session.connection.execute(b"EXPLAIN " + statement).fetchone()[0]

    run = session.connection.execute
    run("CREATE TABLE notes (id int PRIMARY KEY) WITH (autovacuum_enabled = false)")
    run("INSERT INTO notes VALUES (1), (2); ANALYZE notes")
    for _ in range(10):
        plan()
    run(f"INSERT INTO notes SELECT generate_series(3, {2 * REPLAN_AFTER_ROWS})")
    run("SELECT pg_stat_force_next_flush()")
    assert "Seq Scan" in plan()
    session.plans.review()
    assert "Index" in plan()


def test_nothing_is_kept_behind_a_pooler(url):
    with pgbouncer(url) as pooled, Session(pooled) as one, Session(pooled) as other:
        assert [each.ask("SELECT %s", ["a"]) for each in (one, other) * 3] == [[("a",)]] * 6
        assert one.kept == 0


@pytest.mark.django_db(transaction=True)
def test_a_migration_that_outdates_a_plan_is_a_passing_outage():
    def change(sql):
        with connection.cursor() as cursor:
            cursor.execute(sql)

    change("CREATE TABLE notes AS SELECT 1 AS id")
    try:
        with connection.cursor():  # Holds on to one connection of the pool.
            assert [execute("SELECT id FROM notes", []) for _ in range(2)] == [[(1,)]] * 2
            change("ALTER TABLE notes ALTER id TYPE bigint")
            with pytest.raises(OperationalError, match="migration"), transaction.atomic():
                execute("SELECT id FROM notes", [])
        connection.close()
        assert execute("SELECT id FROM notes", []) == [(1,)]
    finally:
        change("DROP TABLE notes")

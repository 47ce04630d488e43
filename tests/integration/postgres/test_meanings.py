"""What the data means: timestamps without a zone, `where`, keys inside JSON, money, and URLs as applications have them."""

import pytest

from datasources.stores.errors import QueryFailed, Refused, Unavailable
from datasources.stores.policy import PolicyError
from tests.support.toy_postgres import execute
from tests.support.toy_sql import ask

NEW_YORK = "America/New_York"
CALLS = """
CREATE TABLE calls (id int PRIMARY KEY, k int, at timestamp, secret text DEFAULT 'ZZH');
INSERT INTO calls SELECT n, 1, now() AT TIME ZONE 'UTC' - age::interval
FROM unnest('{5 h, 3 h, 10 min}'::text[]) WITH ORDINALITY AS ages(age, n);
"""
OWN = {"tenant": "k"}


def test_the_last_hour_is_the_last_hour_anywhere(url, open_store):
    execute(url, CALLS)
    store = open_store(url, tables={"calls": OWN}, timestamps="UTC")
    for zone in (NEW_YORK, "Australia/Sydney", "UTC"):
        assert ask(store, "SELECT id FROM calls WHERE at > now() - interval '1 hour'", zone=zone).rows == [
            [3]
        ]
    assert store.tables()[0].columns[2].type == "timestamp with time zone"


@pytest.mark.parametrize(
    ("declared", "seen"),
    [
        ("UTC", "2026-07-01T08:00:00-04:00"),
        ("CET", "2026-07-01T06:00:00-04:00"),
        ("local", "2026-07-01T12:00:00"),
    ],
)
def test_lists_and_ranges_of_timestamps_are_read_alike(url, open_store, declared, seen):
    noon = "timestamp '2026-07-01 12:00'"
    execute(
        url, f"CREATE TABLE t AS SELECT {noon} AS one, ARRAY[{noon}] AS many, tsrange({noon}, NULL) AS span"
    )
    store = open_store(url, owner="acme", timestamps=declared)
    assert ask(store, "SELECT one, many[1], lower(span) FROM t", zone=NEW_YORK).rows == [[seen] * 3]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT at FROM calls",
        "SELECT * FROM calls",
        "TABLE calls",
        "SELECT to_jsonb(c) FROM calls c",
        "SELECT count(*) FROM calls WHERE at > now()",
        "SELECT id FROM calls ORDER BY at",
        "SELECT count(*) FROM calls a JOIN calls b USING (at)",
        "SELECT count(*) FROM calls NATURAL JOIN (SELECT now() AS at) n",
        "SELECT x FROM calls AS c(i, j, x)",
        "SELECT (SELECT at FROM generate_series(1, 1)) FROM calls",
        "SELECT j.at FROM (calls JOIN (SELECT 1 AS n) o ON true) j",
    ],
)
def test_an_undeclared_timestamp_is_not_read_outside_utc(url, open_store, query):
    execute(url, CALLS)
    store = open_store(url, tables={"calls": OWN})
    with pytest.raises(Refused, match=r"calls\.at .*`timestamps: UTC`"):
        ask(store, query, zone="Europe/London")
    assert ask(store, query, zone="Etc/UTC").rows
    assert ask(store, "SELECT count(*), max(id) FROM calls", zone="Europe/London").rows == [[3, 3]]


def test_nor_is_it_read_by_a_where(url, open_store):
    execute(url, CALLS)
    rule = OWN | {"hidden": ["at"]}
    recent = {"calls": rule | {"where": "at > now() - interval '1 hour'"}}
    with pytest.raises(Refused, match="timestamps"):
        ask(open_store(url, tables=recent), "SELECT id FROM calls", zone=NEW_YORK)
    assert ask(
        open_store(url, tables=recent, timestamps="UTC"), "SELECT id FROM calls", zone=NEW_YORK
    ).rows == [[3]]
    tested = open_store(url, tables={"calls": rule | {"where": "calls.at IS NOT NULL -- why"}})
    assert ask(tested, "SELECT count(*) FROM calls", zone=NEW_YORK).rows == [[3]]


@pytest.mark.parametrize(
    "where",
    [
        "true) OR (true",
        "true; SELECT 1",
        "true UNION SELECT",
        "true LIMIT 1",
        "id IN (SELECT 1)",
        "max(id) > 1",
        {"a": 1},
    ],
)
def test_a_where_is_one_condition_on_the_row(open_store, where):
    with pytest.raises(PolicyError) as raised:
        open_store("postgresql://localhost/none", tables={"calls": {"any": [OWN | {"where": where}]}})
    assert raised.value.path == ("tables", "calls", "any", "0", "where")


def test_a_where_can_neither_widen_nor_quote_what_is_hidden(url, open_store):
    execute(url, CALLS + "INSERT INTO calls VALUES (4, 2)")

    def under(where):
        return open_store(url, tables={"calls": OWN | {"where": where, "hidden": ["secret"]}})

    assert ask(under("id = 1 OR id = 4"), "SELECT id FROM calls").rows == [[1]]
    with pytest.raises(QueryFailed) as raised:
        ask(under("secret::int > 0"), "SELECT id FROM calls")
    assert "ZZH" not in str(raised.value)
    for where in ("gone IS NULL", "pg_sleep(1) IS NULL"):
        with pytest.raises(Unavailable):
            ask(under(where), "SELECT id FROM calls")


def test_a_key_is_hidden_in_json_as_in_jsonb_and_from_an_owners_partitions(url, open_store):
    execute(url, """CREATE TABLE t (n int, j json, "a.b" text) PARTITION BY LIST (n);
        CREATE TABLE part PARTITION OF t DEFAULT;
        INSERT INTO t VALUES (1, '{"it''s": "ZZH", "b": 2}', 'ZZH'), (2, '{}', 'ZZH')""")  # fmt: skip
    store = open_store(url, owner="acme", tables={"t": {"hidden": ["j.it's", "a.b"], "where": "n = 1"}})
    for table in ("t", "part"):
        assert ask(store, f"TABLE {table}").rows == [[1, {"b": 2}]]
        assert ask(store, f"SELECT count(*) FROM {table} WHERE j::text LIKE '%ZZH%'").rows == [[0]]


def test_a_parents_number_may_be_stored_as_text(url, open_store):
    execute(url, CALLS + "CREATE TABLE notes AS SELECT unnest('{3, 9, x}'::varchar[]) AS about")
    store = open_store(
        url, tables={"calls": OWN, "notes": {"via": {"column": "about", "table": "calls", "key": "id"}}}
    )
    assert ask(store, "TABLE notes").rows == [["3"]]


def test_money_is_a_number_and_an_enum_has_its_labels(url, open_store):
    execute(url, """CREATE TYPE mood AS ENUM ('calm', 'cross');
        CREATE TABLE t AS SELECT 1234567.5::money AS up, ARRAY[(-0.05)::money] AS down, 'calm'::mood AS mood""")  # fmt: skip
    store = open_store(url, owner="acme")
    assert ask(store, "SELECT up, down FROM t").rows == [["1234567.50", ["-0.05"]]]
    assert store.tables()[0].columns[2].choices == ("calm", "cross")


@pytest.mark.parametrize(
    ("scheme", "options"),
    [
        ("postgresql", "?schema=public"),
        ("postgres", "?pgbouncer=true&connection_limit=1&sslmode=disable"),
        ("postgresql+psycopg", ""),
        ("jdbc:postgresql", "?currentSchema=public"),
    ],
)
def test_an_applications_own_url_works(url, open_store, scheme, options):
    store = open_store(f"{scheme}://{url.partition('://')[2]}{options}", owner="acme")
    assert ask(store, "SELECT 1").rows == [[1]]


def test_an_unknown_option_is_named_without_the_password(open_store):
    with pytest.raises(PolicyError, match="`sslmod`") as raised:
        open_store("postgresql://me:hunter2@localhost/app?sslmod=require", owner="acme")
    assert "hunter2" not in str(raised.value)

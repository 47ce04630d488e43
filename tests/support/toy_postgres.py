"""The toy database, and its oracle: a copy that holds only one tenant's rows, without the hidden columns."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.pq import ExecStatus

from datasources.stores.errors import StoreError
from datasources.stores.policy import Policy
from datasources.stores.postgres.decoding import decoder
from datasources.stores.postgres.source import PostgresStore
from datasources.stores.protocol import Rows
from tests.support.toy_sql import GUARDS, WHOLE, ask, toy_rules, unlike

_MORE_TABLES = """
CREATE INDEX ON leads (property_id);
CREATE INDEX ON leads (created_at);
CREATE INDEX ON units (property_id);
CREATE INDEX ON leases (unit_id);
CREATE TABLE "Channels" (id int PRIMARY KEY, tenant_id int, "channelCode" text, "客户名称" text, settings json);
INSERT INTO "Channels" VALUES (1, 1, 'web', '甲', '{"a": 1}'), (2, 2, 'ZZB', '乙', '{}'), (3, 1, 'app', '丙', '[]');
CREATE TABLE channels (id int, tenant_id text, version text, format text);
INSERT INTO channels VALUES (1, '1', 'v1', 'csv'), (2, '2', 'ZZB', 'ZZB'), (3, NULL, 'ZZN', 'ZZN');
CREATE SCHEMA sales;
CREATE TABLE sales.leads (id int PRIMARY KEY, tenant_id bigint, name text);
INSERT INTO sales.leads VALUES (1, 1, 'Sales lead'), (2, 2, 'ZZB sales lead'), (3, 1, 'Other sales lead');
CREATE TABLE campaigns (id int PRIMARY KEY, tenant_ids int[], name text);
INSERT INTO campaigns VALUES (1, '{1}', 'Spring'), (2, '{1,2}', 'Joint'), (3, '{2}', 'ZZB'), (4, '{}', 'ZZN');
CREATE TABLE assets (id int, tenant_id int, name text);
CREATE TABLE vehicles () INHERITS (assets);
INSERT INTO assets VALUES (1, 1, 'Desk'), (2, 2, 'ZZB desk');
INSERT INTO vehicles VALUES (3, 1, 'Van'), (4, 2, 'ZZB van');
CREATE VIEW unit_floors AS
  SELECT u.id, p.tenant_id, u.floor::int AS floor FROM units u JOIN properties p ON p.id = u.property_id;
ANALYZE;
"""
_MORE_RULES = {
    "Channels": {"tenant": "tenant_id"},
    "channels": {"tenant": "tenant_id"},
    "sales.leads": {"tenant": "tenant_id"},
    "campaigns": {"tenant_list": "tenant_ids"},
    "assets": {"tenant": "tenant_id"},
    "unit_floors": {"tenant": "tenant_id"},
}
_KEEP_ONLY = """
CALL toy_admin.keep_meanings({0});
CALL toy_admin.keep_only({0});
DELETE FROM "Channels" WHERE tenant_id <> {0};
DELETE FROM channels WHERE tenant_id IS DISTINCT FROM '{0}';
DELETE FROM sales.leads WHERE tenant_id <> {0};
DELETE FROM campaigns WHERE {0} <> ALL (tenant_ids);
ALTER TABLE campaigns DROP COLUMN tenant_ids;
DELETE FROM assets WHERE tenant_id <> {0};
ANALYZE;
"""


def toy_policy() -> Policy:
    return Policy.model_validate(
        {"tables": toy_rules(_MORE_RULES), "timestamps": "UTC", "session": {"app.tenant": "{tenant}"}}
    )


def toy_cases() -> list[dict[str, str]]:
    cases = map(json.loads, (GUARDS / "cases.jsonl").read_text().splitlines())
    return [case for case in cases if case["store"] == "postgres"]


def execute(url: str, sql: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(sql)


def load_toy(url: str, only_tenant: int | None = None) -> None:
    execute(url, (GUARDS / "postgres.sql").read_text() + (GUARDS / "meanings.sql").read_text() + _MORE_TABLES)
    if only_tenant:
        execute(url, _KEEP_ONLY.format(only_tenant))


@dataclass(frozen=True)
class Oracle:
    """Runs queries exactly as written."""

    connection: psycopg.Connection[Any]
    arrays: dict[int, tuple[int, str]]
    zone: str

    def answer(self, query: str) -> Rows | str:
        """The rows, or the error's message."""
        result = self.connection.pgconn.exec_(query.encode())
        if result.status != ExecStatus.TUPLES_OK:
            return str(psycopg.errors.error_from_result(result).diag.message_primary)
        columns = range(result.nfields)
        decoders = [decoder(result.ftype(column), self.arrays) for column in columns]
        cells = [[result.get_value(row, column) for column in columns] for row in range(result.ntuples)]
        return Rows(
            [(result.fname(column) or b"").decode() for column in columns],
            [
                [None if row[n] is None else decoders[n]((row[n] or b"").decode()) for n in columns]
                for row in cells
            ],
        )


@contextmanager
def oracle_at(url: str, zone: str = "UTC") -> Iterator[Oracle]:
    with psycopg.connect(url, autocommit=True, options=f"-c TimeZone={zone} -c jit=off") as connection:
        arrays = connection.execute("SELECT typarray, oid, typdelim FROM pg_type WHERE typarray <> 0")
        yield Oracle(connection, {array: (element, delimiter) for array, element, delimiter in arrays}, zone)


def difference(
    store: PostgresStore, oracle: Oracle, query: str, key: Any, ordered: bool = False
) -> str | None:
    """How the guarded answer differs from the oracle's, errors included."""
    expected = oracle.answer(query)
    try:
        actual = ask(store, query, key, WHOLE, oracle.zone)
    except StoreError as error:
        same = isinstance(expected, str) and str(error).startswith(expected)
        return None if same else f"got {error!r}, expected {str(expected)[:300]}"
    if isinstance(expected, str):
        return f"got rows, expected the error {expected}"
    return unlike(actual, expected, ordered)

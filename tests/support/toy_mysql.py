"""The toy database in MySQL, and its oracle: a copy that holds only one tenant's rows, on that tenant's clock."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import pymysql
from pymysql.constants import FIELD_TYPE as TYPE

from datasources.stores.errors import QueryFailed, Refused, StoreError
from datasources.stores.policy import Policy
from datasources.stores.protocol import Rows, Store
from datasources.stores.values import to_json
from tests.support.mysql_servers import connect, database_of, is_mariadb, run
from tests.support.random_queries.mysql import Generator
from tests.support.toy_sql import GUARDS, WHOLE, ZONES, ask, toy_rules, unlike

_MORE_RULES = {
    "channels": {"tenant": "tenant_id"},
    "campaigns": {"tenant_list": "tenant_ids"},
    "stock": {"tenant": "tenant_id"},
    "unit_floors": {"tenant": "tenant_id"},
    "notices": {"shared": True, "where": "at IS NOT NULL AND id <> 3"},
}
#: The columns that hold moments, and the zone that each is written in.
MOMENTS = {
    "leads": {"created_at": "UTC", "replied_at": "UTC"},
    "events": {"at": "UTC"},
    "visits": {"at": "UTC", "booked_at": "America/New_York"},
    "remarks": {"at": "UTC"},
    "notices": {"at": "UTC"},
}
#: Division by zero, an alias that is a column's name too, and deprecated syntax.
_HARMLESS_WARNINGS = {1365, 1052, 1287, 1681, 3720}
#: Around the servers' own faults. MySQL 8.0 can lose a join's condition when it materializes a subquery, and
#: MariaDB 10.11 can crash when it rewrites one.
_PLANS = {False: "materialization=off", True: "materialization=off,semijoin=off"}


def toy_policy() -> Policy:
    return Policy.model_validate({"tables": toy_rules(_MORE_RULES), "timestamps": "UTC"})


def load_toy(url: str, only_tenant: int | None = None) -> None:
    run(url, (GUARDS / "mysql.sql").read_text())
    if only_tenant:
        run(url, f"SET @t = {only_tenant};\n{(GUARDS / 'mysql_alone.sql').read_text()}")
        set_clocks(url, ZONES[only_tenant])


def set_clocks(url: str, zone: str) -> None:
    """Turns each moment into the zone's wall clock, since the server has no zone tables to do so."""
    with connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("SET foreign_key_checks = 0")
        for table, columns in MOMENTS.items():
            cursor.execute(f"ALTER TABLE {table} {', '.join(f'MODIFY {each} datetime' for each in columns)}")
            for column, written_in in columns.items():
                cursor.execute(f"SELECT id, {column} FROM {table} WHERE {column} IS NOT NULL")
                for id, at in cursor.fetchall():
                    wall = at.replace(tzinfo=ZoneInfo(written_in)).astimezone(ZoneInfo(zone))
                    cursor.execute(f"UPDATE {table} SET {column} = '{wall:%F %T}' WHERE id = {id}")


@dataclass(frozen=True)
class Answer:
    rows: Rows
    #: For each column, the protocol's code for its type.
    types: list[int]


_DECODERS: dict[int, Callable[[Any], Any]] = {
    **dict.fromkeys((TYPE.TINY, TYPE.SHORT, TYPE.INT24, TYPE.LONG, TYPE.LONGLONG, TYPE.YEAR), int),
    **dict.fromkeys((TYPE.FLOAT, TYPE.DOUBLE), float),
    **dict.fromkeys((TYPE.DECIMAL, TYPE.NEWDECIMAL), Decimal),
    **dict.fromkeys((TYPE.DATETIME, TYPE.TIMESTAMP), datetime.fromisoformat),
    TYPE.BIT: int.from_bytes,
    TYPE.JSON: json.loads,
}


@dataclass(frozen=True)
class Oracle:
    """Runs queries as written, but for the name of the database."""

    connection: Any
    zone: str
    #: The names of the database that the store reads, and of this copy.
    shared: str
    own: str

    @property
    def is_mariadb(self) -> bool:
        return "MariaDB" in self.connection.get_server_info()

    def answer(self, query: str) -> Answer | str:
        """The rows, or the message of the error or of the first warning."""
        with self.connection.cursor() as cursor:
            try:
                cursor.execute(query.replace(self.shared, self.own))
            except pymysql.MySQLError as error:
                assert self.connection.open, f"The server went away on {query}"
                return str(error)
            rows, columns = cursor.fetchall(), cursor.description
            for level, code, message in self.connection.show_warnings() if cursor.warning_count else ():
                if level != "Note" and int(code) not in _HARMLESS_WARNINGS:
                    return f"{level} {code}: {message}"
        names = [column[0].replace(self.own, self.shared) for column in columns]
        return Answer(Rows(names, to_json(rows)), [column[1] for column in columns])


@contextmanager
def oracle_at(url: str, shared_url: str, zone: str = "UTC") -> Iterator[Oracle]:
    offset = datetime.now(ZoneInfo(zone)).isoformat()[-6:]
    settings = (
        f"SET sql_mode = 'NO_UNSIGNED_SUBTRACTION', time_zone = '{offset}', group_concat_max_len = 1048576"
    )
    settings += f", optimizer_switch = '{_PLANS[is_mariadb(url)]}'"
    with connect(url, conv=_DECODERS, init_command=settings) as connection:
        yield Oracle(connection, zone, database_of(shared_url), database_of(url))


def difference(store: Store, oracle: Oracle, query: str, key: Any, ordered: bool = False) -> str | None:
    """How the guarded answer differs from the oracle's. Where that is an error or a warning, it must fail."""
    return difference_from(oracle.answer(query), store, oracle, query, key, ordered)


def difference_from(
    expected: Answer | str, store: Store, oracle: Oracle, query: str, key: Any, ordered: bool = False
) -> str | None:
    try:
        actual = ask(store, query, key, WHOLE, oracle.zone)
    except StoreError as error:
        quoted = set(re.findall("ZZ[BNH]", str(error))) - set(re.findall("ZZ[BNH]", f"{query} {expected}"))
        same = isinstance(expected, str) and isinstance(error, QueryFailed | Refused) and not quoted
        return None if same else f"got {error!r}, expected {str(expected)[:300]}"
    if isinstance(expected, str):
        return f"got rows, expected the error {expected}"
    if len(actual.columns) != len(expected.types):
        return unlike(actual, expected.rows, ordered)
    rows = [
        [_as_the_server_has(cell, type, oracle) for cell, type in zip(row, expected.types, strict=True)]
        for row in actual.rows
    ]
    return unlike(Rows(actual.columns, rows), _with_json_read(expected, actual, oracle), ordered)


def _as_the_server_has(cell: Any, type: int, oracle: Oracle) -> Any:
    """A moment loses its offset, if that is the right one for the tenant's zone."""
    if type in (TYPE.DATETIME, TYPE.TIMESTAMP) and isinstance(cell, str):
        moment = datetime.fromisoformat(cell)
        if moment.tzinfo and moment.astimezone(ZoneInfo(oracle.zone)).utcoffset() == moment.utcoffset():
            return moment.replace(tzinfo=None).isoformat()
    return cell


def _with_json_read(expected: Answer, actual: Rows, oracle: Oracle) -> Rows:
    """MariaDB sends JSON as text, so a column is read as JSON where the store gave something other than that text."""
    rows = [list(row) for row in expected.rows.rows]
    for position, type in enumerate(expected.types if oracle.is_mariadb else ()):
        texts, given = ([row[position] for row in each] for each in (rows, actual.rows))
        if type in _DECODERS or all(cell in texts for cell in given):
            continue
        try:
            values = [text and to_json(json.loads(text)) for text in texts]
        except ValueError:
            continue
        for row, value in zip(rows, values, strict=True):
            row[position] = value
    return Rows(expected.rows.columns, rows)


def generated_differences(
    store: Store,
    oracle: Oracle,
    tenant: int,
    seed: int,
    queries: int,
    counts: Counter[str],
    referee: Oracle | None = None,
) -> Iterator[str]:
    """`referee` has the same copy on the other kind of server. It decides where the oracle's own server may be wrong."""
    generator = Generator(seed, tenant, database=oracle.shared, mariadb=oracle.is_mariadb)
    for query in (generator.query() for _ in range(queries)):
        expected = oracle.answer(query)
        counts["failed" if isinstance(expected, str) else "with rows" if expected.rows.rows else "empty"] += 1
        if found := difference_from(expected, store, oracle, query, tenant, ordered=generator.is_ordered):
            second = referee and referee.answer(query)
            if (
                referee
                and isinstance(second, Answer)
                and not difference_from(second, store, referee, query, tenant, generator.is_ordered)
            ):
                counts["overruled"] += 1
                print(
                    f"The other server agrees with the store, and not with this one's copy: {query}\n  {found}"
                )
            else:
                yield f"{query}\n  {found}"

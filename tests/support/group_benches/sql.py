"""The benches of PostgreSQL and MySQL."""

import hashlib
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import psycopg

from datasources.stores.kinds import store_class, survey_class
from datasources.stores.policy import Policy
from datasources.stores.postgres.source import PostgresStore
from datasources.stores.postgres.survey import PostgresSurvey
from datasources.stores.protocol import Store
from tests.support import toy_mysql, toy_postgres
from tests.support.group_benches.members import STRAYING, AsMember, Trials, links_in, rule_of, ties_of
from tests.support.mysql_servers import database_of, run
from tests.support.random_queries import mysql, postgres, sql
from tests.support.toy_groups import Comparison, Member, Row, ToyTable

_SQL_LINKS = """
properties.tenant_id tenants.id
properties.country_code countries.code
leads.tenant_id tenants.id
leads.property_id properties.id
units.property_id properties.id
leases.unit_id units.id
events.lead_id leads.id
visits.lead_id leads.id
steps.kind_id kinds.id
people.last_tenant_id tenants.id
campaigns.tenant_ids tenants.id
meters.property_id properties.id
"""
_SQL_READS = {
    "open_leads": {"leads": ["id", "tenant_id", "property_id", "name", "status"]},
    "unit_floors": {"units": ["id", "floor", "property_id"], "properties": ["id", "tenant_id"]},
    "assets": {"vehicles": ["id", "tenant_id", "name"]},
    "vehicles": {"assets": ["id", "tenant_id", "name"]},
}
_POSTGRES_TABLES = [*sql.TABLES, "seats", "assets", "unit_floors"]
_INNER_KEYS = {"leads": ["meta.score", "meta.utm.campaign"]}
_HIDDEN = {"leads": "national_id", "properties": "door_code"}
_COMPARABLE = ("integer", "bigint", "text", "text[]", "lead_status", "int", "varchar", "enum")
_POSTGRES_COLUMNS = """
    SELECT attname::text, format_type(atttypid, NULL) FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""


_Tables = dict[str, dict[str, list[str]]]


def _tables_among(
    sources: list[sql.Source], tables: _Tables, member: Member | None
) -> Iterator[tuple[sql.Source, str, Member]]:
    if member:
        for source in sources:
            yield from ((source, name, member) for name in member.rules if tables.get(name) is source.columns)


class _SqlBench(ABC):
    needed: tuple[str, ...] = ()
    toy: dict[str, ToyTable]
    policy: Policy
    _tables = sql.TABLES

    @abstractmethod
    def _generator(self, seed: int, tables: _Tables, member: Member | None) -> sql.SqlGenerator: ...

    def _toy_table(
        self, name: str, names: list[str], rows: list[Row], columns: dict[str, str], hidden: dict[str, Any]
    ) -> ToyTable:
        """`columns` gives each one's type. `hidden` gives the value of the table's hidden column by row."""
        comparable = [column for column, type in columns.items() if type in _COMPARABLE]
        if name in _HIDDEN:
            rows = [row | {_HIDDEN[name]: hidden[row["identity"]]} for row in rows]
            comparable.append(_HIDDEN[name])
        return ToyTable(
            rule_of(self.policy, name),
            rows,
            list(columns),
            comparable,
            _INNER_KEYS.get(name, []),
            self._points_at(name, columns, names),
            {other: read for other, read in _SQL_READS.get(name, {}).items() if other in names},
        )

    def _points_at(self, name: str, columns: dict[str, str], names: list[str]) -> dict[str, tuple[str, str]]:
        by_name = {"tenant_id": ("tenants", "id")} if "tenant_id" in columns and name != "open_leads" else {}
        links = by_name | links_in(_SQL_LINKS, name)
        return {
            column: target for column, target in links.items() if target[0] in names and column in columns
        }

    def written(self, where: Comparison) -> str:
        column, symbol, value = where
        if isinstance(value, str):
            return f"{column} = '{value.replace(chr(39), chr(39) * 2)}'"
        # Arithmetic may fail, so the guard writes it in another way.
        return f"{column} * 2 {symbol} {value * 2}" if value % 2 else f"{column} {symbol} {value}"

    def _queries(self, member: Member, seed: int) -> Iterator[str]:
        yield from (f"SELECT * FROM {name}" for name in member.rules)
        tables = {}
        for name in (name for name in self._tables if name in member.rules):
            shown, kinds = member.columns(name), self._tables[name].items()
            kept = {
                kind: own for kind, columns in kinds if (own := [each for each in columns if each in shown])
            }
            tables |= {name: kept} if kept else {}
        everything = {name: kinds for name, kinds in self._tables.items() if name in self.toy}
        within = self._generator(seed, tables or everything, member)
        straying = self._generator(seed, everything, None)
        chance = random.Random(seed)
        while True:
            yield (within if tables and chance.random() > STRAYING else straying).query()


@dataclass
class _TrappedPostgres(postgres.Generator):
    """Its traps fail on rows that are the tenant's and not the member's too. Without a member, it has none."""

    member: Member | None = None

    def _traps(self, sources: list[sql.Source]) -> list[str]:
        traps = []
        for source, name, member in _tables_among(sources, self.tables, self.member):
            for column in source.columns.get("int", ()):
                outside = member.outside(name, column)[:1]
                traps += [f"(2 / ({source.alias}.{column} - {number}))" for number in outside]
            for column in source.columns.get("mark", ()):
                if all(row[column].isdigit() for row in member.rows(name)):
                    traps.append(f"{source.alias}.{column}::int")
        return traps


class PostgresBench(_SqlBench):
    def __init__(self, url: str, oracle: toy_postgres.Oracle, tenant: int | None) -> None:
        """`oracle` is on a new copy for that tenant, which this takes apart. Without a tenant, there is an `owner`."""
        self.key, self._oracle, copy = tenant, oracle, oracle.connection
        policy, names = toy_postgres.toy_policy(), _POSTGRES_TABLES
        if tenant:
            policy = policy.model_copy(update={"tables": {name: policy.tables[name] for name in names}})
        else:
            # Row security holds on `ledger`, and `unit_floors` fails on some rows of any tenant but the first.
            names = [
                *(name for name in names if name not in ("ledger", "unit_floors")),
                "vehicles",
                "tenants",
            ]
            rules = {"leads": {"hidden": ["national_id"], "where": "id <> 3"}}
            policy = Policy.model_validate({"owner": "acme", "timestamps": "local", "tables": rules})
            copy.execute("DELETE FROM leads WHERE id = 3; ALTER TABLE leads DROP national_id")
        if tenant == 2:
            names = [name for name in names if name != "unit_floors"]
        self.policy = policy
        self.store: Store = PostgresStore(url, policy)
        self.ties = ties_of(PostgresSurvey(url, policy, [1, 2]), policy)
        copy.execute("CREATE SCHEMA whole")
        with psycopg.connect(url, autocommit=True) as shared:
            self.toy = {name: self._table(name, names, shared) for name in names}
        keys = "SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'p'"
        self._keys = dict(copy.execute(keys).fetchall())
        copy.execute(f"DROP VIEW open_leads, unit_floors, ledger, lead_totals; {self._dropping()} CASCADE")

    def _table(self, name: str, names: list[str], shared: psycopg.Connection[Any]) -> ToyTable:
        copy = self._oracle.connection
        identity = {"countries": "code", "seats": "tenant_id || '/' || person_id"}.get(name, "id::text")
        columns = dict(copy.execute(_POSTGRES_COLUMNS, [name]).fetchall())
        copy.execute(f"CREATE TABLE whole.{name} AS SELECT {identity} AS identity, * FROM {name}")
        rows = [row for [row] in copy.execute(f"SELECT to_jsonb(t) FROM whole.{name} t")]
        hidden = shared.execute(f"SELECT id::text, {_HIDDEN[name]} FROM {name}") if name in _HIDDEN else ()
        return self._toy_table(name, names, rows, columns, dict(hidden))

    def _generator(self, seed: int, tables: _Tables, member: Member | None) -> sql.SqlGenerator:
        return _TrappedPostgres(seed, 1, tables, member=member)

    def _dropping(self) -> str:
        return f"DROP TABLE IF EXISTS {', '.join({*self.toy, *_POSTGRES_TABLES, 'tenants'})}"

    def trials(self, member: Member, store: Store, seed: int) -> Trials:
        self._oracle.connection.execute("; ".join(self._copying(member)))
        asking: Any = AsMember(store, member)
        for query in self._queries(member, seed):
            difference = toy_postgres.difference(asking, self._oracle, query, self.key)
            # The guard words this refusal itself, and may meet another missing name first.
            is_unknown = difference and re.search("expected .* does not exist", difference)
            yield asking.verdict(query, difference, "no table|does not exist" if is_unknown else "")

    def _copying(self, member: Member) -> Iterator[str]:
        yield self._dropping()
        for name in member.rules:
            selected = {column: column for column in member.columns(name)}
            for column, *keys in (path.split(".") for path in member.hidden_keys(name)):
                selected[column] += f" #- '{{{','.join(keys)}}}'"
            columns = ", ".join(f"{value} AS {column}" for column, value in selected.items())
            kept = ",".join(row["identity"] for row in member.rows(name))
            yield f"CREATE UNLOGGED TABLE {name} AS SELECT {columns} FROM whole.{name} WHERE identity = ANY('{{{kept}}}')"
            if "(id)" in self._keys.get(name, "") and "id" in selected:
                yield f"ALTER TABLE {name} ADD PRIMARY KEY (id)"


@dataclass
class _TrappedMysql(mysql.Generator):
    """As `_TrappedPostgres`, but on text alone: the optimizer puts equal numbers in each other's place."""

    member: Member | None = None

    def _traps(self, sources: list[sql.Source]) -> list[str]:
        return [
            self._trap(f"md5({source.alias}.{column}) = '{hashlib.md5(text.encode()).hexdigest()}'")
            for source, name, member in _tables_among(sources, self.tables, self.member)
            for column in (*source.columns.get("text", ()), *source.columns.get("mark", ()))
            for text in member.outside(name, column)[:1]
        ]


class MysqlBench(_SqlBench):
    needed: tuple[str, ...] = ("id", "code", "person_id")  # A table can't be without columns.
    _tables = {name: kinds for name, kinds in mysql.TABLES.items() if name != "channels"}

    def __init__(self, url: str, copy: str, oracle: toy_mysql.Oracle, tenant: int) -> None:
        """`oracle` is on an empty database, and `copy` holds that tenant alone."""
        self.key, self._copy, self._oracle = tenant, copy, oracle
        policy, names = toy_mysql.toy_policy(), [*self._tables, "seats"]
        self.policy = policy.model_copy(update={"tables": {name: policy.tables[name] for name in names}})
        self.store: Store = store_class("mysql")(url, self.policy)
        self.ties = ties_of(survey_class("mysql")(url, self.policy, [1, 2]), self.policy)
        self.toy = {name: self._table(name, names, url) for name in names}

    def _table(self, name: str, names: list[str], url: str) -> ToyTable:
        described = run(self._copy, f"SHOW COLUMNS FROM {name}")
        columns = {column: re.split(r"\W", type)[0] for column, type, *_ in described}
        cells = run(self._copy, f"SELECT {_mysql_identity(name)}, t.* FROM {name} t")
        rows = [dict(zip(["identity", *columns], row, strict=True)) for row in cells]
        hidden = run(url, f"SELECT concat(id), {_HIDDEN[name]} FROM {name}") if name in _HIDDEN else ()
        return self._toy_table(name, names, rows, columns, dict(hidden))

    def _generator(self, seed: int, tables: _Tables, member: Member | None) -> sql.SqlGenerator:
        database, mariadb = self._oracle.shared, self._oracle.is_mariadb
        # MySQL overlooks an unknown name in a CTE that nothing reads, and the guard doesn't.
        return _TrappedMysql(
            seed, 1, tables, database=database, mariadb=mariadb, has_ctes=bool(member), member=member
        )

    def trials(self, member: Member, store: Store, seed: int) -> Trials:
        with self._oracle.connection.cursor() as cursor:
            for statement in self._copying(member):
                cursor.execute(statement)
        asking: Any = AsMember(store, member)
        for query in self._queries(member, seed):
            yield asking.verdict(query, toy_mysql.difference(asking, self._oracle, query, self.key))

    def _copying(self, member: Member) -> Iterator[str]:
        yield f"DROP TABLE IF EXISTS {', '.join(self.toy)}"
        for name in member.rules:
            selected = {column: column for column in member.columns(name)}
            for column, _, key in (path.partition(".") for path in member.hidden_keys(name)):
                selected[column] = f"json_remove({selected[column]}, '$.{key}')"
            columns = ", ".join(f"{value} AS {column}" for column, value in selected.items())
            kept = ",".join(row["identity"] for row in member.rows(name))
            yield (
                f"CREATE TABLE {name} AS SELECT {columns} FROM {database_of(self._copy)}.{name} "
                f"WHERE find_in_set({_mysql_identity(name)}, '{kept}')"
            )


def _mysql_identity(name: str) -> str:
    return {"countries": "code", "seats": "concat(tenant_id, '/', person_id)"}.get(name, "concat(id)")

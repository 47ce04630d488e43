"""Carries a PostgreSQL database's tables, and queries on them, over to MySQL."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import psycopg
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from tests.support.mysql_servers import connect

#: As Rails would choose them.
_TYPES = {
    "uuid": "char(36)",
    "character varying": "varchar(255)",
    "citext": "varchar(255)",
    "inet": "varchar(45)",
    "boolean": "tinyint(1)",
    "numeric": "decimal(20,6)",
    "real": "float",
    "jsonb": "json",
    "timestamp without time zone": "datetime(6)",
    "timestamp with time zone": "timestamp(6)",
    "time without time zone": "time",
}
_TABLES = """
SELECT c.oid, c.oid::regclass::text, relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'm') AND NOT relispartition AND nspname !~ '^pg_|^information_schema$' ORDER BY c.oid
"""
_COLUMNS = """
SELECT attname::text, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute
WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_NAMES = "ARRAY(SELECT attname::text FROM unnest({1}) k, pg_attribute WHERE attrelid = {0} AND attnum = k)"
_INDEXES = f"""
SELECT CASE WHEN indisprimary THEN 'PRIMARY KEY' WHEN indisunique THEN 'UNIQUE' ELSE 'KEY' END,
    {_NAMES.format("indrelid", "indkey::int2[]")}
FROM pg_index WHERE indrelid = %s
"""
_FOREIGN_KEYS = f"""
SELECT {_NAMES.format("conrelid", "conkey")}, relname::text, {_NAMES.format("confrelid", "confkey")}
FROM pg_constraint JOIN pg_class c ON c.oid = confrelid WHERE contype = 'f' AND conrelid = %s
"""


class Part(NamedTuple):
    """Of a table `t`."""

    where: str = "true"
    shows: Callable[[str], bool] = lambda column: True


def copy_tables(
    postgres_url: str,
    mysql_url: str,
    parts: dict[str, Part] | None = None,
    zone: str | None = None,
    with_foreign_keys: bool = False,
) -> list[str]:
    """Copies all tables, or only these parts, and gives their names. With `zone`, UTC becomes its wall clock."""
    copied = []
    with (
        psycopg.connect(postgres_url, options="-c TimeZone=UTC -c jit=off") as source,
        connect(mysql_url, init_command="SET foreign_key_checks = 0, time_zone = '+00:00'") as target,
        target.cursor() as cursor,
    ):
        for oid, qualified, name in source.execute(_TABLES).fetchall():
            if parts is not None and name not in parts:
                continue
            part = parts[name] if parts else Part()
            columns = [each for each in source.execute(_COLUMNS, [oid]) if part.shows(each[0])]
            types = {column: _type(type, zone) for column, type, _ in columns}
            keys = list(_keys(source, oid, types, with_foreign_keys))
            types |= {  # TEXT can't be a key.
                column: "varchar(255)"
                for column in types
                if types[column] == "text" and f"`{column}`" in str(keys)
            }
            declared = [f"`{each}` {types[each]} {'NOT ' * required}NULL" for each, _, required in columns]
            cursor.execute(f"CREATE TABLE `{name}` ({', '.join(declared + keys)})")
            selected = ", ".join(_as_text(column, type, zone) for column, type, _ in columns)
            rows = source.execute(f"SELECT {selected} FROM {qualified} t WHERE {part.where}")
            while some := rows.fetchmany(20_000):
                cursor.executemany(f"INSERT INTO `{name}` VALUES ({', '.join(['%s'] * len(columns))})", some)
            cursor.execute(f"ANALYZE TABLE `{name}`")
            copied.append(name)
    return copied


def _type(type: str, zone: str | None) -> str:
    if type.endswith("[]"):
        return "json"
    return "datetime(6)" if zone and type.startswith("timestamp") else _TYPES.get(type, type)


def _as_text(column: str, type: str, zone: str | None) -> str:
    value = f't."{column}"'
    if type.startswith("timestamp"):
        value = f"({value}::timestamptz AT TIME ZONE '{zone or 'UTC'}')"
    elif type.endswith("[]"):
        value = f"to_jsonb({value})"
    elif type == "boolean":
        value += "::int"
    return f"{value}::text"


def _keys(source: Any, oid: int, types: dict[str, str], with_foreign_keys: bool) -> Iterator[str]:
    def listed(names: list[str]) -> str:
        return f"({', '.join(f'`{name}`' for name in names)})"

    for kind, names in source.execute(_INDEXES, [oid]).fetchall():
        if names and types.keys() >= set(names):
            yield f"{kind} {listed(names)}"
    for names, table, keys in source.execute(_FOREIGN_KEYS, [oid]).fetchall() if with_foreign_keys else ():
        yield f"FOREIGN KEY {listed(names)} REFERENCES `{table}` {listed(keys)}"


def translated(query: str) -> str:
    """As sqlglot writes it for MySQL, with names folded as PostgreSQL folds them, and without schemas."""
    tree = normalize_identifiers(sqlglot.parse_one(query, "postgres"), "postgres")
    for named in tree.find_all(exp.Table, exp.Column):
        named.set("db", None)
    return tree.sql("mysql", unsupported_level=sqlglot.ErrorLevel.IGNORE)

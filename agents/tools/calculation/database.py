"""Runs one SELECT over stored results, in a DuckDB that lives for that statement and reaches nothing else."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

import duckdb

from agents.harness.results import Found, Result, Results
from agents.tools.calculation.columns import typed
from agents.tools.calculation.lineage import nodes, provenance
from agents.tools.calculation.lookup import distinct, result_of
from datasources.stores.errors import QueryFailed
from datasources.stores.protocol import Limits
from datasources.stores.values import take, to_json
from workspace.common.durations import as_iso
from workspace.common.errors import Problem
from workspace.common.text import shorten, storable
from workspace.runtime.stop import Stop

SECONDS = 10.0
MAX_INPUTS = 20
#: Of all the inputs together.
MAX_CELLS = 2_000_000
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "memory_limit": "256MB",
    "temp_directory": "",
    "threads": 1,
}
_TABLE_FUNCTIONS = ("unnest", "range", "generate_series", "json_each", "json_tree")
#: These tell of the host, or build a value of any size outside the memory limit.
_REFUSED = re.compile(
    r"current_setting|getenv|getvariable|write_log|sleep_ms|json_serialize_\w+|repeat|[lr]pad|bar|bitstring|\w+_resize"
)
#: DuckDB can average intervals, but not add them up.
_SUM_OF_INTERVALS = """
    CREATE MACRO sum(x INTERVAL) AS to_microseconds(system.main.sum(epoch_us(x))::BIGINT), (x) AS system.main.sum(x)
"""
_ONE_SELECT = "Give one SELECT over stored results, such as SELECT * FROM r1 JOIN r2 USING (id)."


def select(
    sql: str, results: Results, stop: Stop, zone: str, max_rows: int, max_bytes: int = Limits.bytes
) -> Found:
    sql, inputs = storable(sql), {}
    with duckdb.connect(":memory:", config=_SETTINGS) as database:
        database.execute("SET TimeZone = ?", [zone])
        database.execute("SET enable_external_access = false; SET lock_configuration = true")
        try:
            with _bounded(database, stop):
                tree = _parse(database, sql)
            # Outside the time limit, since a cut input is queried again, under its store's own.
            inputs = _inputs(tree, results)
            with _bounded(database, stop):
                for result in inputs.values():
                    stop.check()
                    _load(database, result)
                cursor = _execute(database, sql)
                columns = [column[0] for column in cursor.description]
                nested = [str(column[1]) == "JSON" for column in cursor.description]
                records = (_record(row, nested) for row in iter(cursor.fetchone, None))
                rows, truncated = take(records, Limits(rows=max_rows, bytes=max_bytes))
        except (duckdb.Error, QueryFailed, OverflowError, RecursionError) as error:
            stop.check()
            raise Problem(_advice(error, inputs)) from error
    known = provenance(tree, columns, inputs, _aggregates())
    names = _without_query_text(columns, sql, inputs)
    return Found(source="combine", query=sql, columns=names, rows=rows, truncated=truncated, provenance=known)


def _without_query_text(columns: list[str], sql: str, inputs: dict[str, Result]) -> list[str]:
    """DuckDB names an expression by its text, which would reach readers who may not see the query."""
    given = {name for each in inputs.values() for name in distinct(each.columns)}

    def named(column: str) -> str:
        if column in given or _quoted(column) in sql or f"'{column}'" in sql or re.fullmatch(r"\w+", column):
            return column
        function = re.match(r"(\w+)\(", column)
        return function[1] if function else "value"

    return list(map(named, columns))


@contextmanager
def _bounded(database: duckdb.DuckDBPyConnection, stop: Stop) -> Iterator[None]:
    done, due = threading.Event(), threading.Event()

    def watch() -> None:
        due.wait(min(SECONDS, stop.remaining))
        # An interrupt that lands between two statements is lost, so it is repeated.
        while not done.is_set():
            database.interrupt()
            done.wait(0.02)

    watcher = threading.Thread(target=watch, daemon=True, name="descant-combine")
    watcher.start()
    try:
        with stop.interrupting(due.set):
            yield
    finally:
        done.set()
        due.set()
        watcher.join()


def _parse(database: duckdb.DuckDBPyConnection, sql: str) -> dict[str, Any]:
    parsed = json.loads(database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])
    if parsed["error"] and parsed.get("error_type") == "parser":
        raise Problem(f"{shorten(parsed['error_message'], 300)}. {_ONE_SELECT}")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise Problem(_ONE_SELECT)
    tree: dict[str, Any] = parsed["statements"][0]["node"]
    if not tree["type"].startswith(("SELECT", "SET_OPERATION", "RECURSIVE_CTE", "CTE")):
        raise Problem(_ONE_SELECT)
    return tree


def _inputs(tree: dict[str, Any], results: Results) -> dict[str, Result]:
    ctes = {
        item["key"].lower() for node in nodes(tree) if "cte_map" in node for item in node["cte_map"]["map"]
    }
    in_from = {id(node["function"]) for node in nodes(tree) if node.get("type") == "TABLE_FUNCTION"}
    inputs: dict[str, Result] = {}
    for node in nodes(tree):
        kind = node.get("type")
        if kind in ("SHOW_REF", "PIVOT"):
            raise Problem(f"DESCRIBE, SUMMARIZE and PIVOT are not available. {_ONE_SELECT}")
        if kind == "TABLE_FUNCTION" and node["function"]["function_name"].lower() not in _TABLE_FUNCTIONS:
            raise Problem(
                f"Only stored results can be read, and these functions: {', '.join(_TABLE_FUNCTIONS)}."
            )
        if kind == "FUNCTION" and _REFUSED.fullmatch(node["function_name"].lower()):
            raise Problem(f"`{node['function_name']}` is not available.")
        if node.get("function_name") in ("range", "generate_series") and id(node) not in in_from:
            raise Problem(f"Use `{node['function_name']}` in FROM, where it need not fit in memory.")
        if kind == "BASE_TABLE" and (name := node["table_name"].lower()) not in inputs:
            if node["schema_name"] or node["catalog_name"]:
                raise Problem(f"Only stored results can be read. {_ONE_SELECT}")
            if name not in ctes or (re.fullmatch(r"r\d+", name) and results.get(name)):
                inputs[name] = result_of(results, name)
        if len(inputs) > MAX_INPUTS:
            raise Problem(f"Combine at most {MAX_INPUTS} results at a time.")
        if (
            kind == "BASE_TABLE"
            and sum(len(each.rows) * len(each.columns) for each in inputs.values()) > MAX_CELLS
        ):
            raise Problem(
                f"In full, its inputs have over {MAX_CELLS:,} cells. Query for fewer columns or rows."
            )
    if not inputs:
        raise Problem(f"It reads no stored result. {_ONE_SELECT}")
    return inputs


def _load(database: duckdb.DuckDBPyConnection, result: Result) -> None:
    if not result.columns:
        raise Problem(f"{result.id} has no rows and no columns, so leave it out.")
    selected, values = [], []
    for at, name in enumerate(distinct(result.columns)):
        kind, cells = typed([row[at] for row in result.rows])
        # One JSON text binds far faster than a list of Python strings.
        values.append(json.dumps(cells, ensure_ascii=False))
        selected.append(f"""unnest(from_json(?, '["VARCHAR"]'))::{kind} AS {_quoted(name)}""")
    database.execute(f"CREATE TABLE {_quoted(result.id)} AS SELECT {', '.join(selected)}", values)


def _execute(database: duckdb.DuckDBPyConnection, sql: str) -> duckdb.DuckDBPyConnection:
    try:
        return database.execute(sql)
    except duckdb.BinderException as error:
        if "sum(INTERVAL)" not in str(error):
            raise
    # Only on demand, because a macro can do less than the aggregate that it stands in for.
    return database.execute(_SUM_OF_INTERVALS).execute(sql)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _record(row: tuple[Any, ...], nested: list[bool]) -> list[Any]:
    return [_cell(cell, is_json) for cell, is_json in zip(row, nested, strict=True)]


def _cell(value: Any, is_json: bool) -> Any:
    if isinstance(value, timedelta):
        return as_iso(value)
    return to_json(json.loads(value) if is_json and value else value)


@cache
def _aggregates() -> frozenset[str]:
    with duckdb.connect(":memory:", config=_SETTINGS) as database:
        rows = database.execute(
            "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
        )
        return frozenset(name for (name,) in rows.fetchall())


def _advice(error: Exception, inputs: dict[str, Result]) -> str:
    if isinstance(error, duckdb.InterruptException) or "interrupt" in str(error).lower():
        return f"It took more than {SECONDS:g} seconds. Check that every join has a condition."
    if isinstance(error, duckdb.OutOfMemoryException):
        return "It needs too much memory. Check that every join has a condition, or aggregate first."
    tables = " ".join(f"{id}({shorten(', '.join(distinct(one.columns)), 300)})" for id, one in inputs.items())
    message = str(error).split("\n\nLINE")[0]
    return f"{shorten(message, 500)}\nTables: {shorten(tables, 1200)}"

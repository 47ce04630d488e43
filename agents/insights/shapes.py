"""Tells when two queries work out the same figure, for whatever period, grouping or values."""

import json
import re
from functools import lru_cache
from typing import Any

from datasources.stores.kinds import store_class
from datasources.stores.measures import Measure
from workspace.common.text import digest, text_or_json

MAX_CHARS = 5000
_AGGREGATES = re.compile(
    r"\b(count|sum|avg|min|max|percentile_cont)\s*\(|\$(group|count|sortByCount)\b", re.I
)
_DATE = re.compile(r"'\d{4}-\d\d[^']*'")
_VALUE = re.compile(r"'(?:[^']|'')*'|\b\d+(?:\.\d+)?\b")


def shape_of(source: str, kind: str, query: Any) -> int | None:
    """None for a query that aggregates nothing, and so could be no metric."""
    text = text_or_json(query)
    if len(text) > MAX_CHARS or not _AGGREGATES.search(text):
        return None
    if not isinstance(query, str):
        return _number(source, _without_values(query))
    return _shape_of_sql(source, kind, _DATE.sub("'2000-01-01'", query))


def measure_of(kind: str, query: Any) -> Measure | None:
    return store_class(kind).measure(query) if isinstance(query, str) else None


@lru_cache(1024)
def _shape_of_sql(source: str, kind: str, sql: str) -> int:
    if not (measure := measure_of(kind, sql)):
        return _number(source, _masked(sql))
    conditions = sorted({_masked(each.text) for each in measure.conditions})
    return _number(source, _masked(measure.rows), measure.function, _masked(measure.expression), conditions)


def _masked(sql: str) -> str:
    return re.sub(r"\?(, \?)+", "?", " ".join(_VALUE.sub("?", sql).lower().split()))


def _without_values(part: Any, key: str = "") -> Any:
    if isinstance(part, dict):
        return {name: _without_values(each, name) for name, each in part.items()}
    if isinstance(part, list):
        return list(dict.fromkeys(json.dumps(_without_values(each)) for each in part))
    return part if key in ("collection", "from") or str(part).startswith("$") else "?"


def _number(*parts: object) -> int:
    return int(digest(*parts)[:15], 16)

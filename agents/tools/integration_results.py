"""An integration's reply as a result, which an answer can cite and `combine` can join."""

import json
from typing import Any

from agents.harness.blocks import block
from agents.harness.results import Found
from datasources.integrations.protocol import Reply
from datasources.stores.values import to_json
from workspace.common.provenance import Provenance, constant
from workspace.common.text import shorten

SHOWN_CHARS = 6000
BESIDE_CHARS = 2000
MAX_COLUMNS = 100
#: By these, APIs commonly say that there is another page, or how many records there are in all.
_MORE = {"hasmore", "hasnext", "hasnextpage", "next", "nextcursor", "nextpage", "nextpagetoken", "nexturl"}
_IN_ALL = {"count", "total", "totalcount", "totalelements", "totalitems", "totalresults"}

Record = dict[str, Any]


def as_result(name: str, arguments: dict[str, Any], reply: Reply, data: dict[str, Any]) -> Found:
    """A record is a row, and a page of records a table. Anything else is one cell."""
    common: dict[str, Any] = {"source": name, "query": arguments, "data": data}
    records, beside = _taken_apart(reply.structured)
    if not 0 < len(_columns_of(records)) <= MAX_COLUMNS:
        return Found(
            columns=["reply"],
            rows=[[reply.text]],
            shown=block("reply", shorten(reply.text, SHOWN_CHARS)),
            provenance=Provenance(literals=_echoes(arguments, 0), unbacked_count=True),
            **common,
        )
    words = (
        "" if reply.text.lstrip("\ufeff \r\n").startswith(("{", "[")) else shorten(reply.text, BESIDE_CHARS)
    )
    # Figures beside the records go in the first row alone, so that they can be cited, and no sum repeats them.
    figures: Record = {f"reply.{key}": value for key, value in beside.items() if type(value) in (int, float)}
    has_own_figures = bool(constant(words).literals - {len(records)})
    figures |= {"reply": words} if has_own_figures else {}
    columns = _columns_of([*records, figures])
    told = [words, shorten(json.dumps(beside, ensure_ascii=False), BESIDE_CHARS) if beside else ""]
    return Found(
        columns=columns,
        rows=[[to_json(row.get(key)) for key in columns] for row in [records[0] | figures, *records[1:]]],
        truncated=reply.is_cut or _has_more(beside, len(records)),
        told=block("reply", "\n".join(filter(None, told))) if any(told) else "",
        provenance=Provenance(literals=_echoes(arguments, columns.index("reply")) if has_own_figures else ()),
        **common,
    )


def _taken_apart(value: Any) -> tuple[list[Record], Record]:
    """The records, and what stands beside them."""
    while (
        isinstance(value, dict) and len(value) == 1 and isinstance(inner := next(iter(value.values())), dict)
    ):
        value = inner
    if _is_records(value):
        return list(map(_flat, value)), {}
    if not isinstance(value, dict) or not value:
        return [], {}
    lists = [key for key in value if _is_records(value[key])]
    if not lists or "id" in value:  # With an id, it is one record that has parts.
        return [_flat(value)], {}
    if len(filled := [key for key in lists if value[key]]) != 1:
        return [], {}
    [key] = filled
    return list(map(_flat, value[key])), _flat({other: value[other] for other in value if other != key})


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _flat(record: Record) -> Record:
    """One level: `{"site": {"town": …}}` gives the column `site.town`."""
    flat: Record = {}
    for key, value in record.items():
        is_nested = isinstance(value, dict) and value
        flat |= {f"{key}.{inner}": item for inner, item in value.items()} if is_nested else {key: value}
    return flat


def _columns_of(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def _has_more(beside: Record, count: int) -> bool:
    said = {key.rpartition(".")[2].replace("_", "").lower(): value for key, value in beside.items()}
    is_short = any(type(said.get(key)) is int and said[key] > count for key in _IN_ALL)
    return is_short or any(said.get(key) for key in _MORE)


def _echoes(arguments: dict[str, Any], column: int) -> tuple[tuple[int, str], ...]:
    """A server's words may only repeat a number that the model sent it."""
    numbers = sorted(map(str, constant(json.dumps(arguments)).literals))[:50]
    return tuple((column, number) for number in numbers)

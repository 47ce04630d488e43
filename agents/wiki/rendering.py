"""A table's page, from the catalog or from a sample."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from datasources.stores.joins import guessed_keys
from datasources.stores.protocol import Column, ForeignKey, Rows, Table
from workspace.knowledge.actions import TABLES
from workspace.knowledge.passages import Passage, searchable
from workspace.text import shorten, storable

COLUMNS_PER_PASSAGE = 30
PASSAGE_CHARS = 1400
COMMENT_CHARS = 600
JOINS_SHOWN = 8
MAX_NEIGHBOURS = 30
_SHORTER_TYPES = {
    "character varying": "varchar",
    " without time zone": "",
    " with time zone": "tz",
    "double precision": "float8",
    "integer": "int",
}


@dataclass(frozen=True)
class Rendered:
    text: str
    passages: list[Passage]
    neighbours: list[str]


def path_of(source: str, table: str) -> str:
    return f"{TABLES}{source}/{table}.md"


class Schema:
    """One source's visible tables, and how they join."""

    def __init__(self, source: str, tables: Sequence[Table]) -> None:
        self._source, guessed = source, guessed_keys(tables)
        self._outgoing = {table.name: [*table.foreign_keys, *guessed[table.name]] for table in tables}
        self._incoming: dict[str, list[tuple[str, ForeignKey]]] = defaultdict(list)
        for name, keys in self._outgoing.items():
            for key in keys:
                self._incoming[key.table].append((name, key))

    def page(self, table: Table, hidden: Sequence[str]) -> Rendered:
        keys = self._outgoing[table.name]
        comment = _comment(table.comment, hidden)
        head = [f"# {table.name}", *filter(None, [comment]), *self._joins(table)]
        keyed = {*table.primary_key, *(column for key in keys for column in key.columns)}
        # On a wide table only the first passage may be shown, and joins need the keys.
        wide = len(table.columns) > COLUMNS_PER_PASSAGE
        columns = sorted(table.columns, key=lambda column: wide and column.name not in keyed)
        lines = [
            (
                _column(column, table, keys, note := _comment(column.comment, hidden)),
                f"{_plain_words(column.name)} {note}",
            )
            for column in columns
        ]
        joined = [key.table for key in keys] + [name for name, _ in self._incoming[table.name]]
        neighbours = [path_of(self._source, name) for name in dict.fromkeys(joined)][:MAX_NEIGHBOURS]
        passages = _passages(self._source, table.name, "\n".join(head), comment, lines)
        return Rendered("\n".join([*head, *(line for line, _ in lines)]), passages, neighbours)

    def _joins(self, table: Table) -> list[str]:
        incoming = [f"{name}.{'+'.join(key.columns)}" for name, key in self._incoming[table.name]]
        onward = [
            f"{first.table} → {second.table}"
            for first in self._outgoing[table.name]
            for second in self._outgoing.get(first.table, ())
            if second.table not in (table.name, *(key.table for key in self._outgoing[table.name]))
        ]
        groups = (("Referenced by", incoming), ("Join paths", list(dict.fromkeys(onward))))
        return [
            f"{label}: {', '.join(items[:JOINS_SHOWN])}{', …' if items[JOINS_SHOWN:] else ''}"
            for label, items in groups
            if items
        ]


def sample_page(source: str, table: str, fields: Rows) -> Rendered:
    head = "Fields found in a sample:" if fields.rows else "A sample found no fields."
    lines = [(f"- {_one_line(path)} {type}", _plain_words(path)) for path, type in fields.rows]
    text = "\n".join([head, *(line for line, _ in lines)])
    return Rendered(text, _passages(source, table, head, "", lines), [])


def _passages(
    source: str, table: str, head: str, comment: str, lines: list[tuple[str, str]]
) -> list[Passage]:
    groups: list[list[tuple[str, str]]] = [[]]
    for line in lines:
        if len(groups[-1]) == COLUMNS_PER_PASSAGE or sum(len(text) for text, _ in groups[-1]) > PASSAGE_CHARS:
            groups.append([])
        groups[-1].append(line)
    bare = table.rpartition(".")[2]
    name = " ".join(dict.fromkeys(f"{searchable(bare)} {_plain_words(bare)}".split()))
    about = f"{_plain_words(source)} {_plain_words(table)}"
    return [
        Passage(
            name,
            "\n".join([*([] if position else [head]), *(text for text, _ in group)]),
            f"{about}: {'' if position else comment} {', '.join(gist.strip() for _, gist in group)}",
        )
        for position, group in enumerate(groups)
    ]


def _column(column: Column, table: Table, keys: list[ForeignKey], comment: str) -> str:
    type = column.type
    for long, short in _SHORTER_TYPES.items():
        type = type.replace(long, short)
    line = f"- {_one_line(column.name)} {type}" + (
        ", primary key" if column.name in table.primary_key else ""
    )
    for key in keys:
        if column.name in key.columns:
            doubt = "" if key in table.foreign_keys else " (by name)"
            line += f" → {key.table}.{key.keys[key.columns.index(column.name)]}{doubt}"
    return f"{line}: {comment}" if comment else line


def _comment(text: str, hidden: Sequence[str]) -> str:
    for name in hidden:
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "…", text, flags=re.IGNORECASE)
    return shorten(_one_line(text), COMMENT_CHARS)


def _plain_words(name: str) -> str:
    """Also takes apart words that are run together, as PostgreSQL leaves `DailyPrice` once it has folded it."""
    words = []
    for word in searchable(name).split():
        pieces = _splitter()(word) if len(word) > 5 and word.isascii() else []
        is_compound = len(pieces) > 1 and any(len(piece) > 3 for piece in pieces)
        words += [piece for piece in pieces if len(piece) > 2 or piece == "id"] if is_compound else [word]
    return " ".join(words)


@cache
def _splitter() -> Callable[[str], list[str]]:
    from wordninja import split  # Importing it loads its dictionary.

    return cache(split)


def _one_line(text: str) -> str:
    return " ".join(storable(text).split())

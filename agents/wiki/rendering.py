"""The lines of a table's page, and the passages that they are searched by."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from agents.wiki.joining import Join
from datasources.stores.probes import Probes
from workspace.common.text import storable
from workspace.knowledge.actions import TABLES
from workspace.knowledge.passages import Passage, searchable

COLUMNS_PER_PASSAGE = 30
PASSAGE_CHARS = 1400
CODES_SHOWN = 60


class Line(NamedTuple):
    text: str
    #: What it says, in plain words.
    gist: str = ""


@dataclass(frozen=True)
class Rendered:
    text: str
    passages: list[Passage]


def path_of(source: str, table: str) -> str:
    return f"{TABLES}{source}/{table}.md"


def rendered(source: str, table: str, head: Sequence[Line], lines: Sequence[Line]) -> Rendered:
    """The head stays together, in the first passage."""
    groups: list[list[Line]] = [[]]
    for line in lines:
        if (
            len(groups[-1]) == COLUMNS_PER_PASSAGE
            or sum(len(each.text) for each in groups[-1]) > PASSAGE_CHARS
        ):
            groups.append([])
        groups[-1].append(line)
    groups[0][:0] = head
    bare = table.rpartition(".")[2]
    name = " ".join(dict.fromkeys(f"{searchable(bare)} {plain_words(bare)}".split()))
    about = f"{plain_words(source)} {plain_words(table)}"
    passages = [
        Passage(
            name,
            "\n".join(line.text for line in group),
            f"{about}: {', '.join(line.gist.strip() for line in group if line.gist)}",
        )
        for group in groups
        if group
    ]
    return Rendered("\n".join(passage.text for passage in passages), passages)


def join_clause(join: Join, probes: Probes) -> str:
    table, parent = probes.spell_table(join.table), probes.spell_table(join.parent)
    alias = parent if parent != table else "other" if table == "parent" else "parent"
    condition = " AND ".join(
        f"{table}.{probes.spell_column(column)} = {alias}.{probes.spell_column(key)}"
        for column, key in zip(join.columns, join.keys, strict=True)
    )
    if join.when:
        condition += f" AND {table}.{probes.spell_column(join.when[0])} = {join.when[1]}"
    return one_line(f"ON {condition}" if alias == parent else f"JOIN {parent} AS {alias} ON {condition}")


def listed(codes: Sequence[str | int], labels: Mapping[str, str]) -> str:
    """Text is quoted, so that no value can pass for anything but data."""
    items = [
        json.dumps(code, ensure_ascii=False)
        + (f" = {one_line(labels[str(code)])}" if str(code) in labels else "")
        for code in codes[:CODES_SHOWN]
    ]
    more = f" and {len(codes) - CODES_SHOWN} more" if codes[CODES_SHOWN:] else ""
    return storable(", ".join(items)) + more


def plain_words(name: str) -> str:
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


def one_line(text: str) -> str:
    return " ".join(storable(text).split())

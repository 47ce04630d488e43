"""Every join of a source: those that it or its policy declares, and those that its names suggest.

These guesses are bolder than a policy's draft may be, since each is checked against a tenant's rows before
it is shown, and a wrong one costs search very little.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from os.path import commonprefix

from datasources.stores.joins import singular, squeezed
from datasources.stores.policy import Policy, Where
from datasources.stores.protocol import Table
from datasources.stores.survey.names import names_a_type
from workspace.common.text import words_of

#: What may follow a table's name in the name of its key, best first.
_KEY_ENDINGS = ("id", "uuid", "key", "code", "no", "num", "number", "name")
#: Shorter names occur inside others by chance.
_SHORTEST_START, _SHORTEST_ENDING = 3, 5
_EQUALITY = re.compile(r"""\s*"?([\w.]+)"?\s*==?\s*('[^']*'|"[^"]*"|\d+)\s*""")


@dataclass(frozen=True)
class Join:
    table: str
    columns: tuple[str, ...]
    parent: str
    keys: tuple[str, ...]
    is_guess: bool = False
    #: For a polymorphic parent: the column that names it, and the literal there.
    when: tuple[str, str] | None = None


def joins_of(tables: Sequence[Table]) -> list[Join]:
    declared = [
        Join(table.name, key.columns, key.table, key.keys) for table in tables for key in table.foreign_keys
    ]
    # A column that refers to its own value joins nothing.
    joins = [join for join in declared if (join.table, join.columns) != (join.parent, join.keys)]
    by_schema = defaultdict(list)
    for table in tables:
        by_schema[table.name.rpartition(".")[0]].append(table)
    linked = {(join.parent, join.keys, join.table, join.columns) for join in joins}
    for guess in (guess for group in by_schema.values() for guess in _guesses(group)):
        if (guess.table, guess.columns, guess.parent, guess.keys) not in linked:
            linked.add((guess.parent, guess.keys, guess.table, guess.columns))
            joins.append(guess)
    return joins


def polymorphic_joins(
    tables: Sequence[Table], policy: Policy, shows: Callable[[Table, str], bool]
) -> Iterator[Join]:
    """No foreign key says these, and without their type they match other parents' rows."""
    by_name = {table.name: table for table in tables}
    for table in tables:
        rule = policy.rule(table.name)
        for way in rule.any if rule else ():
            if (via := way.via) and via.table in by_name and (when := _equality(way.where)):
                named = [(table, via.column), (table, when[0]), (by_name[via.table], via.key)]
                if names_a_type(when[0]) and all(shows(*each) for each in named):
                    yield Join(table.name, (via.column,), via.table, (via.key,), when=when)


def _equality(where: Where | None) -> tuple[str, str] | None:
    """Any other condition might tell of a hidden column."""
    if isinstance(where, dict) and len(where) == 1:
        [(field, value)] = where.items()
        return (field, json.dumps(value)) if isinstance(value, str | int) else None
    found = _EQUALITY.fullmatch(where) if isinstance(where, str) else None
    return (found[1], found[2]) if found else None


def _guesses(tables: Sequence[Table]) -> Iterator[Join]:
    targets = _targets(tables)
    composite = [table for table in tables if len(table.primary_key) > 1]
    for table in tables:
        names = {column.name for column in table.columns}
        free = names - {column for key in table.foreign_keys for column in key.columns}
        for parent in composite:
            # Two tables that each link the same two others don't join to each other.
            has_own_part = any(squeezed(key) not in targets for key in parent.primary_key)
            if parent is not table and has_own_part and free >= set(parent.primary_key):
                yield Join(table.name, parent.primary_key, parent.name, parent.primary_key, is_guess=True)
        for column in (column.name for column in table.columns if column.name in free):
            target = next((targets[name] for name in _readings(column) if name in targets), None)
            if target and target[0] != table.name:
                yield Join(table.name, (column,), target[0], (target[1],), is_guess=True)


def _readings(column: str) -> list[str]:
    """Its whole name, then its endings: `from_airport` and `citedpaperid` start with a role."""
    name = squeezed(column).rstrip("0123456789")
    words = words_of(re.sub(r"\d+$", "", column))
    if len(words) > 1:
        return ["".join(words[start:]) for start in range(len(words))]
    return [name, *(name[start:] for start in range(2, len(name) - _SHORTEST_ENDING + 1))]


def _targets(tables: Sequence[Table]) -> dict[str, tuple[str, str]]:
    """The table and key that a column of each name would point to."""
    claims = defaultdict(list)
    for table in tables:
        for rank, name, key in _claims(table):
            # `pid` is the key of `publication` sooner than of `publication_keyword`, or of a narrower table.
            claims[name].append((rank, len(_words(table)), -len(table.columns), table.name, key))
    return {name: min(rivals)[-2:] for name, rivals in claims.items() if name not in _KEY_ENDINGS}


def _claims(table: Table) -> Iterator[tuple[int, str, str]]:
    """Names that may point to this table, each with a rank (lower is surer) and the key that it means."""
    words, columns = _words(table), {squeezed(column.name): column.name for column in table.columns}
    primary = table.primary_key[0] if len(table.primary_key) == 1 else None
    # `course_offering` is also known as `offering`.
    for start in range(len(words)):
        stem, rank = "".join(words[start:]), 3 if start else 0
        own = [columns.get(stem + ending) for ending in _KEY_ENDINGS]
        main = primary or own[0] or columns.get("id") or columns.get(stem[0] + "id")
        for ending, key in zip(_KEY_ENDINGS, own, strict=True):
            key = key or (main if ending == "id" else columns.get(ending))
            if key and (ending != "name" or main in (None, key)):
                yield rank, stem + ending, key
        if not start and (main := main or next(filter(None, own), None) or columns.get("code")):
            yield rank, stem, main
    # `pid`, `stu_num` and `doc_id` start as the name of their table does.
    for length in range(1, len(stem := "".join(words))):
        for ending in _KEY_ENDINGS[:1] if length < _SHORTEST_START else _KEY_ENDINGS[:-1]:
            is_a_word = stem[:length] in accumulate(
                words
            )  # As in `course_offering.course_id`, another's key.
            if not is_a_word and (key := columns.get(stem[:length] + ending)):
                yield 1, squeezed(key), key
    if primary:
        yield 2, squeezed(primary), primary
        # Where all its columns share a prefix, as `c_custkey` and `c_name` do, others swap it for their own.
        shared = commonprefix(list(columns)) if len(columns) > 1 else ""  # noqa: RUF071
        for cut in range(1, len(shared) + 1):
            if len(rest := squeezed(primary)[cut:]) >= _SHORTEST_ENDING:
                yield 4, rest, primary


def _words(table: Table) -> list[str]:
    return [singular(word) or word for word in words_of(table.name.rpartition(".")[2])]

"""How a table's rows point at other tables: by foreign key, by name, or by a type and an id."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from datasources.stores.errors import QueryFailed
from datasources.stores.joins import guessed_keys
from datasources.stores.policy import Via
from datasources.stores.survey import names
from datasources.stores.survey.protocol import Surveyed
from datasources.stores.survey.reader import Reader, items_of
from workspace.common.text import words_of

#: Of a guessed path's sampled values, this share must be found in the parent.
MATCHING_SHARE = 0.8
VALUES_TRIED = 300
#: A nameless id is tried against at most this many tables.
MOST_TABLES_TRIED = 60
MOST_TYPES = 40

_UNIVERSAL_IDS = re.compile(r"uuid|objectId")
_ID_TYPES = re.compile(r"int|numeric|char|text|string|uuid|objectId|long|double|bytes|binary")
_CONTENT_TYPES = "django_content_type"


@dataclass(frozen=True)
class Path:
    via: Via
    #: Whether the schema or the row itself says so, and not just a name.
    is_sure: bool = True
    #: For a polymorphic parent: the column that names it, and the value there.
    when: tuple[str, str] | None = None


class Paths:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._tables = reader, reader.tables
        self._stored = [table for table in self._tables.values() if not table.view]
        self._guessed = guessed_keys(self._stored)
        self._by_noun: dict[str, list[Surveyed]] = defaultdict(list)
        self._by_ending: dict[str, list[Surveyed]] = defaultdict(list)
        for table in filter(identifier, self._stored):
            words = names.noun_of(table.name).split()
            self._by_noun["".join(words)].append(table)
            # Django puts its app's name first, as in `billing_invoice`.
            self._by_ending["".join(words[1:])].append(table)
        self._suggestions: dict[str, list[Via]] = {}
        self.of = cache(self._find)

    def named(self, noun: str, near: str) -> list[Surveyed]:
        """The tables that a word could mean, to a table called `near`."""
        noun = noun.replace(" ", "")
        found = self._by_noun.get(noun) or self._by_ending.get(noun, []) if noun else []
        same_schema = [table for table in found if table.name.rpartition(".")[0] == near.rpartition(".")[0]]
        return same_schema or found

    def suggested_for(self, table: Surveyed) -> list[Via]:
        if table.name not in self._suggestions:
            self._suggestions[table.name] = [
                via for column in table.columns for via in self.suggested(table, column.name)
            ]
        return self._suggestions[table.name]

    def suggested(self, table: Surveyed, column: str) -> list[Via]:
        """Where the column points by its foreign key, or else by its name alone. This reads no rows."""
        keys = [key for key in table.foreign_keys if key.columns == (column,) and key.table in self._tables]
        keys = keys or [key for key in self._guessed.get(table.name, ()) if key.columns == (column,)]
        if keys:
            return [Via(column=column, table=key.table, key=key.keys[0]) for key in keys]
        type = type_of(table, column)
        if not can_be_key(type) or not (names.has_key_ending(column) or _UNIVERSAL_IDS.search(type)):
            return []
        words = names.stem_of(column).split()
        endings = (self.named("".join(words[start:]), table.name) for start in range(len(words)))
        parents = next(filter(None, endings), [])
        if not parents and names.names_a_person(column):
            parents = [each for each in self._stored if names.is_people(each.name) and identifier(each)]
        return [_via(column, parent) for parent in parents if (parent, identifier(parent)) != (table, column)]

    def _find(self, name: str) -> list[Path]:
        table = self._tables[name]
        declared = {key.columns[0] for key in table.foreign_keys if len(key.columns) == 1}
        found = [
            Path(via)
            for column in table.columns
            if column.name in declared
            for via in self.suggested(table, column.name)
        ]
        try:
            found += self._polymorphic(table, declared)
            taken = {path.via.column for path in found}
            for column in (each.name for each in table.columns if each.name not in taken):
                found += self._guesses(table, column)
        except QueryFailed:
            pass  # It is too slow to read, and whoever follows the paths will say so.
        return found

    def _guesses(self, table: Surveyed, column: str) -> list[Path]:
        candidates = self.suggested(table, column)
        type = type_of(table, column)
        # No other table has these ids by chance, so they need no name.
        is_universal = (
            bool(_UNIVERSAL_IDS.search(type)) and not column.endswith("._id") and column != identifier(table)
        )
        if not (candidates or is_universal) or table.unreadable:
            return []
        if not (values := self._some_values(table, column)):
            return [Path(via, is_sure=False) for via in candidates if len(candidates) == 1]
        found = [via for via in candidates if self._matches(via, values)]
        if not found and is_universal:
            alike = (
                each for each in self._stored if _UNIVERSAL_IDS.search(type_of(each, identifier(each) or ""))
            )
            others = [_via(column, each) for each in alike][:MOST_TABLES_TRIED]
            found = [via for via in others if via not in candidates and self._matches(via, values[:20])]
        return [Path(via, is_sure=False) for via in found if len(found) == 1]

    def is_refuted(self, table: Surveyed, via: Via) -> bool:
        """Whether the column has values and none is a key of that table, as with `stripe_customer_id`."""
        if any(each.unreadable or each.by_tenant for each in (table, self._tables[via.table])):
            return False
        try:
            values = self._some_values(table, via.column)
            return bool(values) and not self._reader.survey.read(via.table, [via.key], 1, among=values).rows
        except QueryFailed:
            return False

    def _some_values(self, table: Surveyed, column: str) -> list[str]:
        rows = self._reader.survey.read(table.name, [column], 10 * VALUES_TRIED).rows
        return list(dict.fromkeys(item for (key,) in rows for item in items_of(key)))[:VALUES_TRIED]

    def _matches(self, via: Via, values: list[str]) -> bool:
        if self._tables[via.table].unreadable or self._tables[via.table].by_tenant:
            return False
        found = self._reader.survey.read(via.table, [via.key], 10 * VALUES_TRIED, among=values).rows
        return len(set(found)) >= MATCHING_SHARE * len(values)

    def _polymorphic(self, table: Surveyed, declared: set[str]) -> Iterator[Path]:
        for type_column, id_column in polymorphic_pairs(table):
            if id_column in declared or table.unreadable:
                continue
            kinds = {key for (key,) in self._reader.rows(table.name, [type_column]) if isinstance(key, str)}
            classes = self._content_types() if names.stem_of(type_column).endswith("content type") else {}
            for kind in sorted(kinds)[:MOST_TYPES]:
                if parent := self._table_of_class(classes.get(kind, kind), table.name):
                    yield Path(_via(id_column, parent), when=(type_column, kind))

    def _content_types(self) -> dict[str, str]:
        if _CONTENT_TYPES not in self._tables or self._tables[_CONTENT_TYPES].unreadable:
            return {}
        return {
            str(id): f"{app}.{model}"
            for id, app, model in self._reader.rows(_CONTENT_TYPES, ["id", "app_label", "model"])
        }

    def _table_of_class(self, name: str, near: str) -> Surveyed | None:
        """As in `Customer`, `Billing::Invoice`, `App\\Models\\Job` and `crm.contact`."""
        parts = re.split(r"::|[\\./]", name)
        for start in range(len(parts)):
            if len(found := self.named(names.phrase(" ".join(parts[start:])), near)) == 1:
                return found[0]
        return None


def polymorphic_pairs(table: Surveyed) -> Iterator[tuple[str, str]]:
    """Columns named like `notable_type` and `notable_id`, `onModel` and `on`, or Django's pair."""
    columns = [column.name for column in table.columns]
    for column in columns:
        if not names.names_a_type(column):
            continue
        prefix = names.stem_of(column).split()[:-1]
        stems = [" ".join(prefix)]
        if prefix[-1:] == ["content"]:
            stems.append(" ".join([*prefix[:-1], "object"]))
        elif names.has_key_ending(column):
            continue
        # Mongoose keeps both in one object, as in {kind, item}.
        stems += [" ".join([*prefix, word]) for word in ("item", "ref", "doc", "document")]
        for other in columns:
            is_id = can_be_key(type_of(table, other)) and words_of(other) != ["id"]
            if other != column and is_id and names.stem_of(other) in stems:
                yield column, other


def identifier(table: Surveyed) -> str | None:
    if len(table.primary_key) == 1:
        return table.primary_key[0]
    return "id" if type_of(table, "id") else None


def can_be_key(type: str) -> bool:
    return bool(_ID_TYPES.search(type))


def type_of(table: Surveyed, column: str) -> str:
    return table.types.get(column, "")


def is_list(table: Surveyed, column: str) -> bool:
    """Also for a path that runs through a list. A field that is only sometimes one is judged by its name."""
    parts = column.split(".")
    for end, part in enumerate(parts, 1):
        kinds = [
            "[]" in type or "array" in type for type in type_of(table, ".".join(parts[:end])).split(" or ")
        ]
        if all(kinds) or (any(kinds) and part.endswith("s")):
            return True
    return False


def _via(column: str, parent: Surveyed) -> Via:
    return Via(column=column, table=parent.name, key=identifier(parent) or "")

"""Joins that a schema doesn't declare, but that its names suggest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from datasources.stores.protocol import ForeignKey, Table
from workspace.common.text import words_of


def singular(word: str) -> str:
    for plural, ending in (
        ("ies", "y"),
        ("sses", "ss"),
        ("xes", "x"),
        ("ches", "ch"),
        ("ss", "ss"),
        ("s", ""),
    ):
        if word.endswith(plural):
            return word.removesuffix(plural) + ending
    return word


def squeezed(name: str) -> str:
    """`tenant_id`, `tenantId` and `TenantID` are the same name."""
    return "".join(words_of(name))


def guessed_keys(tables: Sequence[Table]) -> dict[str, list[ForeignKey]]:
    """For each table, its columns that are named like another's identifier, as `lead_id` is like `leads.id`."""
    targets: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for table in tables:
        if key := _identifier(table):
            schema, _, name = table.name.rpartition(".")
            names = {singular(squeezed(name)) + "id", squeezed(key)} - {"id"}
            for pointer in names:
                targets[schema, pointer].append((table.name, key))
    guessed: dict[str, list[ForeignKey]] = {}
    for table in tables:
        declared = {column for key in table.foreign_keys for column in key.columns}
        guessed[table.name] = []
        for column in table.columns:
            found = targets.get((table.name.rpartition(".")[0], squeezed(column.name)), [])
            if len(found) == 1 and found[0][0] != table.name and column.name not in declared:
                guessed[table.name].append(ForeignKey((column.name,), found[0][0], (found[0][1],)))
    return guessed


def parent_of(tables: Mapping[str, Table], table: str, column: str) -> ForeignKey | None:
    """The join from this column that gives at most one row: a declared key, or else a primary key named like it."""
    keys = [key for key in tables[table].foreign_keys if column in key.columns]
    if not keys:
        guessed = guessed_keys(list(tables.values()))[table]
        keys = [
            key for key in guessed if key.columns == (column,) and key.keys == tables[key.table].primary_key
        ]
    # A tenant's column is a part of many composite keys, and may have one of its own.
    keys = [key for key in keys if len(key.columns) == 1] or keys
    return keys[0] if len(set(keys)) == 1 else None


def _identifier(table: Table) -> str | None:
    stem = singular(squeezed(table.name.rpartition(".")[2]))
    columns = {squeezed(column.name): column.name for column in table.columns}
    if len(table.primary_key) == 1:
        return table.primary_key[0]
    return columns.get("id") or columns.get(stem + "id") or columns.get(stem[:1] + "id")

"""Writes the subquery that stands in for a table: one tenant's rows, without the hidden columns.

The optimizer merges a subquery into the query around it, and then tries conditions in any order, on anyone's
rows. That keeps indexes useful, so it is allowed while every condition is harmless. Otherwise each table is
fenced: its rows are filtered and copied before the query sees them. If a query fails or warns all the same,
it runs again with each table sealed, and only that run's outcome is told.
"""

from dataclasses import dataclass

from datasources.stores.mysql.catalog import Kind
from datasources.stores.mysql.columns import as_seen
from datasources.stores.mysql.ownership import Ownership
from datasources.stores.mysql.scopes import MOST_ROWS, Writing
from datasources.stores.mysql.sources import STORED
from datasources.stores.mysql.syntax import quote_name
from datasources.stores.mysql.terms import TableUse

#: The alias of a table inside its own replacement.
ROW = "descant_row"
#: How widely and how far a fence looks for filters to repeat. Each is one more join for the server.
MAX_PARTNERS, MAX_JOINS_AWAY = 3, 2


@dataclass(frozen=True)
class Replacement:
    usual: str
    #: With nothing of the query inside its fence.
    sealed: str


def replacement(use: TableUse, writing: Writing) -> Replacement:
    rows = _rows(use, writing)
    if not needs_fence(use, writing):
        usual = f"({rows})"
    elif filters := _filters(use, writing, [use]):
        usual = fence(f"SELECT * FROM ({rows}) AS {use.alias} WHERE {filters}")
    else:
        usual = fence(rows)
    return Replacement(usual, fence(rows) if use.relation.is_filtered else usual)


def _rows(use: TableUse, writing: Writing) -> str:
    relation, columns = use.relation, []
    for alias, attribute in use.read.items():
        columns.append(f"{as_seen(ROW, attribute, writing)} AS {alias}")
        if attribute.kind == Kind.TIME:
            columns.append(f"{quote_name(ROW, attribute.name)} AS {alias}{STORED}")
    table = f"{quote_name(relation.schema, relation.name)} AS {ROW}"
    rows = f"{writing.catalog.select} {', '.join(columns) or '1 AS a'} FROM {table}"
    return f"{rows} WHERE {Ownership(writing).of(relation, ROW)}" if relation.is_filtered else rows


def _filters(use: TableUse, writing: Writing, path: list[TableUse]) -> str:
    """A fence keeps a join from using the table's indexes, so the join's own filters are repeated inside."""
    filters = list(use.filters)
    for own, its, partner in use.partners[:MAX_PARTNERS] if len(path) <= MAX_JOINS_AWAY else ():
        if partner not in path and (theirs := _filters(partner, writing, [*path, partner])):
            rows = f"({_rows(partner, writing)}) AS {partner.alias} WHERE {theirs}"
            filters.append(f"{own} IN ({writing.catalog.select} {its} FROM {rows})")
    return " AND ".join(filters)


def needs_fence(use: TableUse, writing: Writing) -> bool:
    relation = use.relation
    if writing.has_window and writing.catalog.is_mariadb:
        return True  # It loses rows where a window reads a merged column that is also joined to an IN.
    # Keys are worked out after a table's own filter, but perhaps before its parent is looked up.
    is_filtered_late = relation.has_parent or not relation.stored
    return relation.is_filtered and (
        writing.has_risky_condition or (writing.has_risky_key and is_filtered_late)
    )


def fence(select: str) -> str:
    """Neither server merges a subquery that has a LIMIT, or moves a condition into it."""
    return f"({select} LIMIT {MOST_ROWS})"

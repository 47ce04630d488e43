"""Writes the subquery that stands in for a table: one tenant's rows, without the hidden columns."""

from datasources.stores.errors import Refused
from datasources.stores.postgres.catalog import Attribute, Catalog, Relation
from datasources.stores.postgres.columns import as_seen
from datasources.stores.postgres.fences import ROW, Exposure
from datasources.stores.postgres.ownership import Ownership
from datasources.stores.postgres.scopes import TableUse
from datasources.stores.postgres.syntax import quote_name


def is_left_whole(relation: Relation, catalog: Catalog) -> bool:
    as_stored = all(each.shown and not each.is_rewritten for each in relation.attributes.values())
    return catalog.owned and as_stored and not relation.is_filtered


def replacement(use: TableUse, ownership: Ownership, exposure: Exposure) -> str:
    relation = use.relation
    table = ("" if use.inherits else "ONLY ") + quote_name(relation.schema, relation.name)
    owned = ownership.of(relation, ROW)
    if is_left_whole(relation, ownership.catalog):
        return table
    if use.sampled:
        raise Refused("TABLESAMPLE is not available. Use WHERE random() < 0.1, or ORDER BY random() LIMIT n.")
    rows = f"SELECT {', '.join(map(_selected, relation.visible))} FROM {table} AS {ROW}"
    bounds = exposure.bounds.get(use, [])

    def where(*conditions: str) -> str:
        return f"WHERE {' AND '.join([*conditions, *bounds])}"

    if not relation.is_filtered:
        return f"({rows} {where()})" if bounds else f"({rows})"

    filters = exposure.filters.get(use, [])
    filtered = f"{rows} {where(owned, *filters)}"
    fallible = exposure.exposed_columns.get(use)
    # With filters of its own or no join to serve, a table loses nothing behind a fence.
    joins_need_indexes = relation.stored and not filters and use not in exposure.alone
    if use in exposure.exposed or (fallible and not joins_need_indexes):
        return fence(hide_statistics(filtered, rows))
    at_scan = ownership.of(relation, ROW, at_scan=True) if relation.has_parent else owned
    if fallible:
        return _with_fenced_columns(relation, table, where(at_scan), fallible)
    if not exposure.fails_early or (relation.stored and not relation.has_parent):
        return f"({rows} {where(owned)})"
    return f"({rows} {where(at_scan)})" if joins_need_indexes else fence(filtered)


def _selected(attribute: Attribute) -> str:
    column = as_seen(ROW, attribute)
    return f"{column} AS {quote_name(attribute.name)}" if attribute.is_rewritten else column


def _with_fenced_columns(relation: Relation, table: str, where: str, names: set[str]) -> str:
    """A lateral subquery runs only on rows that have passed the filter, and has no statistics."""
    fenced = fence("SELECT " + ", ".join(_selected(relation.attributes[name]) for name in sorted(names)))
    columns = (
        quote_name("fenced", each.name) if each.name in names else _selected(each)
        for each in relation.visible
    )
    return f"(SELECT {', '.join(columns)} FROM {table} AS {ROW}, LATERAL {fenced} AS fenced {where})"


def fence(select: str) -> str:
    """The planner moves no condition into a subquery that has an OFFSET."""
    return f"({select} OFFSET 0)"


def hide_statistics(select: str, all_rows: str) -> str:
    """The planner tries operators on a column's common values, whoever owns them, but not beneath a UNION."""
    return f"{select} UNION ALL {all_rows} WHERE false"

"""Writes the subquery that stands in for a table: one tenant's rows, without the hidden columns."""

import json
import re
import uuid
from typing import Any

from datasources.stores.errors import Refused, Unavailable
from datasources.stores.postgres.catalog import Attribute, Catalog, Relation
from datasources.stores.postgres.fences import ROW, Exposure
from datasources.stores.postgres.scopes import TableUse
from datasources.stores.postgres.syntax import quote_name, quote_text

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,40}")


def is_left_whole(relation: Relation, catalog: Catalog) -> bool:
    return catalog.owned and not relation.rule.hidden


def replacement(use: TableUse, catalog: Catalog, key: Any, exposure: Exposure) -> str:
    relation = use.relation
    table = ("" if use.inherits else "ONLY ") + quote_name(relation.schema, relation.name)
    if is_left_whole(relation, catalog):
        return table
    if use.sampled:
        raise Refused("TABLESAMPLE is not available. Use WHERE random() < 0.1, or ORDER BY random() LIMIT n.")
    columns = ", ".join(quote_name(ROW, attribute.name) for attribute in relation.visible)
    rows = f"SELECT {columns} FROM {table} AS {ROW}"
    if relation.rule.shared:
        return f"({rows})"

    owned = ownership(relation, ROW, catalog, key)
    filters = exposure.filters.get(use, [])
    filtered = f"{rows} WHERE {' AND '.join([owned, *filters])}"
    fallible = exposure.exposed_columns.get(use)
    # With filters of its own or no join to serve, a table loses nothing behind a fence.
    joins_need_indexes = relation.stored and not filters and use not in exposure.alone
    if use in exposure.exposed or (fallible and not joins_need_indexes):
        return fence(hide_statistics(filtered, rows))
    at_scan = checked_at_scan(owned) if relation.rule.via else owned
    if fallible:
        return _with_fenced_columns(relation, table, at_scan, fallible)
    if not exposure.fails_early or (relation.stored and not relation.rule.via):
        return f"({rows} WHERE {owned})"
    return f"({rows} WHERE {at_scan})" if joins_need_indexes else fence(filtered)


def _with_fenced_columns(relation: Relation, table: str, owned: str, names: set[str]) -> str:
    """A lateral subquery runs only on rows that have passed the filter, and has no statistics."""
    fenced = fence("SELECT " + ", ".join(quote_name(ROW, name) for name in sorted(names)))
    columns = (quote_name("fenced" if each.name in names else ROW, each.name) for each in relation.visible)
    return f"(SELECT {', '.join(columns)} FROM {table} AS {ROW}, LATERAL {fenced} AS fenced WHERE {owned})"


def fence(select: str) -> str:
    """The planner moves no condition into a subquery that has an OFFSET."""
    return f"({select} OFFSET 0)"


def hide_statistics(select: str, all_rows: str) -> str:
    """The planner tries operators on a column's common values, whoever owns them, but not beneath a UNION."""
    return f"{select} UNION ALL {all_rows} WHERE false"


def checked_at_scan(condition: str) -> str:
    """Keeps EXISTS from becoming a join, while other tables can still reach this one through its indexes."""
    return f"({condition}) IS TRUE"


def ownership(relation: Relation, alias: str, catalog: Catalog, key: Any) -> str:
    rule = relation.rule
    if rule.via:
        parent, parent_alias = catalog.relations[rule.via.table], f"{alias}_"
        link = f"{quote_name(parent_alias, rule.via.key)} {_equals(parent.attributes[rule.via.key])}"
        return (
            f"EXISTS (SELECT FROM {quote_name(parent.schema, parent.name)} AS {parent_alias} "
            f"WHERE {link} {quote_name(alias, rule.via.column)} "
            f"AND {ownership(parent, parent_alias, catalog, key)})"
        )
    attribute = relation.attributes[rule.tenant or rule.tenant_list or ""]
    column = quote_name(alias, attribute.name)
    if not _fits(key, attribute.base_type.removeprefix("_")):
        raise Unavailable(
            f"The tenant's key for this source has the wrong type for {relation.label}. "
            "An administrator must correct it.",
            frozenset({relation.label}),
        )
    if rule.tenant:
        value = str(key) if attribute.base_type in ("int2", "int4", "int8") else quote_text(str(key))
        return f"{column} {_equals(attribute)} {value}"
    element = str(key).replace("\\", "\\\\").replace('"', '\\"')
    members = json.dumps([key]) if attribute.base_type == "jsonb" else f'{{"{element}"}}'
    return f"{column} OPERATOR(pg_catalog.@>) {quote_text(members)}"


def _equals(attribute: Attribute) -> str:
    return f"OPERATOR({quote_name(attribute.operator_schema)}.=)"


def _fits(key: Any, base_type: str) -> bool:
    if base_type in ("int2", "int4", "int8", "numeric"):
        return bool(_WHOLE_NUMBER.fullmatch(str(key)))
    if base_type == "uuid":
        try:
            uuid.UUID(str(key))
        except ValueError:
            return False
    return True

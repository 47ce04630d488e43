"""Drafts a policy from a schema. A table with no path to a tenant gets no rule: only a person can share it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from datasources.stores.joins import guessed_keys, singular, squeezed
from datasources.stores.policy import TableRule, Via
from datasources.stores.protocol import ForeignKey, Table
from workspace.text import words_of

#: What products call their customers. The first group that a schema has wins.
_TENANT_WORDS = (
    ("tenant",),
    ("org", "organization", "organisation", "workspace", "company", "agency", "merchant"),
    ("account", "team", "shop", "store", "business", "practice", "clinic", "school", "site"),
    ("client", "customer"),
)
_SECRET = re.compile(
    r"\b(pass(word|wd|code)|secret|token|salt|ssn|pin|cvv|iban|(api|private) key|national id|card number)\b"
)


@dataclass
class Draft:
    tenant_column: str | None
    rules: dict[str, TableRule] = field(default_factory=dict)
    #: What a person should check, by table.
    doubts: dict[str, str] = field(default_factory=dict)


def draft(tables: Sequence[Table], tenant_column: str | None = None) -> Draft:
    result = Draft(tenant_column or _likeliest_tenant_column(tables))
    if not result.tenant_column:
        return result
    wanted, guessed = squeezed(result.tenant_column), guessed_keys(tables)
    for table in tables:
        columns = {squeezed(column.name): column for column in table.columns}
        if column := columns.get(wanted) or columns.get(wanted + "s"):
            is_list = "[]" in column.type or "array" in column.type or wanted not in columns
            result.rules[table.name] = (
                TableRule(tenant_list=column.name, hidden=(column.name,))
                if is_list
                else TableRule(tenant=column.name)
            )
    _add_the_tenants_table(result, tables, guessed)
    while _add_children(result, tables, guessed):
        pass
    for table in tables:
        secrets = [column.name for column in table.columns if _SECRET.search(" ".join(words_of(column.name)))]
        if rule := result.rules.get(table.name):
            result.rules[table.name] = rule.model_copy(update={"hidden": (*rule.hidden, *secrets)})
    return result


def _likeliest_tenant_column(tables: Sequence[Table]) -> str | None:
    names = [column.name for table in tables for column in table.columns]
    for group in _TENANT_WORDS:
        spellings = {word + ending for word in group for ending in ("", "id", "uuid", "key")}
        if found := [name for name in names if squeezed(name) in spellings and "." not in name]:
            return max(dict.fromkeys(found), key=found.count)
    return None


def _add_the_tenants_table(
    result: Draft, tables: Sequence[Table], guessed: dict[str, list[ForeignKey]]
) -> None:
    """The table that the tenant column points at."""
    for table in tables:
        column = rule.tenant if (rule := result.rules.get(table.name)) else None
        for key in (*table.foreign_keys, *guessed[table.name]):
            is_namesake = squeezed(column or "").startswith(singular(squeezed(key.table.rpartition(".")[2])))
            if key.columns == (column,) and (key in table.foreign_keys or is_namesake):
                result.rules.setdefault(key.table, TableRule(tenant=key.keys[0]))


def _add_children(result: Draft, tables: Sequence[Table], guessed: dict[str, list[ForeignKey]]) -> bool:
    """One level at a time, so that each table gets its shortest path."""
    owned = set(result.rules)
    for table in tables:
        keys = (*table.foreign_keys, *guessed[table.name])
        paths = [key for key in keys if len(key.columns) == 1 and key.table in owned]
        if paths and table.name not in owned:
            first, *others = paths
            via = Via(column=first.columns[0], table=first.table, key=first.keys[0])
            result.rules[table.name] = TableRule(via=via)
            doubts = [] if first in table.foreign_keys else ["matched by name alone"]
            doubts += [f"or through {key.columns[0]} to {key.table}" for key in others[:3]]
            if doubts:
                result.doubts[table.name] = "; ".join(doubts)
    return len(result.rules) > len(owned)

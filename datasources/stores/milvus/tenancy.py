"""The filter that matches exactly one tenant's rows in a collection."""

import re
from collections.abc import Callable
from typing import Any

from datasources.stores.errors import QueryFailed, Unavailable
from datasources.stores.milvus.conditions import Value, among
from datasources.stores.milvus.schema import INTEGERS, TEXTS, UNTYPED, Field, Schema
from datasources.stores.milvus.tokens import INT64, literal
from datasources.stores.policy import Policy

#: The most rows that Milvus returns for one request.
WINDOW = 16_384

#: Given a collection, a filter and a field: that field's value in up to WINDOW matching rows.
ReadValues = Callable[[str, str, str], list[Any]]


def check_key(key: Any) -> None:
    is_text = isinstance(key, str) and key and not any("\ud800" <= character <= "\udfff" for character in key)
    if not (is_text or (type(key) is int and key in INT64)):
        raise ValueError("a key in Milvus is text or a whole number of up to 64 bits")


def tenant_filter(
    collection: str, key: Any, policy: Policy, schema_of: Callable[[str], Schema], read_values: ReadValues
) -> str:
    """Empty only for a shared collection."""
    rule = policy.rule(collection)
    assert rule, "the guard lets only listed collections through"
    if rule.shared:
        return ""
    schema = schema_of(collection)
    if via := rule.via:
        field = _owning(schema, via.column)
        parent_key = _owning(schema_of(via.table), via.key).name
        parents = read_values(
            via.table, tenant_filter(via.table, key, policy, schema_of, read_values), parent_key
        )
        if len(parents) >= WINDOW:
            raise QueryFailed(
                f"`{collection}` can't be queried: its rows belong to more than {WINDOW - 1:,} of "
                f"`{via.table}`. The operator must give it a tenant field."
            )
        return among(Value(field.name, field.type), [id for id in parents if _fits(id, field.type)]).text
    field = _owning(schema, str(rule.tenant or rule.tenant_list))
    if not _fits(key, field.element_type if rule.tenant_list and field.type == "array" else field.type):
        # Not Unavailable: one tenant's bad key must not open the breaker for all.
        raise QueryFailed(
            f"This tenant's key has the wrong type for `{collection}`. The operator must mend it."
        )
    if rule.tenant_list:
        return f"({'array' if field.type == 'array' else 'json'}_contains({field.name}, {literal(key)}))"
    return f"({field.name} == {literal(key)})"


def converted(key: Any, field_type: str) -> str | int | None:
    """The key as a field of this type would hold it: 7 for "7", and the reverse. None if it can't hold it."""
    if field_type in TEXTS and type(key) is int:
        key = str(key)
    elif field_type in INTEGERS and isinstance(key, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,18}", key):
        key = int(key)
    return key if _fits(key, field_type) else None


def _owning(schema: Schema, name: str) -> Field:
    if not (field := schema.find(name)):
        raise Unavailable(f"`{schema.name}` no longer matches its policy. `descant doctor` gives the cause.")
    return field


def _fits(key: Any, field_type: str) -> bool:
    try:
        check_key(key)
    except ValueError:
        return False
    return field_type == UNTYPED or field_type in (TEXTS if isinstance(key, str) else INTEGERS)

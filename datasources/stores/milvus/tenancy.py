"""The filter that matches exactly the rows of a collection that one member sees."""

import re
from collections.abc import Callable
from typing import Any

from datasources.stores.errors import QueryFailed, Refused, Unavailable
from datasources.stores.milvus.conditions import MAX_UNTYPED_CHOICES, NEVER, Value, among, joined
from datasources.stores.milvus.conditions import Condition as Filter
from datasources.stores.milvus.rules import filter_of
from datasources.stores.milvus.schema import INTEGERS, TEXTS, UNTYPED, Field, Schema
from datasources.stores.milvus.tokens import INT64, literal
from datasources.stores.policy import Policy
from datasources.stores.protocol import Viewer, wrong_type
from datasources.stores.shapes import values_at
from datasources.stores.visibility import (
    AllOf,
    AnyOf,
    Condition,
    HasParent,
    HoldsKey,
    ListsKey,
    Matches,
    NoRows,
    Passes,
    Unowned,
    visible_rows,
)

#: The most rows that Milvus returns for one request.
WINDOW = 16_384

#: Given a collection, a filter, a field and a limit: that field's value in each matching row.
ReadValues = Callable[[Schema, Filter, str, int], list[Any]]


def check_key(key: Any) -> None:
    is_text = isinstance(key, str) and key and not any("\ud800" <= character <= "\udfff" for character in key)
    if not (is_text or (type(key) is int and key in INT64)):
        raise ValueError("a key in Milvus is text or a whole number of up to 64 bits")


def converted(key: Any, field_type: str) -> str | int | None:
    """The key as a field of this type would hold it: 7 for "7", and the reverse. None if it can't hold it."""
    if field_type in TEXTS and type(key) is int:
        key = str(key)
    elif field_type in INTEGERS and isinstance(key, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,18}", key):
        key = int(key)
    return key if _fits(key, field_type) else None


class TenantFilters:
    def __init__(
        self, policy: Policy, viewer: Viewer, schema_of: Callable[[str], Schema], read_values: ReadValues
    ) -> None:
        """`schema_of` gives all of a collection's fields, whatever the policy hides."""
        self._policy, self._viewer, self._key = policy, viewer, viewer.key
        self._schema_of, self._read_values = schema_of, read_values

    def of(self, collection: str) -> Filter:
        return self._compile(self._schema_of(collection), visible_rows(self._policy, collection))

    def _compile(self, schema: Schema, condition: Condition) -> Filter:
        if isinstance(condition, AllOf | AnyOf):
            word = "and" if isinstance(condition, AllOf) else "or"
            return joined(word, [self._compile(schema, part) for part in condition.parts])
        if isinstance(condition, Passes):
            try:
                return filter_of(condition.where, schema)
            except Refused:  # Its words may name a hidden field.
                raise self._outdated(schema) from None
        if isinstance(condition, Unowned):
            return Filter(f"({self._owning(schema, condition.column).name} is null)")
        if isinstance(condition, NoRows):
            return NEVER
        if isinstance(condition, Matches):
            return self._with_attribute(schema, condition)
        if isinstance(condition, HasParent):
            return self._with_parent(schema, condition)
        return self._with_key(schema, condition)

    def _with_attribute(self, schema: Schema, match: Matches) -> Filter:
        """A field that is an array matches by any of its items."""
        field, given = self._owning(schema, match.column), self._viewer.values_of(match.attribute)
        held = field.element_type if field.type == "array" else field.type

        def as_held(value: Any) -> str | int:
            is_flag = isinstance(value, bool) and held in ("bool", UNTYPED)
            if (choice := value if is_flag else converted(value, held)) is None:
                raise wrong_type(match.attribute)
            return choice

        choices = list(map(as_held, given))
        if field.type == "array":
            return joined(
                "or", [Filter(f"(array_contains({field.name}, {literal(each)}))") for each in choices]
            )
        if held == UNTYPED:  # Nothing says whether it holds 7 or "7".
            choices += [other for each in choices if (other := _in_the_other_type(each)) is not None]
        return self._among(schema, field, choices)

    def _among(self, schema: Schema, field: Field, choices: list[Any]) -> Filter:
        try:
            return among(Value(field.name, field.type), list(dict.fromkeys(choices)))
        except Refused:  # Its words name the field, which may be hidden.
            raise QueryFailed(
                f"A rule for {self._policy.mention(schema.name)} compares an undeclared field with more than "
                f"{MAX_UNTYPED_CHOICES} values. The operator must declare the field."
            ) from None

    def _with_parent(self, schema: Schema, condition: HasParent) -> Filter:
        via = condition.via
        field, parent = self._owning(schema, via.column), self._schema_of(via.table)
        parent_key = self._owning(parent, via.key)
        found = self._read_values(parent, self._compile(parent, condition.parent), parent_key.name, WINDOW)
        ids = [id for id in values_at(found, []) if _fits(id, UNTYPED)]
        if max(len(found), len(ids)) >= WINDOW:
            raise QueryFailed(
                f"{self._policy.mention(schema.name)} can't be queried: its rows belong to more than "
                f"{WINDOW - 1:,} of {self._policy.mention(via.table)}. The operator must give it a tenant field."
            )
        # An untyped key may be 7 in one tenant's parent and "7" in another's, so it is never converted.
        convert = converted if parent_key.type != UNTYPED else _unconverted
        choices = [choice for id in ids if (choice := convert(id, field.type)) is not None]
        if ids and not choices:
            raise self._mismatch(schema, f"its parents have {_type_name(ids[0])}", field.full_type)
        filter = self._among(schema, field, choices)
        if field.type == UNTYPED and choices and not self._matches_some(schema, filter):
            others = [other for id in choices if (other := _in_the_other_type(id)) is not None]
            if others and self._matches_some(schema, self._among(schema, field, others)):
                raise self._mismatch(schema, f"its parents have {_type_name(ids[0])}", _type_name(others[0]))
        return filter

    def _with_key(self, schema: Schema, condition: HoldsKey | ListsKey) -> Filter:
        field, is_list = self._owning(schema, condition.column), isinstance(condition, ListsKey)
        held = field.element_type if is_list and field.type == "array" else field.type

        def holding(key: str | int) -> Filter:
            if is_list:
                kind = "array" if field.type == "array" else "json"
                return Filter(f"({kind}_contains({field.name}, {literal(key)}))")
            return Filter(f"({field.name} == {literal(key)})")

        def is_held(key: str | int) -> bool:
            return self._matches_some(schema, holding(key))

        given = f"the key is {_type_name(self._key)}"
        other = _in_the_other_type(self._key)
        if not _fits(self._key, held):
            # That no row has the converted key is as likely a wrong key as an empty tenant.
            if other is None or not _fits(other, held) or not is_held(other):
                raise self._mismatch(schema, given, field.full_type)
            return holding(other)
        if held == UNTYPED and other is not None and not is_held(self._key) and is_held(other):
            raise self._mismatch(schema, given, _type_name(other))
        return holding(self._key)

    def _matches_some(self, schema: Schema, filter: Filter) -> bool:
        return bool(self._read_values(schema, filter, schema.primary.name, 1))

    def _owning(self, schema: Schema, name: str) -> Field:
        if not (field := schema.find(name)):
            raise self._outdated(schema)
        return field

    def _outdated(self, schema: Schema) -> Unavailable:
        name = self._policy.mention(schema.name)
        return Unavailable(f"{name} no longer matches its policy. `descant doctor` gives the cause.")

    def _mismatch(self, schema: Schema, given: str, stored: str) -> QueryFailed:
        # Not Unavailable: one tenant's bad key must not open the breaker for all.
        return QueryFailed(
            f"This tenant's key has the wrong type for {self._policy.mention(schema.name)}: {given}, and its "
            f"rows name their owners by {stored}. The operator must mend it."
        )


def _in_the_other_type(key: str | int) -> str | int | None:
    return converted(key, "int64" if isinstance(key, str) else "varchar")


def _type_name(key: Any) -> str:
    return "text" if isinstance(key, str) else "a number"


def _unconverted(key: Any, field_type: str) -> str | int | None:
    return key if _fits(key, field_type) else None


def _fits(key: Any, field_type: str) -> bool:
    try:
        check_key(key)
    except ValueError:
        return False
    return field_type == UNTYPED or field_type in (TEXTS if isinstance(key, str) else INTEGERS)

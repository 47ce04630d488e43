"""Writes, in SQL, the condition that a table's visible rows meet."""

import json
import re
import uuid
from dataclasses import dataclass, field
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.policy import GroupVia
from datasources.stores.postgres.catalog import Attribute, Catalog, Relation
from datasources.stores.postgres.conditions import write_condition
from datasources.stores.postgres.syntax import quote_name, quote_text
from datasources.stores.protocol import Viewer, wrong_type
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
)

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,40}")
_TEXTS = ("text", "varchar", "bpchar", "citext")
_BOUNDS = {"int2": 2**15, "int4": 2**31, "int8": 2**63}
_INTEGERS = tuple(_BOUNDS)


@dataclass
class Ownership:
    """For one query."""

    catalog: Catalog
    viewer: Viewer
    #: Whether a `where` that was written could raise an error that quotes a hidden value.
    may_quote_hidden: bool = field(default=False, init=False)

    def of(self, relation: Relation, alias: str, *, at_scan: bool = False) -> str:
        """With `at_scan`, a parent is looked up as each row is read, and not joined later."""
        return self._write(relation.rows, relation, alias, at_scan)

    def _write(self, condition: Condition, relation: Relation, alias: str, at_scan: bool) -> str:
        if relation.row_security.trouble:
            raise Refused(
                "The database's own row security keeps this source from reading all of "
                f"{self.catalog.mention(relation)}, so an answer could be wrong. An administrator must add "
                "`session` to the source, or admit its role: `descant doctor` says how."
            )
        match condition:
            case HoldsKey(column):
                return self._holds_key(relation, alias, relation.attributes[column])
            case ListsKey(column):
                return self._lists_key(relation, alias, relation.attributes[column])
            case Unowned(column):
                return f"{quote_name(alias, column)} IS NULL"
            case Matches():
                return self._matches(condition, alias, relation.attributes[condition.column])
            case NoRows():
                return "false"
            case HasParent():
                exists = self._has_parent(condition, relation, alias)
                return checked_at_scan(exists) if at_scan else exists
            case AnyOf(parts):
                return f"({' OR '.join(self._write(part, relation, alias, False) for part in parts)})"
            case AllOf(parts):
                return self._all_of(parts, relation, alias, at_scan)
            case Passes():
                return self._all_of((condition,), relation, alias, at_scan)

    def _all_of(self, parts: tuple[Condition, ...], relation: Relation, alias: str, at_scan: bool) -> str:
        written: list[str] = []
        for part in parts:
            if not isinstance(part, Passes):
                sql = self._write(part, relation, alias, at_scan)
                if written and _reads_a_computed_column(part, relation):
                    self.may_quote_hidden = True
                    sql = only_after(" AND ".join(written), sql)
                written.append(sql)
                continue
            where = write_condition(part.where, relation, alias, self.catalog)
            self.catalog.refuse_guesses_in_a_rule(relation, where.reads, self.viewer)
            # In a group, the condition also runs on rows of the tenant that are not the member's.
            in_a_group = self.catalog.tenants_relations is not None
            if where.may_fail and (
                in_a_group or any(not each.shown or each.hidden_keys for each in where.reads)
            ):
                self.may_quote_hidden = True
            written.append(only_after(" AND ".join(written), where.sql) if where.may_fail else where.sql)
        return " AND ".join(written) or "true"

    def _has_parent(self, condition: HasParent, relation: Relation, alias: str) -> str:
        via = condition.via
        parent, parent_alias = self.catalog.parent_in(condition), f"{alias}_"
        key, column = parent.attributes[via.key], relation.attributes[via.column]
        left, right, equals = quote_name(parent_alias, via.key), quote_name(alias, via.column), _equals(key)
        # A polymorphic column often holds its parents' numbers and UUIDs as text.
        if (key.base_type in _TEXTS) != (column.base_type in _TEXTS):
            left, right = (f"CAST({side} AS pg_catalog.text)" for side in (left, right))
            equals = "OPERATOR(pg_catalog.=)"
        table = f"{quote_name(parent.schema, parent.name)} AS {parent_alias}"
        joined, owned = f"{left} {equals} {right}", self._write(condition.parent, parent, parent_alias, False)
        if isinstance(via, GroupVia) and _is_computed(key, parent):
            self.may_quote_hidden = True
            keys = f"SELECT {quote_name(parent_alias, via.key)} FROM {table} WHERE {owned} OFFSET 0"
            return f"EXISTS (SELECT FROM ({keys}) AS {parent_alias} WHERE {joined})"
        return f"EXISTS (SELECT FROM {table} WHERE {joined} AND {owned})"

    def _matches(self, match: Matches, alias: str, attribute: Attribute) -> str:
        values, held = self.viewer.values_of(match.attribute), attribute.base_type.removeprefix("_")
        if not all(fits(value, held) and isinstance(value, bool) == (held == "bool") for value in values):
            raise wrong_type(match.attribute)
        # The server would raise an error for a value that the column can't hold.
        if attribute.choices:
            values = [value for value in values if str(value) in attribute.choices]
        elif held in _INTEGERS:
            values = [int(value) for value in values if -_BOUNDS[held] <= int(value) < _BOUNDS[held]]
        if not values:
            return "false"
        column, equals = quote_name(alias, attribute.name), _equals(attribute)
        if attribute.base_type.startswith("_"):
            return f"{column} OPERATOR(pg_catalog.&&) {quote_text(_array_of(values))}"
        if len(values) == 1:
            return f"{column} {equals} {quote_text(str(values[0]))}"
        return f"{column} {equals} ANY ({quote_text(_array_of(values))})"

    def _holds_key(self, relation: Relation, alias: str, attribute: Attribute) -> str:
        key = self._key_for(relation, attribute)
        value = str(key) if attribute.base_type in _INTEGERS else quote_text(str(key))
        return f"{quote_name(alias, attribute.name)} {_equals(attribute)} {value}"

    def _lists_key(self, relation: Relation, alias: str, attribute: Attribute) -> str:
        key = self._key_for(relation, attribute)
        members = json.dumps([key]) if attribute.base_type == "jsonb" else _array_of([key])
        return f"{quote_name(alias, attribute.name)} OPERATOR(pg_catalog.@>) {quote_text(members)}"

    def _key_for(self, relation: Relation, attribute: Attribute) -> Any:
        if not fits(self.viewer.key, attribute.base_type.removeprefix("_")):
            raise self.catalog.key_does_not_fit(relation)
        return self.viewer.key


def _reads_a_computed_column(part: Condition, relation: Relation) -> bool:
    """Whether it is a group's rule that does."""
    if isinstance(part, HasParent) and isinstance(part.via, GroupVia):
        return _is_computed(relation.attributes[part.via.column], relation)
    return isinstance(part, Matches) and _is_computed(relation.attributes[part.column], relation)


def _is_computed(attribute: Attribute, relation: Relation) -> bool:
    """A view's expression could fail on another tenant's row, and quote it."""
    return not relation.stored and not attribute.plain


def checked_at_scan(condition: str) -> str:
    """Keeps EXISTS from becoming a join, while other tables can still reach this one through its indexes."""
    return f"({condition}) IS TRUE"


def only_after(owned: str, fallible: str) -> str:
    """The planner orders the parts of an AND as it likes, but keeps to the order of a CASE."""
    return f"CASE WHEN {owned} THEN {fallible} ELSE false END" if owned else fallible


def _array_of(values: list[Any]) -> str:
    """As text, which takes the type of the column that it is compared with."""
    escaped = (str(value).replace("\\", "\\\\").replace('"', '\\"') for value in values)
    return "{" + ",".join(f'"{text}"' for text in escaped) + "}"


def _equals(attribute: Attribute) -> str:
    return f"OPERATOR({quote_name(attribute.operator_schema)}.=)"


def fits(key: Any, base_type: str) -> bool:
    if base_type in (*_INTEGERS, "numeric"):
        return bool(_WHOLE_NUMBER.fullmatch(str(key)))
    if base_type == "uuid":
        try:
            uuid.UUID(str(key))
        except ValueError:
            return False
    return True

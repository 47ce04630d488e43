"""Writes, in SQL, the condition that a table's visible rows meet."""

import json

from datasources.stores.mysql import keys
from datasources.stores.mysql.catalog import Attribute, Kind, Relation
from datasources.stores.mysql.conditions import write_condition
from datasources.stores.mysql.scopes import Writing
from datasources.stores.mysql.syntax import quote_name, quote_text
from datasources.stores.mysql.terms import Term, walk
from datasources.stores.policy import Via
from datasources.stores.protocol import wrong_type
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


class Ownership:
    """For one query."""

    def __init__(self, writing: Writing) -> None:
        self._writing, self._catalog, self._viewer = writing, writing.catalog, writing.viewer

    def of(self, relation: Relation, alias: str) -> str:
        return self._write(relation.rows, relation, alias)

    def _write(self, condition: Condition, relation: Relation, alias: str) -> str:
        match condition:
            case HoldsKey(column):
                attribute = relation.attributes[column]
                if (held := keys.as_held(self._viewer.key, attribute.type)) is None:
                    raise self._catalog.key_does_not_fit(relation)
                return keys.is_among(quote_name(alias, column), attribute, [held])
            case ListsKey(column):
                return _lists(quote_name(alias, column), self._viewer.key)
            case Unowned(column):
                return f"{quote_name(alias, column)} IS NULL"
            case Matches(column, name):
                return self._matches(name, quote_name(alias, column), relation.attributes[column])
            case NoRows():
                return "FALSE"
            case HasParent():
                return self._has_parent(condition, relation, alias)
            case AnyOf(parts):
                return f"({' OR '.join(self._write(part, relation, alias) for part in parts)})"
            case AllOf(parts):
                return self._all_of(parts, relation, alias)
            case Passes():
                return self._all_of((condition,), relation, alias)

    def _all_of(self, parts: tuple[Condition, ...], relation: Relation, alias: str) -> str:
        written: list[str] = []
        for part in parts:
            if not isinstance(part, Passes):
                written.append(self._write(part, relation, alias))
                continue
            where = write_condition(part.where, relation, alias, self._writing)
            self._catalog.refuse_guesses_in_a_rule(relation, _values_read(where), self._viewer)
            written.append(where.sql if where.is_harmless else only_after(" AND ".join(written), where.sql))
        return " AND ".join(written) or "TRUE"

    def _has_parent(self, condition: HasParent, relation: Relation, alias: str) -> str:
        """As IN, which both servers can run as a join in either direction."""
        via, parent, parent_alias = condition.via, self._catalog.parent_in(condition), f"{alias}_"
        column, key = quote_name(alias, via.column), quote_name(parent_alias, via.key)
        own, its = relation.attributes[via.column], parent.attributes[via.key]
        if not is_plain_join(via, relation, parent):
            can_use_index = own.kind == its.kind == Kind.TEXT and own.collation == its.collation
            exact = keys.as_bytes(column, own), keys.as_bytes(key, its)
            column, key = (f"{column}, {exact[0]}", f"{key}, {exact[1]}") if can_use_index else exact
        owned = self._write(condition.parent, parent, parent_alias)
        table = f"{quote_name(parent.schema, parent.name)} AS {parent_alias}"
        return f"({column}) IN ({self._catalog.select} {key} FROM {table} WHERE {owned})"

    def _matches(self, name: str, column: str, attribute: Attribute) -> str:
        values = self._viewer.values_of(name)
        if attribute.kind == Kind.JSON:
            return f"({' OR '.join(_lists(column, value) for value in values) or 'FALSE'})"
        if any(isinstance(value, bool) for value in values) and not attribute.is_flag:
            raise wrong_type(name)
        held = [
            keys.as_held(int(value) if isinstance(value, bool) else value, attribute.type) for value in values
        ]
        if None in held or not keys.can_hold_keys(attribute):
            raise wrong_type(name)
        return keys.is_among(column, attribute, [each for each in held if each is not None])


def is_plain_join(via: Via, relation: Relation, parent: Relation) -> bool:
    """Whether `=` is enough. Where a foreign key leads to a unique one, the database says which row is meant."""
    is_declared = relation.link(via.column, via.table, via.key) and (via.key,) in parent.unique
    is_declared_back = parent.link(via.key, relation.label, via.column) and (via.column,) in relation.unique
    is_exact = keys.are_exact(relation.attributes[via.column], parent.attributes[via.key])
    return bool(is_exact or is_declared or is_declared_back)


def only_after(owned: str, fallible: str) -> str:
    """The optimizer orders the parts of an AND as it likes, but keeps to the order of a CASE."""
    return f"CASE WHEN {owned} THEN {fallible} ELSE FALSE END" if owned else fallible


def _lists(column: str, value: object) -> str:
    """7 and "7" are one key, and an application may have stored either."""
    is_number = keys.as_held(value, "bigint") == str(value)
    text = json.dumps(str(value) if is_number else value)
    # MariaDB compares JSON's strings as they were written, and libraries escape different characters.
    spellings = (
        [str(value)] if is_number else [json.dumps(value, ensure_ascii=False), text.replace("/", "\\/")]
    )
    listed = quote_text(f"[{', '.join(dict.fromkeys([text, *spellings]))}]")
    tests = [f"JSON_TYPE({column}) = 'ARRAY'", f"JSON_OVERLAPS({column}, {listed})"]
    if is_number:  # MariaDB compares JSON's numbers as floats, which takes long neighbours for one.
        tests.append(f"{column} REGEXP '[^0-9.-]{value}[^0-9]'")
    return f"({' AND '.join(tests)})"


def _values_read(where: Term) -> list[Attribute]:
    """Beyond asking whether they are null."""
    found = walk([where], lambda term: () if term.tests_null and term.parts[0].field else term.parts)
    return [term.field.attribute for term in found if term.field and term.field.attribute]

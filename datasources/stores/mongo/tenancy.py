"""The filter that matches exactly the documents of a collection that one member sees."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.mongo import keys
from datasources.stores.mongo.expressions import Filter, prefixes_of
from datasources.stores.mongo.rules import filter_of
from datasources.stores.policy import Policy, Via
from datasources.stores.protocol import Viewer, wrong_type
from datasources.stores.shapes import values_at
from datasources.stores.visibility import (
    AllOf,
    AnyOf,
    Condition,
    HasParent,
    HoldsKey,
    Matches,
    NoRows,
    Passes,
    Unowned,
    visible_rows,
)

MAX_PARENTS = 100_000
#: How many ids to look for first, since sending them all takes as long as the query.
_FIRST_TRY = 100
_NOTHING: Filter = {"_id": {"$in": []}}

#: Given a collection, a filter, a field and a limit: that field's value in each matching document.
ReadValues = Callable[[str, Filter, str, int], list[Any]]


@dataclass(frozen=True)
class _Field:
    """One that tells whose a document is, in the documents that pass `where`."""

    collection: str
    path: str
    where: tuple[Filter, ...]
    #: The collection, for messages. Not the path, which may be hidden.
    mention: str
    is_list: bool = False
    via: Via | None = None

    def __str__(self) -> str:
        return self.mention

    def meeting(self, condition: Filter) -> Filter:
        return {self.path: condition} if self.is_list else _single_valued(self.path, condition)


class TenantFilters:
    def __init__(self, policy: Policy, viewer: Viewer, read_values: ReadValues, byte_order: int) -> None:
        self._policy, self._viewer = policy, viewer
        self._read_values, self._byte_order = read_values, byte_order
        self._made: dict[str, Filter] = {}
        self._parents: dict[tuple[str, str, str], list[Any]] = {}
        #: A list of parents holds text, which a case-insensitive collation would match too widely.
        self.need_exact_collation = False

    def of(self, collection: str) -> Filter:
        if collection not in self._made:
            self._made[collection] = self._compile(collection, visible_rows(self._policy, collection))
        return self._made[collection]

    def _compile(self, collection: str, condition: Condition, where: tuple[Filter, ...] = ()) -> Filter:
        if isinstance(condition, Passes):
            return filter_of(condition.where)
        if isinstance(condition, AllOf):
            # Not a group's: among fewer documents, another tenant's "7" could pass for a spelling of 7.
            sources = (part for part in condition.parts if isinstance(part, Passes) and not part.is_a_groups)
            where += tuple(filter_of(part.where) for part in sources)
        if isinstance(condition, AllOf | AnyOf):
            parts = [self._compile(collection, part, where) for part in condition.parts]
            return {"$and" if isinstance(condition, AllOf) else "$or": parts} if parts else {}
        if isinstance(condition, NoRows):
            return _NOTHING
        field_at = partial(_Field, collection, where=where, mention=self._policy.mention(collection))
        if isinstance(condition, Matches):
            return self._with_attribute(field_at(condition.column, is_list=True), condition)
        if isinstance(condition, Unowned):
            return _unowned(condition.column)
        if isinstance(condition, HasParent):
            field = field_at(condition.via.column, via=condition.via)
            ids = self._parent_keys(collection, condition)
        else:
            field = field_at(condition.column, is_list=not isinstance(condition, HoldsKey))
            ids = [keys.decode_key(self._viewer.key)]
        return self._holding(field, self._as_stored(field, ids))

    def _with_attribute(self, field: _Field, match: Matches) -> Filter:
        """A field that holds a list matches by any of its items."""
        if not (values := self._viewer.values_of(match.attribute)):
            return _NOTHING
        flags = [value for value in values if isinstance(value, bool)]
        if flags and not self._values(field, field.meeting({"$type": "bool"})) and self._first_value(field):
            raise wrong_type(match.attribute)
        try:
            by_type = _by_type(value for value in values if not isinstance(value, bool))
            ids = [id for group in by_type for id in self._as_stored(field, group)]
        except Refused:
            raise wrong_type(match.attribute) from None
        return self._holding(field, [*flags, *ids])

    def _parent_keys(self, collection: str, condition: HasParent) -> list[Any]:
        via = condition.via
        # One query may need a collection's documents both as the tenant sees them and as the member does.
        which = via.table, via.key, repr(condition.parent)
        if which not in self._parents:
            parents = self._compile(via.table, condition.parent)
            found = self._read_values(via.table, parents, via.key, MAX_PARENTS + 1)
            ids = [id for id in values_at(found, []) if keys.is_identifier(id)]
            if max(len(found), len(ids)) > MAX_PARENTS:
                raise QueryFailed(
                    f"{self._policy.mention(collection)} can't be queried: its documents belong to more than "
                    f"{MAX_PARENTS:,} of {self._policy.mention(via.table)}. The operator must give it a tenant field."
                )
            self._parents[which] = ids
        return self._parents[which]

    def _holding(self, field: _Field, ids: list[Any]) -> Filter:
        if field.via:
            self.need_exact_collation |= any(isinstance(id, str) for id in ids)
            return field.meeting({"$in": ids})
        each = [field.meeting(_exactly(id)) for id in ids]
        return each[0] if len(each) == 1 else {"$or": each}

    def _as_stored(self, field: _Field, ids: list[Any]) -> list[Any]:
        """The ids in the type that this field has. Raises Refused sooner than match nothing by mistake."""
        groups = _by_type(ids)
        found = [self._matching(field, group) for group in groups]
        if ids and not any(found):
            self._check_comparable(field, ids)
        return [id for group, matching in zip(groups, found, strict=True) for id in matching or group]

    def _matching(self, field: _Field, ids: list[Any]) -> list[Any]:
        """For ids of one type. Empty if no document has one."""
        if self._has_any(field, ids):
            return ids
        others = _by_type(other for id in ids for other in keys.in_other_types(id, self._byte_order))
        present = [id for group in others if self._has_any(field, group) for id in group]
        if not present:
            return []
        # Where both types are in use, 7 and "7" may be two different things.
        both = f"both {keys.type_name(ids[0])} and {keys.type_name(present[0])}"
        if self._has_type_of(field, ids[0]):
            raise _mismatch(field, f"{field} names its owners by {both}")
        if field.via and self._read_values(field.via.table, {field.via.key: {"$in": present}}, "_id", 1):
            raise _mismatch(field, f"{self._policy.mention(field.via.table)} has the same key as {both}")
        return present

    def _check_comparable(self, field: _Field, ids: list[Any]) -> None:
        """That no document matches is an answer only if one could have."""
        given = f"{'its parents have' if field.via else 'the key is'} {keys.type_name(ids[0])}"
        for name, order in keys.BYTE_ORDERS.items():
            reordered = [each for id in ids for each in keys.reordered(id, self._byte_order, order)]
            if reordered and self._has_any(field, reordered):
                raise _mismatch(
                    field,
                    f"{given}, and {field} has UUID of subtype 3 with its bytes in another order",
                    f"add uuidRepresentation={name} to the source's URL",
                )
        spellings = [*ids, *(other for id in ids for other in keys.in_other_types(id, self._byte_order))]
        if not any(self._has_type_of(field, group[0]) for group in _by_type(spellings)):
            for stored in self._first_value(field):
                raise _mismatch(field, f"{given}, and {field} names its owners by {keys.type_name(stored)}")

    def _first_value(self, field: _Field) -> list[Any]:
        """Empty if no document has one."""
        found = self._values(field, {field.path: {"$nin": [None, []]}})
        return [each[0] if field.is_list and isinstance(each, list) else each for each in found if each != []]

    def _has_any(self, field: _Field, ids: list[Any]) -> bool:
        tries = [ids[:_FIRST_TRY], ids[_FIRST_TRY:]]
        return any(self._values(field, self._holding(field, some)) for some in tries if some)

    def _has_type_of(self, field: _Field, id: Any) -> bool:
        return bool(self._values(field, field.meeting(keys.of_the_same_type(id))))

    def _values(self, field: _Field, filter: Filter) -> list[Any]:
        return self._read_values(field.collection, {"$and": [filter, *field.where]}, field.path, 1)


def _mismatch(field: _Field, cause: str, remedy: str = "mend the key, the policy or the data") -> Refused:
    return Refused(f"This tenant's documents in {field} can't be told: {cause}. The operator must {remedy}.")


def _by_type(ids: Iterable[Any]) -> list[list[Any]]:
    groups = defaultdict(list)
    for id in ids:
        groups[keys.type_name(id)].append(id)
    return list(groups.values())


def _exactly(id: Any) -> Filter:
    # A collation can make `acme` equal `ACME`, but has no say in a pattern.
    return {"$eq": id} | ({"$regex": rf"\A{re.escape(id)}\z"} if isinstance(id, str) else {})


def _single_valued(path: str, condition: Filter) -> Filter:
    """MongoDB matches a value against each item of an array, anywhere along the path."""
    return {
        "$and": [{path: condition}, *({each: {"$not": {"$type": "array"}}} for each in prefixes_of(path))]
    }


def _unowned(path: str) -> Filter:
    """`org.id` is also missing where `org` is itself an id, and that document has an owner."""
    above = [{"$or": [{each: None}, {each: {"$type": "object"}}]} for each in prefixes_of(path)[:-1]]
    return {"$and": [_single_valued(path, {"$eq": None}), *above]}

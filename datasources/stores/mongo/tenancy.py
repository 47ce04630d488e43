"""The filter that matches exactly one tenant's documents in a collection."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any
from uuid import UUID

from bson import Decimal128, ObjectId

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.mongo import extended_json
from datasources.stores.mongo.expressions import Filter
from datasources.stores.policy import Policy

MAX_PARENTS = 100_000
# Not null, which matches a missing field; not a pattern or an array, which match more than themselves.
_IDENTIFIERS = (ObjectId, str, int, float, Decimal128, UUID, bytes, datetime)

#: Given a collection, a filter, a field and a limit: that field's value in each matching document.
ReadValues = Callable[[str, Filter, str, int], list[Any]]


def decode_key(key: Any) -> Any:
    try:
        value = extended_json.decode(key)
    except Refused as error:
        raise ValueError(str(error)) from None
    if isinstance(value, bool) or not isinstance(value, _IDENTIFIERS):
        raise ValueError('a key in MongoDB is text, a number, {$oid: "…"} or {$uuid: "…"}')
    return value


class TenantFilters:
    def __init__(self, policy: Policy, key: Any, read_values: ReadValues) -> None:
        self._policy, self._key, self._read_values = policy, key, read_values
        self._made: dict[str, Filter] = {}
        #: A list of parents holds text, which a case-insensitive collation would match too widely.
        self.need_exact_collation = False

    def of(self, collection: str) -> Filter:
        if collection not in self._made:
            self._made[collection] = self._make(collection)
        return self._made[collection]

    def _make(self, collection: str) -> Filter:
        rule = self._policy.rule(collection)
        assert rule, "the guard lets only listed collections through"
        if rule.shared:
            return {}
        if rule.via:
            parents = self._read_values(
                rule.via.table, self.of(rule.via.table), rule.via.key, MAX_PARENTS + 1
            )
            if len(parents) > MAX_PARENTS:
                raise QueryFailed(
                    f"`{collection}` can't be queried: its documents belong to more than {MAX_PARENTS:,} of "
                    f"`{rule.via.table}`. The operator must give it a tenant field."
                )
            ids = [parent for parent in parents if isinstance(parent, _IDENTIFIERS)]
            self.need_exact_collation |= any(isinstance(id, str) for id in ids)
            return _single_valued(rule.via.column, {"$in": ids})
        key = decode_key(self._key)
        equals: Filter = {"$eq": key}
        if isinstance(key, str):  # A collation can make `acme` equal `ACME`, but has no say in a pattern.
            equals["$regex"] = rf"\A{re.escape(key)}\z"
        return {rule.tenant_list: equals} if rule.tenant_list else _single_valued(str(rule.tenant), equals)


def _single_valued(path: str, condition: Filter) -> Filter:
    """MongoDB matches a value against each item of an array, anywhere along the path."""
    parts = path.split(".")
    no_arrays = [{".".join(parts[:end]): {"$not": {"$type": "array"}}} for end in range(1, len(parts) + 1)]
    return {"$and": [{path: condition}, *no_arrays]}

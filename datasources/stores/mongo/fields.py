"""Which fields of a collection's documents exist for a tenant. Pure."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

from datasources.stores.mongo.expressions import (
    WHOLE_DOCUMENT,
    is_plain_name,
    outermost,
    prefixes_of,
    top_of,
    touches,
)
from datasources.stores.policy import Policy

#: An expression: the names of a document's top-level fields.
FIELD_NAMES = {"$map": {"input": {"$objectToArray": "$$ROOT"}, "in": "$$this.k"}}


@dataclass(frozen=True)
class Shown:
    hidden: tuple[str, ...]
    columns: tuple[str, ...] | None
    #: The top-level fields that there were at the last `apply`. None for all.
    admitted: frozenset[str] | None

    @classmethod
    def of(cls, policy: Policy, collection: str) -> Self:
        rule, admitted = policy.rule(collection), policy.admitted(collection)
        assert rule, "the guard lets only listed collections through"
        # A collection that was empty has no other field, but its documents will have this one.
        return cls(rule.hidden, rule.columns, None if admitted is None else frozenset({"_id", *admitted}))

    def withholds(self, path: str) -> bool:
        """Whether the rule takes away some of what is at this path."""
        is_listed = self.columns is None or any(prefix in self.columns for prefix in prefixes_of(path))
        return touches(path, self.hidden) or not is_listed

    def awaits(self, path: str) -> bool:
        """Whether the next `apply` would show something at this path, if a document has it."""
        if self.admitted is None or (top := top_of(path)) in self.admitted or top in self.hidden:
            return False
        return path == WHOLE_DOCUMENT or self.columns is None or top in map(top_of, self.columns)

    def is_as_stored(self, path: str) -> bool:
        return not self.withholds(path) and not self.awaits(path)

    def removal(self, keeping: Iterable[str] = ()) -> list[dict[str, Any]]:
        """The stages that take away all the rest."""
        unset: list[dict[str, Any]] = [{"$unset": path} for path in self.hidden]
        if self.columns is not None:
            kept = [path for path in self.columns if not self.awaits(path)]
        elif self.admitted is not None:
            kept = sorted(filter(is_plain_name, self.admitted))
        else:
            return unset
        if not (kept := outermost([*kept, *keeping])):
            return [{"$replaceWith": {"$literal": {}}}]  # A projection of nothing would keep everything.
        without_id = {} if "_id" in map(top_of, kept) else {"_id": 0}
        return [{"$project": dict.fromkeys(kept, 1) | without_id}, *unset]


def entries_of(document: str, names: Collection[str], *, among: bool) -> dict[str, Any]:
    """An expression: the document's `{k, v}` pairs whose names are among these, or are not."""
    # In bytes, since $in would ignore case under some collations. No name has a NUL in it.
    listed = {"$literal": "\0".join(["", *sorted(names), ""])}
    position = {"$indexOfBytes": [listed, {"$concat": ["\0", "$$this.k", "\0"]}]}
    return {
        "$filter": {
            "input": {"$objectToArray": document},
            "cond": {"$gte" if among else "$lt": [position, 0]},
        }
    }

"""Refuses a query whose answer would depend on a field that doesn't exist for the tenant yet, or at all."""

from collections.abc import Callable
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.mongo.expressions import WHOLE_DOCUMENT, Filter, top_of
from datasources.stores.mongo.fields import Shown, entries_of
from datasources.stores.mongo.guard import Confined, IndexUse
from datasources.stores.objects import quoted
from datasources.stores.policy import Policy

_ADVICE = "It waits for the operator's next `descant apply`."


def check_fields(
    query: Confined,
    policy: Policy,
    tenant_has: Callable[[str, Filter], bool],
    indexes_of: Callable[[str], list[dict[str, Any]]],
) -> None:
    def is_waiting(collection: str, path: str) -> bool:
        shown = Shown.of(policy, collection)
        if not shown.awaits(path):
            return False
        if path != WHOLE_DOCUMENT:
            return tenant_has(collection, {top_of(path): {"$exists": True}})
        others = entries_of("$$ROOT", shown.admitted or (), among=False)
        return tenant_has(collection, {"$expr": {"$gt": [{"$size": others}, 0]}})

    for collection, field in sorted(query.named):
        if is_waiting(collection, field):
            what = "A field" if field == WHOLE_DOCUMENT else f"The field {quoted(field)}"
            raise Refused(f"{what} of `{collection}` is newer than the source's policy. {_ADVICE}")
    for use in query.index_uses:
        shown = Shown.of(policy, use.collection)
        paths = _paths_searched(use, indexes_of(use.collection))
        if any(map(shown.withholds, paths or [WHOLE_DOCUMENT])):
            raise Refused(f"{use.operator} is not available on `{use.collection}`. Use $regex or $geoWithin.")
        if any(is_waiting(use.collection, path) for path in paths):
            raise Refused(
                f"{use.operator} would search a field of `{use.collection}` that is newer than the "
                f"source's policy. {_ADVICE}"
            )


def _paths_searched(use: IndexUse, indexes: list[dict[str, Any]]) -> list[str]:
    if use.key:
        return [use.key]
    if not indexes:  # Not even that of `_id`, so they can't be listed, and may cover anything.
        return [WHOLE_DOCUMENT]
    if use.operator == "$text":
        return [
            path.removesuffix("$**").rstrip(".") for index in indexes for path in index.get("weights", ())
        ]
    return [path for index in indexes for path, kind in index["key"].items() if kind in ("2d", "2dsphere")]

"""The wiki's probes, as pipelines."""

from collections.abc import Sequence
from typing import Any

from datasources.stores.probes import MAX_VALUES, VALUE_CHARS, Field, Run, Tally, WithoutJoins

DOCUMENTS = 5000


class MongoProbes(WithoutJoins):
    def count(self, run: Run, table: str) -> int:
        rows = run({"collection": table, "pipeline": [{"$count": "n"}]}).rows
        return int(rows[0][0]) if rows else 0  # `$count` gives no document for none.

    def tally(self, run: Run, table: str, fields: Sequence[Field]) -> list[Tally]:
        # No path can reach a key that starts with `$` or is empty.
        paths = {
            f"c{at}": f"${field.name}"
            for at, field in enumerate(fields)
            if all(key and not key.startswith("$") for key in field.path)
        }
        if not paths:
            return [{} for _ in fields]
        pipeline = [
            {"$sort": {"_id": -1}},
            {"$limit": DOCUMENTS},
            {"$project": {"_id": 0, **paths}},
            {"$facet": {name: _counting(name) for name in paths}},
        ]
        found = run({"collection": table, "pipeline": pipeline})
        groups = dict(zip(found.columns, found.rows[0], strict=True))
        return [{each["_id"]: each["n"] for each in groups.get(f"c{at}", ())} for at in range(len(fields))]


def _counting(name: str) -> list[dict[str, Any]]:
    value = f"${name}"
    start = {"$cond": [{"$isNumber": value}, value, {"$substrCP": [value, 0, VALUE_CHARS]}]}
    return [
        {"$unwind": value},
        {"$unwind": value},  # A list inside a list of objects.
        {"$match": {name: {"$type": ["string", "int", "long", "double"], "$not": {"$type": "array"}}}},
        {"$group": {"_id": start, "n": {"$sum": 1}}},
        {"$sort": {"n": -1, "_id": 1}},
        {"$limit": MAX_VALUES},
    ]


PROBES = MongoProbes()

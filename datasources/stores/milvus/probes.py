"""The wiki's probes. Milvus can't group, so values are counted here."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from datasources.stores.probes import MAX_VALUES, VALUE_CHARS, Field, Run, Tally, WithoutJoins
from datasources.stores.shapes import values_at

ROWS = 1000


class MilvusProbes(WithoutJoins):
    def count(self, run: Run, table: str) -> int:
        return int(run({"collection": table, "fields": ["count(*)"]}).rows[0][0])

    def tally(self, run: Run, table: str, fields: Sequence[Field]) -> list[Tally]:
        columns = list(dict.fromkeys(field.path[0] for field in fields))
        found = run({"collection": table, "fields": columns, "limit": ROWS})
        rows = [dict(zip(found.columns, row, strict=True)) for row in found.rows]
        values = (values_at(rows, list(field.path)) for field in fields)
        return [dict(Counter(_starts(each)).most_common(MAX_VALUES)) for each in values]


def _starts(values: list[Any]) -> list[str | int]:
    return [
        each[:VALUE_CHARS] if isinstance(each, str) else each for each in values if type(each) in (str, int)
    ]


PROBES = MilvusProbes()

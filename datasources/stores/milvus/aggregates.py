"""Counts. Milvus can't group, so where groups are wanted the rows are fetched and counted here."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from datasources.stores.aggregates import EVERY_ROW, Aggregation, Cell, Filter, Lineage, Path, as_text
from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.milvus import tokens
from datasources.stores.milvus.guard import COUNT, Request
from datasources.stores.milvus.schema import INTEGERS, TEXTS, is_name
from datasources.stores.objects import quoted
from datasources.stores.probes import Run
from datasources.stores.protocol import Rows, Table


class MilvusAggregator:
    knows_its_fields = False

    def path(self, tables: Mapping[str, Table], table: str | None, name: str) -> Path:
        if not (table and is_name(name)):
            raise Refused(f"Milvus can't join, so {quoted(name)} must be one of a `table`'s own fields.")
        return Path(
            column=name, type=next((each.type for each in tables[table].columns if each.name == name), "")
        )

    def query(self, aggregation: Aggregation) -> dict[str, Any]:
        if aggregation.function not in ("count", "count_distinct"):
            raise Refused(f"Milvus has no `{aggregation.function}`. Use `count` or `count_distinct`.")
        if aggregation.time or not aggregation.table:
            raise Refused("In Milvus, a metric has a `table`, and neither a `time` nor a `query`.")
        if not all(isinstance(each, str) for each in (aggregation.where or "", aggregation.expression)):
            raise Refused("In Milvus, `where` is a filter as text, and what is counted is `*` or a field.")
        conditions = [aggregation.where, *map(_condition, aggregation.filters)]
        fields = [each.path.column for each in aggregation.by]
        fields += [each.path.column for each in aggregation.filters if not _condition(each)]
        fields += [aggregation.expression] if aggregation.expression != EVERY_ROW else []
        return {
            "collection": aggregation.table,
            "filter": " and ".join(f"({each})" for each in conditions if each),
            "fields": list(dict.fromkeys(fields)) or [COUNT],
        } | ({"limit": 1} if aggregation.is_trial else {})

    def lineage(self, guarded: Request, aggregation: Aggregation) -> Lineage:
        """The guard has refused what it can't show, so any name in `where` that isn't a word of Milvus is a field."""
        table, declared = guarded.schema.name, {field.name for field in guarded.schema.visible}
        named = {each.path.column for each in aggregation.by} | {aggregation.expression} - {EVERY_ROW}
        words = re.findall(r"\w+", re.sub(r"\"[^\"]*\"|'[^']*'", "", str(aggregation.where or "")))
        named |= set(words) & (declared | (guarded.schema.listed or set()))
        copies = {at: (table, each.path.column) for at, each in enumerate(aggregation.by)}
        return Lineage({table: frozenset(named)}, copies)

    def totals(self, run: Run, aggregation: Aggregation) -> Rows:
        if (query := self.query(aggregation))["fields"] == [COUNT]:
            return run(query)
        cells = self.cells(run, aggregation, [tuple(range(len(aggregation.by)))])
        columns = [*(each.path.column for each in aggregation.by), "count"]
        return Rows(columns, [[*cell.values, cell.size] for cell in cells])

    def cells(self, run: Run, aggregation: Aggregation, sets: Sequence[tuple[int, ...]]) -> list[Cell]:
        if (found := run(self.query(aggregation))).truncated:
            raise QueryFailed(
                f"Milvus can't group, and more than {len(found.rows):,} rows would have to be fetched. "
                "Ask for the total, or for one value with a filter."
            )
        items: dict[tuple[tuple[int, ...], str], list[Any]] = defaultdict(list)
        for row in (dict(zip(found.columns, each, strict=True)) for each in found.rows):
            if all(
                as_text(row[each.path.column]) in each.values
                for each in aggregation.filters
                if not _condition(each)
            ):
                values = [
                    merged.get(str(as_text(row[path.column])), row[path.column])
                    for path, merged in aggregation.by
                ]
                for positions in sets:
                    key = positions, json.dumps([values[at] for at in positions])
                    items[key].append(as_text(row.get(aggregation.expression, EVERY_ROW)))
        cells = []
        for (positions, text), counted in items.items():
            present = [each for each in counted if each is not None]
            size = len(set(present) if aggregation.function == "count_distinct" else present)
            cells.append(Cell(positions, tuple(json.loads(text)), Decimal(size), size, size))
        return cells


def _condition(filter: Filter) -> str:
    """Empty where the field's type is open, so that the filter is applied to the fetched rows."""
    name, type = filter.path.column, filter.path.type
    if type not in TEXTS | INTEGERS:
        return ""
    values: list[str | int] = []
    for text in filter.values:
        with suppress(ValueError):
            if text is not None and (type in TEXTS or abs(int(text)) < 2**63):
                values.append(text if type in TEXTS else int(text))
    among = f"{name} in {tokens.literals(values)}"
    return f"{among} or {name} is null" if None in filter.values else among


AGGREGATOR = MilvusAggregator()

"""Counts. Milvus can't group, so where groups are wanted the rows are fetched and counted here."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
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

_BOOLEAN = "bool"
#: Of one request.
_MOST_ROWS = 10_000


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
        limit = 1 if aggregation.is_trial else _is_partial(aggregation) and aggregation.first_rows
        return {
            "collection": aggregation.table,
            "filter": " and ".join(f"({each})" for each in conditions if each),
            "fields": list(dict.fromkeys(fields)) or [COUNT],
        } | ({"limit": min(limit, _MOST_ROWS)} if limit else {})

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
        if (found := run(self.query(aggregation))).truncated and not _is_partial(aggregation):
            raise QueryFailed(
                f"Milvus can't group, and more than {len(found.rows):,} rows would have to be fetched. "
                "Ask for the total, or for one value with a filter."
            )
        groupings: list[tuple[str, Mapping[Any, str]]] = [
            (each.path.column, each.as_texts) for each in aggregation.by
        ]
        items: dict[tuple[tuple[int, ...], str], list[Any]] = defaultdict(list)
        for row in (dict(zip(found.columns, each, strict=True)) for each in found.rows):
            if all(
                as_text(row[each.path.column]) in each.values
                for each in aggregation.filters
                if not _condition(each)
            ):
                values = [texts.get(as_text(row[name]), row[name]) for name, texts in groupings]
                for positions in sets:
                    key = positions, json.dumps([values[at] for at in positions])
                    items[key].append(as_text(row.get(aggregation.expression, EVERY_ROW)))
        cells = []
        for (positions, text), counted in items.items():
            present = [each for each in counted if each is not None]
            size = len(set(present) if aggregation.function == "count_distinct" else present)
            cells.append(Cell(positions, tuple(json.loads(text)), Decimal(size), size, size))
        return cells


def _is_partial(aggregation: Aggregation) -> bool:
    """Whether some of the rows will do. They won't if a filter has yet to be applied to them."""
    return bool(aggregation.first_rows) and all(map(_condition, aggregation.filters))


def _condition(filter: Filter) -> str:
    """Empty where the field's type is open, so that the filter is applied to the fetched rows."""
    name, type = filter.path.column, filter.path.type
    texts = [text for text in filter.values if text is not None]
    if type in TEXTS:
        among = f"{name} in {tokens.literals(texts)}"
    elif type in INTEGERS:
        numbers = [int(text) for text in texts if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text)]
        among = f"{name} in {tokens.literals([each for each in numbers if abs(each) < 2**63])}"
    elif type == _BOOLEAN:
        among = f"{name} in [{', '.join(text for text in texts if text in ('true', 'false'))}]"
    else:
        return ""
    return f"{among} or {name} is null" if None in filter.values else among


AGGREGATOR = MilvusAggregator()

"""Aggregates, as pipelines.

Each first folds the documents into their finest groups. Those are joined to parents, once for each key, and
grouped again, so a million documents cost a few look-ups.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from datasources.stores.aggregates import (
    EVERY_ROW,
    PERIOD_END,
    PERIOD_START,
    Aggregation,
    Cell,
    Filter,
    Grouping,
    Lineage,
    Path,
    as_number,
    as_text,
    whole_sets,
)
from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.mongo.guard import EXAMPLE, Confined, Stage
from datasources.stores.objects import parse_object
from datasources.stores.probes import Run
from datasources.stores.protocol import ForeignKey, Rows, Table

#: By the part of a metric: the operator that MongoDB names when that part has the wrong type.
_COMPLAINTS = {"value": "$multiply", "time": "$dateTrunc"}
_BY_VALUE = ("count_distinct", "median")
#: No key has this value, whereas null would match the parents that lack a key.
_NO_KEY = {"$literal": False}
_NUMBER, _DECIMAL_DIGITS = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e-?[0-9]{1,2})?"), 34
_TYPED = {
    "$oid": re.compile(r"[0-9a-f]{24}"),
    "$uuid": re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
}


class MongoAggregator:
    knows_its_fields = False

    def path(self, tables: Mapping[str, Table], table: str | None, name: str) -> Path:
        joins: list[ForeignKey] = []
        while table and (
            key := next((k for k in tables[table].foreign_keys if name.startswith(f"{k.columns[0]}.")), None)
        ):
            joins.append(key)
            table, name = key.table, name.removeprefix(f"{key.columns[0]}.")
        if not all(name.split(".")) or "$" in name:
            raise Refused("Name a field as it is stored, without `$`.")
        return Path(joins=tuple(joins), column=name)

    def query(self, aggregation: Aggregation) -> dict[str, Any]:
        keys = {f"key_{at}": _grouped(at, each) for at, each in enumerate(aggregation.by)}
        if aggregation.grain:
            keys = {"period": _first_day(aggregation)} | keys
        shown = {name: {"$ifNull": [f"$_id.{name}", None]} for name in keys}
        last = {"_id": 0, **shown, "value": {"$ifNull": ["$value", None]}, "misfit": 1}
        stages = [{"$set": {"keys": keys or None}}, *_folded(aggregation), {"$project": last}]
        return _with_finest_groups(aggregation, stages)

    def lineage(self, guarded: Confined, aggregation: Aggregation) -> Lineage:
        # Only what the definition says is searched, since the stages added here have names of their own.
        paths = [path.field for path in aggregation.paths]
        paths += [key.columns[0] for path in aggregation.paths for key in path.joins]
        written = [*_origin(aggregation), aggregation.expression, paths]
        text = json.dumps(written, ensure_ascii=False)
        reads: dict[str, set[str]] = defaultdict(set, {table: set() for table in guarded.tables})
        for collection, field in guarded.named:
            inside = re.findall(rf'"\$?(?:[^".]+\.)*?({re.escape(field)}(?:\.[^".\d][^".]*)*)"', text)
            # After a $group, `_id` has parts that no document has.
            reads[collection] |= set(inside) if inside and field != "_id" else {field}
        copies = {
            at: (path.joins[-1].table if path.joins else aggregation.table, path.field)
            for at, (path, _) in enumerate(aggregation.by)
            if aggregation.table
        }
        return Lineage({table: frozenset(paths) for table, paths in reads.items()}, copies)

    def totals(self, run: Run, aggregation: Aggregation) -> Rows:
        found = _fitting(run, self.query(aggregation))
        names = [
            *["period"] * bool(aggregation.grain),
            *(f"key_{at}" for at in range(len(aggregation.by))),
            "value",
        ]
        return replace(found, columns=names, rows=_columns(found, names))

    def cells(self, run: Run, aggregation: Aggregation, sets: Sequence[tuple[int, ...]]) -> list[Cell]:
        each_set = [
            {"set": number, "values": [_grouped(at, aggregation.by[at]) for at in positions]}
            for number, positions in enumerate(sets)
        ]
        sums = {name: {"$sum": f"${name}"} for name in ("total", "size", "squares")}
        is_count = aggregation.function in ("count", "count_distinct")
        shown = {name: "$size" if is_count else f"${name}" for name in sums}
        value, keys = _value_of(aggregation), {f"by_{at}": f"$by_{at}" for at in range(len(aggregation.by))}
        square = {"$multiply": [value, 1.0, value]}
        more = {} if is_count else {"size": _size(value), "squares": {"$sum": square}}
        # Groups whose parents are alike become one, before each is copied for every set.
        fewer = [
            {"$set": {"keys": keys | {"item": "$item"}}},
            _regrouped(sums),
            _flattened(["misfit", *sums]),
        ]
        stages = [
            *(fewer if any(path.joins for path in aggregation.paths) else ()),
            {"$set": {"keys": each_set}},
            {"$unwind": "$keys"},
            *(_once_each() if aggregation.function == "count_distinct" else ()),
            _regrouped(sums),
            {"$setWindowFields": {"partitionBy": "$_id.set", "output": {"cells": {"$count": {}}}}},
            {"$sort": {"cells": 1, "_id.set": 1}},
            {"$project": {"_id": 0, "set": "$_id.set", "values": "$_id.values", **shown, "misfit": 1}},
        ]
        found = _fitting(run, _with_finest_groups(aggregation, stages, **more))
        cells = [
            Cell(sets[number], tuple(values), as_number(total), int(size), float(squares))
            for number, values, total, size, squares in _columns(found, ["set", "values", *sums])
        ]
        return whole_sets(cells, found.truncated)


def _fitting(run: Run, query: dict[str, Any]) -> Rows:
    """Its rows, unless some document's time or value has the wrong type."""
    try:
        found = run(query)
    except QueryFailed as error:
        if not (misfits := [part for part, words in _COMPLAINTS.items() if words in str(error)]):
            raise
    else:
        if not (misfits := [misfit for [misfit] in _columns(found, ["misfit"]) if misfit]):
            return found
    what = "`time` is not a date" if misfits[0] == "time" else "value is not a number"
    raise QueryFailed(
        f"In some documents the metric's {what}, so the result would leave them out. An administrator "
        "must convert or exclude them in its definition."
    )


def _columns(found: Rows, names: list[str]) -> list[list[Any]]:
    documents = [dict(zip(found.columns, row, strict=True)) for row in found.rows]
    return [[document[name] for name in names] for document in documents]


def _with_finest_groups(aggregation: Aggregation, then: list[Stage], **more: Stage) -> dict[str, Any]:
    """The stages in `then` get a document for each group, with its values as `time`, `by_0`, `by_1` and so on.

    `more` are further accumulators.
    """
    collection, stages = _origin(aggregation)
    paths = {f"by_{at}": each.path for at, each in enumerate(aggregation.by)}
    later: list[Stage] = []
    for at, filter in enumerate(aggregation.filters):
        if filter.path.joins:
            paths[f"filter_{at}"] = filter.path
            later.append(_passing(filter, f"filter_{at}"))
        else:
            stages.append(_passing(filter, filter.path.field))
    if aggregation.first_rows:
        stages.append({"$limit": aggregation.first_rows})
    keys: Stage = {name: _first_step(path) for name, path in paths.items()}
    if time := _time_of(aggregation):
        if time.joins:
            paths["time"], keys["time"] = time, _first_step(time)
            later.append(_within_period(aggregation, "time"))
        else:
            stages.append(_within_period(aggregation, time.field))
            keys |= {"time": _truncated(aggregation, f"${time.field}")} if aggregation.grain else {}
    parts = _parts(aggregation, keys) | more
    stages.append({"$group": {"_id": keys or None, **parts}})
    stages.append(_flattened(parts))
    for name, path in paths.items():
        looked_up = _looked_up(name, path)
        stages += _once_for_each_key(name, looked_up) if looked_up and len(keys) > 1 else looked_up
    return {"collection": collection, "pipeline": [*stages, *later, _with_misfits(aggregation), *then]}


def _flattened(accumulators: Iterable[str]) -> Stage:
    """After a $group: its keys become fields."""
    return {"$replaceWith": {"$mergeObjects": ["$_id", {name: f"${name}" for name in accumulators}]}}


def _first_step(path: Path) -> str:
    return f"${path.joins[0].columns[0] if path.joins else path.field}"


def _time_of(aggregation: Aggregation) -> Path | None:
    """None unless the request uses it."""
    return aggregation.time if aggregation.grain or aggregation.start or aggregation.end else None


def _origin(aggregation: Aggregation) -> tuple[Any, list[Stage]]:
    collection, stages = aggregation.table, []
    if not collection:
        text = json.dumps(parse_object(aggregation.query, ("collection", "pipeline"), EXAMPLE))
        for slot, day in ((PERIOD_START, aggregation.start), (PERIOD_END, aggregation.end)):
            moment = json.dumps({"$date": day and aggregation.midnight(day)})
            text = text.replace(f'{{"$date": "{slot}"}}', moment).replace(f'"{slot}"', moment)
        collection, stages = (query := json.loads(text)).get("collection"), query.get("pipeline", [])
        if not isinstance(stages, list):
            raise Refused(f"`pipeline` is a list of stages, as in {EXAMPLE}")
    if aggregation.where and not isinstance(aggregation.where, dict):
        raise Refused("In MongoDB, a metric's `where` is a filter, such as {status: paid}.")
    none: list[Stage] = [{"$match": {"_id": {"$in": []}}}] if aggregation.is_trial else []
    return collection, [*none, *stages, *([{"$match": aggregation.where}] if aggregation.where else [])]


def _parts(aggregation: Aggregation, keys: dict[str, Any]) -> Stage:
    """The accumulators of a finest group. Where single values matter, each becomes one more of the `keys`."""
    function, value = aggregation.function, _value_of(aggregation)
    parts: Stage = {}
    if function in _BY_VALUE:
        keys["item"] = value
    if function in ("count", "average", "median"):
        parts["size"] = _size(value)
    if function in ("sum", "average"):
        parts["total"] = {"$sum": {"$multiply": [value, 1]}}  # It fails on text, which $sum would skip.
    if function == "min":
        parts["lowest"] = {"$min": value}
    if function in ("max", "median"):
        parts["highest"] = {"$max": value}
    if (time := _time_of(aggregation)) and not time.joins:
        parts["earliest"] = {"$min": f"${time.field}"}
    return parts


def _value_of(aggregation: Aggregation) -> Any:
    value = aggregation.expression
    return (
        f"${value}" if isinstance(value, str) and value != EVERY_ROW and not value.startswith("$") else value
    )


def _size(value: Any) -> Stage:
    return {"$sum": 1 if value == EVERY_ROW else {"$cond": [_is_null(value), 0, 1]}}


def _with_misfits(aggregation: Aggregation) -> Stage:
    """MongoDB passes over values of the wrong type. It sorts numbers below all others, and dates above text."""
    misfit: Any = ""
    if aggregation.function == "median":
        misfit = {"$cond": [{"$isNumber": {"$ifNull": ["$highest", 0]}}, misfit, "value"]}
    if _time_of(aggregation):
        misfit = {"$cond": [_is_date({"$ifNull": ["$earliest", "$time"]}), misfit, "time"]}
    return {"$set": {"misfit": misfit}}


def _folded(aggregation: Aggregation) -> list[Stage]:
    """From the finest groups to one document for each value of `keys`."""
    match aggregation.function:
        case "average":
            quotient = {"$cond": ["$size", {"$divide": ["$total", "$size"]}, None]}
            sums = {"total": {"$sum": "$total"}, "size": {"$sum": "$size"}}
            return [_regrouped(sums), {"$set": {"value": quotient}}]
        case "count_distinct":
            return [*_once_each(), _regrouped({"value": {"$sum": "$size"}})]
        case "median":
            return [*_middle_ones(), _regrouped({"value": {"$avg": "$item"}})]
    value = {"sum": {"$sum": "$total"}, "count": {"$sum": "$size"}, "min": {"$min": "$lowest"}}
    return [_regrouped({"value": value.get(aggregation.function, {"$max": "$highest"})})]


def _regrouped(accumulators: Stage) -> Stage:
    return {"$group": {"_id": "$keys", "misfit": {"$max": "$misfit"}, **accumulators}}


def _once_each() -> list[Stage]:
    distinct = {"_id": {"keys": "$keys", "item": "$item"}, "misfit": {"$max": "$misfit"}}
    return [
        {"$group": distinct},
        {"$set": {"keys": "$_id.keys", "size": {"$cond": [_is_null("$_id.item"), 0, 1]}}},
    ]


def _middle_ones() -> list[Stage]:
    """MongoDB's own $median is approximate."""
    sizes = {
        "up_to": {"$sum": "$size", "window": {"documents": ["unbounded", "current"]}},
        "all": {"$sum": "$size"},
        "misfit": {"$max": "$misfit"},
    }
    before, half = {"$subtract": ["$up_to", "$size"]}, {"$divide": ["$all", 2]}
    return [
        {"$setWindowFields": {"partitionBy": "$keys", "sortBy": {"item": 1}, "output": sizes}},
        {"$match": {"$expr": {"$and": [{"$lte": [before, half]}, {"$gte": ["$up_to", half]}]}}},
    ]


def _once_for_each_key(name: str, stages: list[Stage]) -> list[Stage]:
    """For stages that turn this field into another value. Many groups may have the same key in it."""
    return [
        {"$group": {"_id": f"${name}", "groups": {"$push": "$$ROOT"}}},
        {"$set": {name: "$_id"}},
        *stages,
        {"$unwind": "$groups"},
        {"$replaceWith": {"$mergeObjects": ["$groups", {name: f"${name}"}]}},
    ]


def _looked_up(name: str, path: Path) -> list[Stage]:
    """Turns the key in this field into the value at the path's end. Parents that disagree give a list."""
    stages: list[Stage] = []
    following = [*(key.columns[0] for key in path.joins[1:]), path.field]
    for key, field in zip(path.joins, following, strict=False):
        spellings = [
            {"$convert": {"input": "$$this", "to": type, "onError": _NO_KEY, "onNull": _NO_KEY}}
            for type in ("string", "objectId", "long")
        ]
        keys = {
            "input": {"$cond": [{"$isArray": f"${name}"}, f"${name}", [f"${name}"]]},
            "initialValue": [_NO_KEY],
            "in": {"$concatArrays": ["$$value", [{"$ifNull": ["$$this", _NO_KEY]}, *spellings]]},
        }
        join = {"from": key.table, "localField": name, "foreignField": key.keys[0], "as": name}
        values = {"$sortArray": {"input": {"$setUnion": f"${name}.found"}, "sortBy": 1}}
        one_or_all = {"$cond": [{"$gt": [{"$size": "$$all"}, 1]}, "$$all", _or_null({"$first": "$$all"})]}
        stages += [
            {"$set": {name: {"$reduce": keys}}},
            {"$lookup": join | {"pipeline": [{"$project": {"_id": 0, "found": f"${field}"}}]}},
            {"$set": {name: {"$let": {"vars": {"all": values}, "in": one_or_all}}}},
        ]
    return stages


def _within_period(aggregation: Aggregation, field: str) -> Stage:
    """Lets times that aren't dates through, to be reported. An `$or` would keep an index from narrowing the dates."""
    bounds = {"$lt": aggregation.start, "$gte": aggregation.end}
    within = [{"$not": {sign: {"$date": aggregation.midnight(day)}}} for sign, day in bounds.items() if day]
    return {"$match": {"$and": [{field: each} for each in ({"$ne": None}, *within)]}}


def _truncated(aggregation: Aggregation, time: str) -> Stage:
    options = {"date": time, "unit": aggregation.grain, "startOfWeek": "monday", "timezone": aggregation.zone}
    return {"$dateTrunc": options}


def _first_day(aggregation: Aggregation) -> Stage:
    day = _truncated(aggregation, "$time")
    return {"$dateToString": {"date": day, "format": "%Y-%m-%d", "timezone": aggregation.zone}}


def _grouped(position: int, grouping: Grouping) -> Any:
    value = _or_null(f"$by_{position}")
    cases = [
        {"case": {"$eq": [_as_text(value), {"$literal": code}]}, "then": {"$literal": other}}
        for code, other in grouping.as_texts.items()
    ]
    return {"$switch": {"branches": cases, "default": value}} if cases else value


def _passing(filter: Filter, field: str) -> Stage:
    """A plain filter, which an index can serve. A list is one value of a dimension, so its items don't count."""
    among = [each for text in filter.values for each in _shown_as(text)]
    return {"$match": {field: {"$in": among, "$not": {"$type": "array"}}}}


def _shown_as(text: str | None) -> list[Any]:
    """Each value that a result would show as this text."""
    if text is None:
        return [None]
    values: list[Any] = list(dict.fromkeys([text, text.replace("\ufffd", "\0")]))
    if text in ("true", "false"):
        values.append(text == "true")
    if _NUMBER.fullmatch(text) and len(text) <= _DECIMAL_DIGITS:
        values += [{"$numberDecimal": text}, *([float(text)] if as_text(float(text)) == text else [])]
    values += [{type: text} for type, pattern in _TYPED.items() if pattern.fullmatch(text)]
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(text)).tzinfo and moment.isoformat() == text:
            values.append({"$date": text})
    return values


def _as_text(value: Stage) -> Stage:
    return {"$convert": {"input": value, "to": "string", "onError": value, "onNull": None}}


def _or_null(value: Any) -> Stage:
    return {"$ifNull": [value, None]}


def _is_null(value: Any) -> Stage:
    return {"$eq": [_or_null(value), None]}


def _is_date(value: Any) -> Stage:
    return {"$eq": [{"$type": value}, "date"]}


AGGREGATOR = MongoAggregator()

"""Confines an aggregation pipeline to one tenant. Pure: it reads nothing.

Wherever a collection is read, the pipeline starts with the tenant's filter, then a fence if one is
needed, then the removal of the fields that the tenant doesn't see. Only then come the query's own stages.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from datasources.stores.errors import Refused
from datasources.stores.mongo import dates, extended_json
from datasources.stores.mongo.allowed import OPTIONS, PLAIN_STAGES
from datasources.stores.mongo.expressions import (
    WHOLE_DOCUMENT,
    Filter,
    can_fail,
    check,
    conjuncts,
    implied_by,
    is_plain_name,
    mentions,
    not_allowed,
    paths_in,
    top_of,
)
from datasources.stores.mongo.fields import Shown, entries_of
from datasources.stores.mongo.naming import named_fields
from datasources.stores.objects import nearest, parse_object, quoted
from datasources.stores.policy import Policy
from datasources.stores.visibility import EVERY_ROW, visible_rows

Stage = dict[str, Any]

EXAMPLE = '{"collection": "orders", "pipeline": [{"$match": {"paid": true}}, {"$count": "orders"}]}'
MAX_STAGES = 200
#: MongoDB merges and reorders adjacent filters, but moves none across a limit. Without this, a failing
#: conversion could run before the tenant's filter, and its error would quote another tenant's value.
FENCE = {"$limit": 2**62}


@dataclass(frozen=True)
class Owned:
    """Stands for a collection's tenant filter. BSON can't encode it, so an unbound pipeline can't run."""

    collection: str


@dataclass(frozen=True)
class IndexUse:
    """A search of stored values through an index, which happens before any field can be removed."""

    collection: str
    operator: str
    #: The field to search, if the query says.
    key: str | None = None


@dataclass(frozen=True)
class Confined:
    collection: str
    pipeline: list[Stage]
    tables: frozenset[str]
    #: The zone to show its dates in.
    zone: tzinfo
    #: What `waiting.check_fields` must pass before it runs: collections with their top-level fields, and indexes.
    named: frozenset[tuple[str, str]]
    index_uses: frozenset[IndexUse]


def confine(query: Any, policy: Policy, visible: Collection[str], zone: str) -> Confined:
    parsed = parse_object(query, ("collection", "pipeline"), EXAMPLE)
    if "collection" not in parsed:
        raise Refused(f"Name the `collection`, as in {EXAMPLE}")
    collection, written = (
        parsed["collection"],
        extended_json.decode(parsed.get("pipeline", []), ZoneInfo(zone)),
    )
    stages = dates.localized(written, zone)
    rewriter = _Rewriter(policy, visible, fenced=can_fail(stages))
    pipeline = rewriter.reading(collection, stages)
    named = {pair for pair in named_fields(collection, written) if is_plain_name(pair[1])}
    return Confined(
        collection,
        pipeline,
        frozenset(rewriter.tables),
        dates.clock_of(dates.zone_of(written, zone)) or ZoneInfo(zone),
        frozenset(named | rewriter.read_as_stored),
        frozenset(rewriter.index_uses),
    )


def bind(value: Any, filters: dict[str, Filter]) -> Any:
    if isinstance(value, Owned):
        return filters[value.collection]
    if isinstance(value, list):
        return [bind(item, filters) for item in value]
    return {key: bind(item, filters) for key, item in value.items()} if isinstance(value, dict) else value


class _Rewriter:
    def __init__(self, policy: Policy, visible: Collection[str], fenced: bool) -> None:
        self._policy, self._visible, self._fenced = policy, visible, fenced
        self._stages_seen = 0
        self.tables: set[str] = set()
        self.index_uses: set[IndexUse] = set()
        #: Top-level fields that a join reads before any can be removed, each after its collection.
        self.read_as_stored: set[tuple[str, str]] = set()

    def reading(self, collection: Any, pipeline: Any) -> list[Stage]:
        shown = self._shown(collection)
        stages = self._stages(pipeline, may_start_with_geo_near=True)
        geo_near = stages.pop(0)["$geoNear"] if stages and "$geoNear" in stages[0] else None
        filters = [] if geo_near is None else list(conjuncts(geo_near.get("query", {})))
        while geo_near is None and stages and "$match" in stages[0]:
            filters += conjuncts(stages.pop(0)["$match"])
        if mentions(filters, "$text") and not shown.is_as_stored(WHOLE_DOCUMENT):
            self.index_uses.add(IndexUse(collection, "$text"))
        outputs = [] if geo_near is None else self._geo_near_outputs(collection, geo_near)

        # Filters that can neither fail nor see a removed field go beside the tenant's, where indexes serve them.
        early: list[Any] = [Owned(collection)]
        late: list[Filter] = []
        for filter in filters:
            if _is_safe(filter, shown):
                early.append(filter)
            else:
                early += [part for part in implied_by(filter) if _is_safe(part, shown)]
                late.append(filter)
        first = (
            {"$match": {"$and": early}}
            if geo_near is None
            else {"$geoNear": geo_near | {"query": {"$and": early}}}
        )
        # MongoDB sorts by an index only if nothing but filters comes first.
        sorts = [stages.pop(0)] if stages and not late and _is_safe_sort(stages[0], shown) else []
        # Removing a field copies each document, which is wasted on a summary that never reads it.
        is_summary = stages and not late and _is_safe_summary(stages[0], shown)
        sees_all = self._policy.owner and visible_rows(self._policy, collection) == EVERY_ROW
        return [
            first,
            *sorts,
            *([FENCE] if self._fenced and not sees_all else []),
            *([] if is_summary else shown.removal(keeping=outputs)),
            *([{"$match": {"$and": late}}] if late else []),
            *stages,
        ]

    def _geo_near_outputs(self, collection: str, options: Stage) -> list[str]:
        shown = self._shown(collection)
        outputs = [options[name] for name in ("distanceField", "includeLocs") if name in options]
        if not all(isinstance(path, str) for path in (*outputs, options.get("key", ""))):
            raise Refused("In $geoNear, `distanceField`, `includeLocs` and `key` are the names of fields.")
        if any(path in shown.hidden or top_of(path) in shown.hidden for path in outputs):
            raise Refused("Give $geoNear's output another name.")
        if not shown.is_as_stored(WHOLE_DOCUMENT):
            self.index_uses.add(IndexUse(collection, "$geoNear", options.get("key")))
        return outputs

    def _shown(self, collection: Any) -> Shown:
        if not (
            isinstance(collection, str) and collection in self._visible and self._policy.rule(collection)
        ):
            raise Refused(
                f"There is no collection {quoted(collection)}. {nearest(collection, self._visible, 'collections')}"
            )
        self.tables.add(collection)
        return Shown.of(self._policy, collection)

    def _note_read_as_stored(self, collection: str, paths: Iterable[Any]) -> None:
        tops = (top_of(path) for path in paths if isinstance(path, str))
        self.read_as_stored |= {(collection, top if is_plain_name(top) else WHOLE_DOCUMENT) for top in tops}

    def _stages(self, pipeline: Any, may_start_with_geo_near: bool = False) -> list[Stage]:
        if not isinstance(pipeline, list) or not all(
            isinstance(stage, dict) and len(stage) == 1 for stage in pipeline
        ):
            raise Refused(
                'A pipeline is a list of stages with one key each, such as [{"$match": {…}}, {"$limit": 5}].'
            )
        self._stages_seen += len(pipeline)
        if self._stages_seen > MAX_STAGES:
            raise Refused(f"The query has more than {MAX_STAGES} stages. Write a shorter one.")
        if any("$geoNear" in stage for stage in pipeline[may_start_with_geo_near:]):
            raise Refused("$geoNear must be the first stage that reads a collection.")
        checked = []
        for name, body in (item for stage in pipeline for item in stage.items()):
            checked.append({name: self._stage(name, body)})
            if name == "$graphLookup":
                checked += self._after_graph_lookup(body)
        return checked

    def _stage(self, name: str, body: Any) -> Any:
        rewriters = {
            "$match": _filter,
            "$facet": self._facet,
            "$lookup": self._lookup,
            "$unionWith": self._union_with,
            "$graphLookup": self._graph_lookup,
            "$geoNear": _geo_near,
        }
        if name in rewriters:
            return rewriters[name](body)
        if name not in PLAIN_STAGES:
            raise not_allowed("stage", name, PLAIN_STAGES | rewriters.keys())
        check(body, expression=True)
        return body

    def _facet(self, body: Any) -> Stage:
        if not isinstance(body, dict):
            raise Refused("$facet takes an object whose values are pipelines.")
        return {name: self._stages(pipeline) for name, pipeline in body.items()}

    def _lookup(self, body: Any) -> Stage:
        options = _options("$lookup", body, but="pipeline")
        pipeline = self._nested(options, "from")
        # It would change what every field's name means, in the policy's own conditions too.
        if isinstance(variables := options.get("let"), dict) and "CURRENT" in variables:
            raise Refused("`let` can't set CURRENT. Give the variable a name in small letters.")
        # The join on this field runs before anything in the pipeline, and so before any field goes.
        if "from" in options and isinstance(field := options.get("foreignField"), str):
            if self._shown(options["from"]).withholds(field):
                raise Refused(
                    f"That `foreignField` is not a field of `{options['from']}` that can be joined on."
                )
            self._note_read_as_stored(options["from"], [field])
        return options | {"pipeline": pipeline}

    def _union_with(self, body: Any) -> Stage:
        options = _options("$unionWith", {"coll": body} if isinstance(body, str) else body, but="pipeline")
        return options | {"pipeline": self._nested(options, "coll")}

    def _nested(self, options: Stage, key: str) -> list[Stage]:
        if key in options:
            return self.reading(options[key], options.get("pipeline", []))
        stages = self._stages(options.get("pipeline", []))
        if not (stages and "$documents" in stages[0]):
            raise Refused(f"Name a collection in `{key}`, or start the inner pipeline with $documents.")
        return stages

    def _graph_lookup(self, body: Any) -> Stage:
        options = _options("$graphLookup", body, but="restrictSearchWithMatch")
        collection = options.get("from")
        shown = self._shown(collection)
        if shown.withholds(WHOLE_DOCUMENT):  # It takes no pipeline that could remove fields before it walks.
            raise Refused(f"$graphLookup is not available on `{collection}`. Use one $lookup for each level.")
        if can_fail(restriction := _filter(options.get("restrictSearchWithMatch", {}))):
            raise Refused(
                "In `restrictSearchWithMatch`, $expr can only compare. Filter the output with $filter instead."
            )
        walked = [options.get("connectFromField"), options.get("connectToField")]
        self._note_read_as_stored(str(collection), [*walked, *paths_in(restriction)])
        return options | {"restrictSearchWithMatch": {"$and": [Owned(str(collection)), restriction]}}

    def _after_graph_lookup(self, options: Stage) -> list[Stage]:
        """Takes the fields that aren't admitted out of the documents that it found."""
        admitted, target = self._shown(options["from"]).admitted, options.get("as")
        if admitted is None:
            return []
        depth = options.get("depthField", "_id")
        if not (isinstance(target, str) and isinstance(depth, str)):
            raise Refused("In $graphLookup, `as` and `depthField` are the names of fields.")
        if "." in depth:  # The rest of the stored field would come with it.
            self._note_read_as_stored(options["from"], [depth])
        trimmed = {"$arrayToObject": entries_of("$$found", admitted | {top_of(depth)}, among=True)}
        return [{"$set": {target: {"$map": {"input": f"${target}", "as": "found", "in": trimmed}}}}]


def _is_safe(filter: Filter, shown: Shown) -> bool:
    return not can_fail(filter) and all(map(shown.is_as_stored, paths_in(filter)))


def _is_safe_sort(stage: Stage, shown: Shown) -> bool:
    order = stage.get("$sort")
    return isinstance(order, dict) and all(map(shown.is_as_stored, order))


def _is_safe_summary(stage: Stage, shown: Shown) -> bool:
    [(name, body)] = stage.items()
    paths = paths_in({"$expr": body})
    return name in ("$group", "$count", "$sortByCount") and all(map(shown.is_as_stored, paths))


def _filter(body: Any) -> Filter:
    if not isinstance(body, dict):
        raise Refused('A filter must be an object, such as {"status": "open"}.')
    check(body, expression=False)
    return body


def _geo_near(body: Any) -> Stage:
    options = _options("$geoNear", body, but="query")
    _filter(options.get("query", {}))
    return options


def _options(stage: str, body: Any, but: str) -> Stage:
    """Checks a stage's options, leaving the value of one to the caller."""
    known = OPTIONS[stage]
    if not isinstance(body, dict):
        raise Refused(f"{stage} takes an object with: {', '.join(sorted(known))}.")
    for option in body.keys() - known:
        raise Refused(f"{stage} has no option {quoted(option)} here. It takes: {', '.join(sorted(known))}.")
    check([value for option, value in body.items() if option != but], expression=True)
    return body

"""Confines an aggregation pipeline to one tenant. Pure: it reads nothing.

Wherever a collection is read, the pipeline starts with the tenant's filter, then a fence if one is
needed, then the removal of hidden fields. Only then come the query's own stages.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.mongo import extended_json
from datasources.stores.mongo.allowed import OPTIONS, PLAIN_STAGES
from datasources.stores.mongo.expressions import (
    Filter,
    can_fail,
    check,
    conjuncts,
    implied_by,
    mentions,
    not_allowed,
    paths_in,
    touches,
)
from datasources.stores.objects import nearest, parse_object, quoted
from datasources.stores.policy import Policy, TableRule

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
class Confined:
    collection: str
    pipeline: list[Stage]
    tables: frozenset[str]


def confine(query: Any, policy: Policy, visible: Collection[str]) -> Confined:
    parsed = parse_object(query, ("collection", "pipeline"), EXAMPLE)
    if "collection" not in parsed:
        raise Refused(f"Name the `collection`, as in {EXAMPLE}")
    stages = extended_json.decode(parsed.get("pipeline", []))
    rewriter = _Rewriter(policy, visible, fenced=not policy.owner and can_fail(stages))
    pipeline = rewriter.reading(parsed["collection"], stages)
    return Confined(parsed["collection"], pipeline, frozenset(rewriter.tables))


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

    def reading(self, collection: Any, pipeline: Any) -> list[Stage]:
        hidden = self._rule(collection).hidden
        stages = self._stages(pipeline, may_start_with_geo_near=True)
        geo_near = stages.pop(0)["$geoNear"] if stages and "$geoNear" in stages[0] else None
        filters = [] if geo_near is None else list(conjuncts(geo_near.get("query", {})))
        while geo_near is None and stages and "$match" in stages[0]:
            filters += conjuncts(stages.pop(0)["$match"])
        if hidden and (geo_near is not None or mentions([filters, stages[:1]], "$text")):
            raise Refused(
                f"$text and $geoNear are not available on `{collection}`. Use $regex or $geoWithin."
            )

        # Filters that can neither fail nor see a hidden field go beside the tenant's, where indexes serve them.
        early: list[Any] = [Owned(collection)]
        late: list[Filter] = []
        for filter in filters:
            if _is_safe(filter, hidden):
                early.append(filter)
            else:
                early += [part for part in implied_by(filter) if _is_safe(part, hidden)]
                late.append(filter)
        first = (
            {"$match": {"$and": early}}
            if geo_near is None
            else {"$geoNear": geo_near | {"query": {"$and": early}}}
        )
        # MongoDB sorts by an index only if nothing but filters comes first.
        sorts = [stages.pop(0)] if stages and not late and _is_safe_sort(stages[0], hidden) else []
        # Removing a field copies each document, which is wasted on a summary that never reads it.
        if stages and not late and _is_safe_summary(stages[0], hidden):
            hidden = ()
        return [
            first,
            *sorts,
            *([FENCE] if self._fenced else []),
            *({"$unset": field} for field in hidden),
            *([{"$match": {"$and": late}}] if late else []),
            *stages,
        ]

    def _rule(self, collection: Any) -> TableRule:
        if not (
            isinstance(collection, str)
            and collection in self._visible
            and (rule := self._policy.rule(collection))
        ):
            raise Refused(
                f"There is no collection {quoted(collection)}. {nearest(collection, self._visible, 'collections')}"
            )
        self.tables.add(collection)
        return rule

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
        return [{name: self._stage(name, body)} for stage in pipeline for name, body in stage.items()]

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
        # The join on this field runs before anything in the pipeline, and so before hidden fields go.
        field = options.get("foreignField")
        if (
            "from" in options
            and isinstance(field, str)
            and touches(field, self._rule(options["from"]).hidden)
        ):
            raise Refused(f"That `foreignField` is not a field of `{options['from']}` that can be joined on.")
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
        if self._rule(collection).hidden:  # It takes no pipeline that could remove them.
            raise Refused(f"$graphLookup is not available on `{collection}`. Use one $lookup for each level.")
        if can_fail(restriction := _filter(options.get("restrictSearchWithMatch", {}))):
            raise Refused(
                "In `restrictSearchWithMatch`, $expr can only compare. Filter the output with $filter instead."
            )
        return options | {"restrictSearchWithMatch": {"$and": [Owned(str(collection)), restriction]}}


def _is_safe(filter: Filter, hidden: tuple[str, ...]) -> bool:
    return not can_fail(filter) and not any(touches(path, hidden) for path in paths_in(filter))


def _is_safe_sort(stage: Stage, hidden: tuple[str, ...]) -> bool:
    order = stage.get("$sort")
    return isinstance(order, dict) and not any(touches(path, hidden) for path in order)


def _is_safe_summary(stage: Stage, hidden: tuple[str, ...]) -> bool:
    [(name, body)] = stage.items()
    paths = paths_in({"$expr": body})
    return name in ("$group", "$count", "$sortByCount") and not any(touches(path, hidden) for path in paths)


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

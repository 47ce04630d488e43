"""Follows each field of a pipeline's result back to data or to literals."""

import json
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from workspace.common.provenance import (
    DATA,
    Origin,
    Provenance,
    aggregated,
    arithmetic,
    choice,
    constant,
    derived,
    either,
)

_SIGNS = {"$add": "+", "$subtract": "-", "$multiply": "*", "$divide": "/", "$mod": "%"}
_PASS_ON = frozenset(
    "$ifNull $max $min $first $last $push $addToSet $concat $concatArrays $mergeObjects $setUnion".split()
)
_PASS_FIRST = frozenset(
    "$round $trunc $abs $ceil $floor $toInt $toLong $toDouble $toDecimal $toString $arrayElemAt".split()
)
_CHOSEN = Origin(opaque=True)


def pipeline_provenance(query: Any, columns: list[str]) -> Provenance:
    parsed = json.loads(query) if isinstance(query, str) else query
    documents = _pipeline(parsed.get("pipeline") or [], _Documents())
    return Provenance.of([documents.get(column) for column in columns], documents.rows)


@dataclass
class _Documents:
    """What is known of the documents between two stages of a MongoDB pipeline, by dotted path."""

    fields: dict[str, Origin] = field(default_factory=dict)
    rest: Origin = DATA
    rows: Origin = DATA

    def get(self, path: str) -> Origin:
        inside = [origin for name, origin in self.fields.items() if name.startswith(path + ".")]
        while path and path not in self.fields:
            path = path.rpartition(".")[0]
        return either([self.fields.get(path, self.rest), *inside])

    def whole(self) -> Origin:
        return either([self.rest, *self.fields.values()])


def _pipeline(stages: list[Any], documents: _Documents) -> _Documents:
    for stage in stages:
        for name, body in stage.items():
            documents = _stage(name, body, documents)
    return documents


def _stage(name: str, body: Any, before: _Documents) -> _Documents:
    def values(fields: dict[str, Any]) -> dict[str, Origin]:
        return {key: _value(item, before, {}) for key, item in fields.items()}

    def adding(fields: dict[str, Origin]) -> _Documents:
        return _Documents(before.fields | fields, before.rest, before.rows)

    count = aggregated("count", DATA, before.rows)
    match name:
        case "$addFields" | "$set":
            return adding(values(body))
        case "$project":
            return adding(values(_computed(body)))
        case "$setWindowFields":
            outputs = body["output"].items()
            return adding(values({key: {op: it[op] for op in it if op != "window"} for key, it in outputs}))
        case "$group":
            return _Documents(values(body), Origin(), before.rows)
        case "$count":
            return _Documents({body: count}, Origin(), before.rows)
        case "$sortByCount":
            return _Documents({**values({"_id": body}), "count": count}, Origin(), before.rows)
        case "$bucket" | "$bucketAuto":
            return _Documents(values({"_id": body["groupBy"], **body.get("output", {})}), count, before.rows)
        case "$documents":
            return _Documents({}, _value(body, _Documents(rest=_CHOSEN, rows=Origin()), {}), Origin())
        case "$facet":
            facets = {key: _pipeline(stages, before) for key, stages in body.items()}
            fields = {f"{key}.{path}": it for key, one in facets.items() for path, it in one.fields.items()}
            return _Documents(fields | {key: one.rest for key, one in facets.items()}, Origin(), before.rows)
        case "$lookup":
            return adding({body["as"]: _pipeline(body.get("pipeline", []), _Documents()).whole()})
        case "$unionWith" if isinstance(body, dict):
            other = _pipeline(body.get("pipeline", []), _Documents())
            fields = {key: either([before.get(key), other.get(key)]) for key in before.fields | other.fields}
            return _Documents(fields, either([before.rest, other.rest]), either([before.rows, other.rows]))
        case "$replaceRoot" | "$replaceWith":
            root = body["newRoot"] if name == "$replaceRoot" else body
            if isinstance(root, dict) and not any(key.startswith("$") for key in root):
                return _Documents(values(root), Origin(), before.rows)
            return _Documents({}, _value(root, before, {}), before.rows)
        case "$fill":
            filled = values({key: item.get("value") for key, item in body["output"].items()})
            return adding({key: choice([before.get(key), item]) for key, item in filled.items()})
    return before


def _computed(projection: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """In `$project`, a bare number keeps or drops a field."""
    found: dict[str, Any] = {}
    for key, item in projection.items():
        if isinstance(item, dict) and not any(inner.startswith("$") for inner in item):
            found |= _computed(item, f"{prefix}{key}.")
        elif not isinstance(item, int | float):
            found[prefix + key] = item
    return found


def _value(node: Any, documents: _Documents, variables: dict[str, Origin]) -> Origin:
    def of(item: Any) -> Origin:
        return _value(item, documents, variables)

    if isinstance(node, str) and node.startswith("$$"):
        name, _, path = node[2:].partition(".")
        if name in ("ROOT", "CURRENT"):
            return documents.get(path) if path else documents.whole()
        return variables.get(name, DATA)
    if isinstance(node, str) and node.startswith("$"):
        return documents.get(node[1:])
    if isinstance(node, list):
        return either(map(of, node))
    if not isinstance(node, dict):
        return constant(node)
    name = next(iter(node), "")
    body: Any = node.get(name)
    if not name.startswith("$"):
        return either(map(of, node.values()))
    items = body if isinstance(body, list) else list(body.values()) if _is_options(body) else [body]
    if name == "$literal" or name.startswith("$number"):
        return constant(body)
    if name == "$cond":
        return choice(map(of, body[1:] if isinstance(body, list) else [body["then"], body["else"]]))
    if name == "$switch":
        return choice(map(of, [*(branch["then"] for branch in body["branches"]), body.get("default")]))
    if name == "$let":
        return _value(
            body["in"], documents, variables | {key: of(item) for key, item in body["vars"].items()}
        )
    if name == "$map":
        return _value(body["in"], documents, variables | {body.get("as", "this"): of(body["input"])})
    if name in ("$count", "$rank", "$denseRank", "$documentNumber", "$meta"):
        return aggregated("count", DATA, documents.rows)
    if name in ("$sum", "$avg") and not isinstance(body, list):
        return aggregated(name[1:], of(body), documents.rows)
    if (sign := "+" if name == "$sum" else _SIGNS.get(name)) and items:
        same = len(items) == 2 and items[0] == items[1]
        return reduce(lambda left, right: arithmetic(sign, left, right, same), map(of, items))
    if name in _PASS_FIRST:
        return of(items[0])
    return choice(map(of, items)) if name in _PASS_ON else derived([of(item) for item in items])


def _is_options(body: Any) -> bool:
    return isinstance(body, dict) and not any(key.startswith("$") for key in body)

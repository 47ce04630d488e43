"""What a view's pipeline tells of where its documents and fields come from. Pure."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from datasources.stores.mongo.expressions import (
    WHOLE_DOCUMENT,
    flattened,
    paths_in,
    paths_in_expression,
    top_of,
)
from datasources.stores.survey.protocol import Origin, View

#: Stages that make each document from one other.
_PER_DOCUMENT = {"$match", "$project", "$set", "$addFields", "$unset", "$unwind", "$sort", "$redact"}
_PER_DOCUMENT |= {"$replaceRoot", "$replaceWith"}
_OVER_ALL_DOCUMENTS = {"$count", "$bucket", "$bucketAuto", "$facet"}

Stage = dict[str, Any]
Fields = dict[str, frozenset[Origin]]


class Views:
    def __init__(self, definitions: Mapping[str, Stage], paths_of: Callable[[str], Collection[str]]) -> None:
        """`definitions` has each view's `viewOn` and `pipeline`; `paths_of` gives a collection's known paths."""
        self.definitions, self.paths_of = definitions, paths_of

    def describe(self, name: str) -> View:
        trace = _Trace(self, name, [])
        return View(
            {table: frozenset(columns) for table, columns in trace.reads.items()},
            trace.fields,
            frozenset(trace.mixes),
            trace.doubt,
            trace.grouped_by,
        )

    def inner_views(self, name: str) -> tuple[str, ...]:
        return tuple(sorted(_Trace(self, name, []).passed - {name}))


class _Trace:
    def __init__(self, views: Views, source: str, pipeline: list[Stage]) -> None:
        #: The views on the way to the collections.
        self.passed: set[str] = set()
        while definition := views.definitions.get(source):
            self.passed.add(source)
            source, pipeline = definition["viewOn"], [*definition.get("pipeline", []), *pipeline]
        self._views = views
        tops = dict.fromkeys(top_of(path) for path in views.paths_of(source))
        self.fields: Fields = {top: frozenset({Origin(source, top, is_copy=True)}) for top in tops}
        self.reads: dict[str, set[str]] = defaultdict(set, {source: set()})
        self.mixes: set[str] = set()
        self.doubt = ""
        self.grouped_by: frozenset[str] | None = None
        for stage in pipeline:
            for name, body in stage.items():
                self._follow(name, body)
        for origins in self.fields.values():
            self._note(origins)

    def _follow(self, name: str, body: Any) -> None:
        if name not in _PER_DOCUMENT:
            self.doubt = self.doubt or f"its {name} stage can draw on several documents"
        if name in _OVER_ALL_DOCUMENTS:
            self.mixes |= set(self.reads)
        if name == "$match":
            for path in paths_in(body):
                self._at(path)
        elif name == "$sort":
            for path in body:
                self._at(path)
        elif name in ("$redact", "$unwind"):
            self._made_from(body)
        elif name in ("$set", "$addFields"):
            self._assign(body, self.fields)
        elif name == "$unset":
            self._remove([body] if isinstance(body, str) else body)
        elif name == "$project":
            self._project(dict(flattened(body)))
        elif name == "$group":
            self._group(body)
        elif name in ("$replaceRoot", "$replaceWith"):
            self._replace(body["newRoot"] if name == "$replaceRoot" else body)
        elif name == "$setWindowFields":
            if not self._made_from(body.get("partitionBy")):
                self.mixes |= set(self.reads)
            self._assign(body["output"], self.fields)
        elif name in ("$lookup", "$graphLookup", "$unionWith"):
            self._join(name, {"coll": body} if isinstance(body, str) else body)
        elif name == "$count":
            self.fields = {body: frozenset()}
        elif name in ("$sortByCount", "$bucket", "$bucketAuto"):
            key = body if name == "$sortByCount" else body["groupBy"]
            self._group({"_id": key, **(body.get("output", {}) if name != "$sortByCount" else {})})
        elif name == "$facet":
            self.fields = dict.fromkeys(body, _changed(self._at(WHOLE_DOCUMENT)))

    def _at(self, path: str) -> frozenset[Origin]:
        if path == WHOLE_DOCUMENT:
            return self._note(frozenset().union(*self.fields.values()))
        top, *inside = path.split(".")
        origins = self.fields.get(top, frozenset())
        if inside:
            origins = frozenset(
                Origin(each.table, each.column, key=inside[0]) if each.is_copy else each for each in origins
            )
        return self._note(origins)

    def _note(self, origins: frozenset[Origin]) -> frozenset[Origin]:
        for origin in origins:
            self.reads[origin.table].add(origin.column)
        return origins

    def _made_from(self, expression: Any) -> frozenset[Origin]:
        origins = frozenset[Origin]().union(*map(self._at, paths_in_expression(expression)))
        is_copy = isinstance(expression, str) and not expression.startswith("$$")
        return origins if is_copy else _changed(origins)

    def _assign(self, expressions: Stage, beside: Fields) -> None:
        fields = dict(beside)
        for path, expression in flattened(expressions):
            top, dot, _ = path.partition(".")
            origins = self._made_from(expression)
            fields[top] = _changed(origins | fields.get(top, frozenset())) if dot else origins
        self.fields = fields

    def _remove(self, paths: list[str]) -> None:
        for top, *inside in (path.split(".") for path in paths):
            if not inside:
                self.fields.pop(top, None)
            elif len(inside) == 1 and top in self.fields:
                kept = (part for origin in self.fields[top] for part in self._without_key(origin, inside[0]))
                self.fields[top] = frozenset(kept)

    def _without_key(self, origin: Origin, key: str) -> Iterator[Origin]:
        if not origin.is_copy:
            yield origin
            return
        for top, *inside in (path.split(".") for path in self._views.paths_of(origin.table)):
            if top == origin.column and inside and inside[0] != key:
                yield Origin(origin.table, top, key=inside[0])

    def _project(self, choices: Stage) -> None:
        dropped = [path for path, choice in choices.items() if choice in (0, False)]
        if len(dropped) == len(choices):
            self._remove(dropped)
            return
        kept = {path: choice for path, choice in ({"_id": 1} | choices).items() if path not in dropped}
        self._assign(
            {path: f"${path}" if isinstance(each, int | float) else each for path, each in kept.items()}, {}
        )

    def _group(self, body: Stage) -> None:
        if not self._made_from(body["_id"]):
            self.mixes |= set(self.reads)
        self._assign(body, {})
        self.grouped_by = frozenset(path for path, _ in flattened({"_id": body["_id"]}))

    def _replace(self, root: Any) -> None:
        if isinstance(root, dict) and not any(key.startswith("$") for key in root):
            self._assign(root, {})
        elif root != "$$ROOT":
            # Its fields can't be told, so any of them may come from any of these.
            self.fields = dict.fromkeys(self.fields, _changed(self._made_from(root)))
            self.doubt = self.doubt or "it replaces each document by one whose fields can't be traced"

    def _join(self, name: str, body: Stage) -> None:
        source = body.get("from") or body.get("coll")
        passed_in = _changed(self._made_from(body.get("let")))
        if not isinstance(source, str):
            self.fields |= {top_of(body["as"]): passed_in} if "as" in body else {}
            return
        other = _Trace(self._views, source, body.get("pipeline", []))
        self.mixes |= other.mixes
        self.passed |= other.passed
        if name == "$lookup" and not body.keys() & {"localField", "let"}:
            self.mixes |= set(other.reads)  # Every document gets the same ones.
        for table, columns in other.reads.items():
            self.reads[table] |= columns
        if name == "$unionWith":
            for field, origins in other.fields.items():
                self.fields[field] = self.fields.get(field, frozenset()) | origins
        else:
            self.fields[top_of(body["as"])] = _changed(other._at(WHOLE_DOCUMENT))


def _changed(origins: frozenset[Origin]) -> frozenset[Origin]:
    return frozenset(replace(origin, is_copy=False) for origin in origins)

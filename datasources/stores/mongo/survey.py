"""Reads a MongoDB database across tenants, so that its policy can be drafted and proved."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from datasources.stores.errors import QueryFailed
from datasources.stores.mongo import keys
from datasources.stores.mongo.connection import Connection, collections_in, indexes_of
from datasources.stores.mongo.expressions import Filter, is_plain_name, outermost
from datasources.stores.mongo.extended_json import plain, without_dbrefs
from datasources.stores.mongo.failures import Forbidden
from datasources.stores.mongo.fields import FIELD_NAMES
from datasources.stores.mongo.rules import can_be_named, filter_of
from datasources.stores.mongo.views import Views
from datasources.stores.policy import Policy, Where
from datasources.stores.protocol import Column, ForeignKey
from datasources.stores.shapes import shape_of, values_at
from datasources.stores.survey.protocol import Key, Objection, Reading, Surveyed, View
from datasources.stores.values import to_json

SECONDS = 20
#: For a read of a whole collection, after which a sample has to do.
SCAN_SECONDS = 5
SAMPLED = 600
SAMPLED_FOR_ADMISSION = 20_000
MAX_PATHS = 2000
MAX_SAMPLE_BYTES = 32 * 2**20
_KEYS_PER_READ = 20_000

Pipeline = list[dict[str, Any]]
Document = dict[str, Any]

_ONE: Pipeline = [{"$limit": 1}, {"$project": {"_id": 1}}]
_RUNNING_SIZE = {"$sum": "$size", "window": {"documents": ["unbounded", "current"]}}


class MongoSurvey:
    def __init__(self, url: str, policy: Policy, keys: Sequence[Any] = ()) -> None:
        self._connection, self._policy = Connection(url), policy

    def tables(self) -> list[Surveyed]:
        tables = {name: self._table(name) for name in self._catalog}

        def paths_of(name: str) -> list[str]:
            sampled = [column.name for column in tables[name].columns] if name in tables else []
            rule = self._policy.rule(name)
            return [*sampled, *(rule.hidden if rule else ())]

        options = {name: entry.get("options", {}) for name, entry in self._catalog.items()}
        views = Views(
            {name: each for name, each in options.items() if self._is_view(name) and each}, paths_of
        )
        unknown = View(doubt="the credentials can't read its pipeline")
        return [
            replace(
                table,
                view=views.describe(name) if name in views.definitions else unknown,
                overlaps=views.inner_views(name),
            )
            if self._is_view(name)
            else table
            for name, table in tables.items()
        ]

    def read(
        self,
        table: str,
        columns: Sequence[str],
        limit: int,
        where: Sequence[Where] = (),
        among: Collection[str] | None = None,
    ) -> Reading:
        filters = [filter_of(each) for each in where]
        project = {"$project": dict.fromkeys(outermost(["_id", *columns]), 1)}
        if among is None:
            found = self._aggregate(table, [*_matching(filters), {"$limit": limit + 1}, project])
            complete = len(found) <= limit
            if not complete:
                found = self._spread(table, filters, limit, project) or found
        else:
            found = self._among(table, filters, columns[0], list(among), limit + 1, project)
            complete = len(found) <= limit
        paths = [column.split(".") for column in columns]
        rows = [tuple(self._key(values_at(each, path)) for path in paths) for each in found[:limit]]
        return Reading(rows, complete)

    def documents(self, table: str, limit: int) -> list[Document]:
        return [to_json(plain(each)) for each in self._sample(table, limit)]

    def columns_to_admit(self, table: str) -> list[str]:
        commonest: Pipeline = [
            {"$project": {"_id": 0, "name": FIELD_NAMES}},
            {"$group": {"_id": "$name", "n": {"$sum": 1}}},
            {"$unwind": "$_id"},
            {"$group": {"_id": "$_id", "n": {"$sum": "$n"}}},
            {"$sort": {"n": -1, "_id": 1}},
            {"$limit": MAX_PATHS},
        ]
        try:
            found = self._aggregate(table, commonest, SCAN_SECONDS, exact=True)
        except QueryFailed:
            found = [
                each
                for part in self._parts(table, SAMPLED_FOR_ADMISSION)
                for each in self._aggregate(table, [*part, *commonest], exact=True)
            ]
        return sorted(filter(is_plain_name, {each["_id"] for each in found}))

    def has_field(self, table: str, path: str) -> bool | None:
        having: Pipeline = [{"$match": {path: {"$exists": True}}}, *_ONE]
        if not self._aggregate(table, _ONE):
            return None
        try:
            return bool(self._aggregate(table, having, SCAN_SECONDS))
        except QueryFailed:
            parts = self._parts(table, SAMPLED_FOR_ADMISSION)
            return any(self._aggregate(table, [*part, *having]) for part in parts)

    def objections(self) -> list[Objection]:
        found = []
        for path, where in self._policy.conditions:
            try:
                self._aggregate(path[1], [{"$limit": 1}, {"$match": filter_of(where)}, *_ONE])
            except QueryFailed as error:
                found.append(Objection(path, f"MongoDB can't run this condition: {error}"))
        for name, rule in self._policy.tables.items():
            if rule.unowned and rule.tenant and self.has_field(name, rule.tenant) is False:
                text = f"no document of `{name}` has `{rule.tenant}`, so all of them would be shared"
                found.append(Objection(("tables", name, "unowned"), text))
        return found

    def equals(self, column: str, value: str | int | bool) -> Where:
        return {column: value}

    def is_unset(self, column: str, *, flag: bool) -> Where:
        return {column: {"$ne": True} if flag else None}

    def guess_embedding_model(self) -> str | None:
        return None

    def close(self) -> None:
        self._connection.close()

    @cached_property
    def _catalog(self) -> dict[str, Document]:
        try:
            return self._connection.run(lambda database: collections_in(database, name_only=False), SECONDS)
        except Forbidden:  # A role that names its collections may list only those names.
            return self._connection.run(collections_in, SECONDS)

    def _is_view(self, name: str) -> bool:
        return self._catalog.get(name, {}).get("type") == "view"

    def _table(self, name: str) -> Surveyed:
        try:
            sample = self._sample(name, SAMPLED)
        except (Forbidden, QueryFailed) as error:
            return Surveyed(name, unreadable=str(error), is_schemaless=True)
        # No policy can name what is inside a map, so only the map itself is a column.
        paths = [row for row in shape_of(sample, MAX_PATHS).rows if can_be_named(row[0])]
        columns = tuple(Column(path, type) for path, type in paths)
        table = Surveyed(name, columns, foreign_keys=tuple(_dbref_keys(columns, sample)), is_schemaless=True)
        if self._catalog[name].get("type") != "collection":
            return table
        indexes = self._connection.run(lambda database: indexes_of(database, name), SECONDS)
        unique = [tuple(each["key"]) for each in indexes if _is_unique(each)]
        return replace(
            table,
            primary_key=("_id",),
            unique=(("_id",), *unique),
            required=frozenset({"_id"}),
            rows=self._connection.run(lambda database: database[name].estimated_document_count(), SECONDS),
        )

    def _sample(self, table: str, size: int) -> list[Document]:
        # Documents can be 16 MB each, so the server leaves out those beyond their share of the memory.
        within_budget: Pipeline = [
            {"$replaceWith": {"document": "$$ROOT", "size": {"$bsonSize": "$$ROOT"}}},
            {"$setWindowFields": {"sortBy": {"size": 1}, "output": {"size": _RUNNING_SIZE}}},
            {"$match": {"size": {"$lte": MAX_SAMPLE_BYTES // 2}}},
            {"$replaceWith": "$document"},
        ]
        found = [
            each
            for part in self._parts(table, size)
            for each in self._aggregate(table, [*part, *within_budget])
        ]
        return list({repr(each.get("_id", id(each))): each for each in found}.values())[:size]

    def _parts(self, table: str, size: int) -> list[Pipeline]:
        """Pipelines that give about `size` documents between them: all there are, or old, new and random ones."""
        if self._is_view(table) or not self._aggregate(table, [{"$skip": size}, *_ONE]):
            return [[{"$limit": size}]]  # To sort or sample a view, the server works all of it out.
        share = max(1, size // 4)
        ends: list[Pipeline] = [[{"$sort": {"_id": order}}, {"$limit": share}] for order in (-1, 1)]
        return [*ends, [{"$sample": {"size": 2 * share}}]]

    def _spread(self, table: str, filters: list[Filter], limit: int, project: Document) -> list[Document]:
        """Empty if that takes too long."""
        sample = {"$sample": {"size": limit}}
        # As the first stage it needs no scan, but it would miss the documents that a narrow filter is after.
        pipeline = [*_matching(filters), project, sample] if filters else [sample, project]
        try:
            found = self._aggregate(table, pipeline, SCAN_SECONDS)
        except QueryFailed:
            return []
        # A random cursor can give a document twice.
        return found if self._is_view(table) else list({repr(each["_id"]): each for each in found}.values())

    def _among(
        self, table: str, filters: list[Filter], column: str, texts: list[str], limit: int, project: Document
    ) -> list[Document]:
        found: dict[object, Document] = {}
        for start in range(0, len(texts), _KEYS_PER_READ):
            values = [
                value
                for text in texts[start : start + _KEYS_PER_READ]
                for value in keys.from_text(text, self._connection.byte_order)
            ]
            pipeline = [*_matching([{column: {"$in": values}}, *filters]), {"$limit": limit}, project]
            for each in self._aggregate(table, pipeline):
                # A document with a list may match in several rounds. A view's `_id` need not be unique.
                found[len(found) if self._is_view(table) else repr(each["_id"])] = each
            if len(found) >= limit:
                break
        return list(found.values())

    def _key(self, value: Any) -> Key:
        if isinstance(value, list):
            return tuple(
                keys.as_text(item, self._connection.byte_order) for item in value if item is not None
            )
        return None if value is None else keys.as_text(value, self._connection.byte_order)

    def _aggregate(
        self, table: str, pipeline: Pipeline, seconds: float = SECONDS, *, exact: bool = False
    ) -> list[Document]:
        options: Document = {"allowDiskUse": True}
        if exact and not self._is_view(table):  # A view takes no collation but its own.
            options["collation"] = {"locale": "simple"}
        return self._connection.run(
            lambda database: [
                without_dbrefs(each) for each in database[table].aggregate(pipeline, **options)
            ],
            seconds,
        )


def _matching(filters: list[Filter]) -> Pipeline:
    return [{"$match": {"$and": filters}}] if filters else []


def _is_unique(index: Document) -> bool:
    return bool(index.get("unique")) and "partialFilterExpression" not in index


def _dbref_keys(columns: Sequence[Column], sample: list[Document]) -> Iterator[ForeignKey]:
    """Only where every reference in the sample has the same target."""
    for column in columns:
        if column.name.endswith(".$ref"):
            targets = {str(each) for each in values_at(sample, column.name.split(".")) if each}
            if len(targets) == 1:
                yield ForeignKey((column.name.removesuffix("$ref") + "$id",), targets.pop(), ("_id",))

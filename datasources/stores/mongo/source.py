"""MongoDB: runs what the guard confined."""

import contextlib
import json
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

import pymongo
from bson.raw_bson import RawBSONDocument
from pymongo.collection import Collection

from datasources.stores.errors import StoreError
from datasources.stores.lists import Lookup
from datasources.stores.mongo import diagnosis, guard, keys, results, rules, waiting
from datasources.stores.mongo.connection import Connection, Documents, collections_in, indexes_of
from datasources.stores.mongo.expressions import Filter
from datasources.stores.mongo.fields import FIELD_NAMES, Shown
from datasources.stores.mongo.lists import filled
from datasources.stores.mongo.provenance import pipeline_provenance
from datasources.stores.mongo.tenancy import TenantFilters
from datasources.stores.policy import Policy
from datasources.stores.protocol import Finding, ForeignKey, Limits, Rows, Sample, Sink, Store, Table, Viewer
from datasources.stores.shapes import SAMPLE_SIZE
from workspace.common.provenance import Provenance
from workspace.runtime.stop import Stop

CATALOG_SECONDS = 5
#: Longer than an election takes.
WAIT_SECONDS = 20
#: How many of a tenant's newest documents a sample searches for rare fields.
SEARCHED_FOR_FIELDS = 10_000

#: For the types of tenants' keys: how many collections to look at, how many documents of each, and for how long.
KEY_FIELDS_SAMPLED, KEYS_SAMPLED, KEY_SAMPLE_SECONDS = 5, 100, 3

T = TypeVar("T")


@dataclass(frozen=True)
class Guarded(guard.Confined):
    viewer: Viewer
    is_sample: bool


class MongoStore(Store):
    query_help = (
        f"A query is an aggregation pipeline as an object: {guard.EXAMPLE}. Use Extended JSON for typed values: "
        '{"$date": "2025-01-06T00:00:00"} and {"$oid": "…"}. Results show an objectId as plain hex, but a plain '
        "string never matches one. Date operators, and a $date without an offset, are in the user's time zone "
        "unless you name another. $lookup, $unionWith and $facet work; JavaScript and writes don't."
    )

    def __init__(self, url: str, policy: Policy) -> None:
        self._connection, self._policy = Connection(url), policy
        rules.check_policy(policy)
        self._existing: tuple[float, list[str]] = (-CATALOG_SECONDS, [])

    @property
    def server(self) -> str:
        return self._connection.where

    @staticmethod
    def literal(value: str | datetime) -> str:
        written = value if isinstance(value, str) else MongoStore.time_value(value.isoformat())
        return json.dumps(written, ensure_ascii=False)

    @staticmethod
    def time_value(text: str) -> Any:
        return {"$date": text}  # A plain string never matches a date.

    def with_lists(self, query: Any, values_of: Lookup) -> Any:
        return filled(query, values_of)

    @staticmethod
    def trace(query: Any, columns: list[str]) -> Provenance:
        return pipeline_provenance(query, columns)

    def narrowed(self, policy: Policy) -> Store:
        store = copy(self)
        store._policy = policy
        return store

    def check_key(self, key: Any) -> None:
        keys.decode_key(key)

    def key_types(self) -> set[str]:
        """Fields have no declared type, so this is one entry: the types in a sample, of which a key must fit any."""
        fields = [
            (name, way.tenant)
            for name, rule in self._policy.tables.items()
            for way in rule.ways
            if way.tenant
        ]

        def sampled(database: Documents) -> set[str]:
            found: set[str] = set()
            for name, path in fields[:KEY_FIELDS_SAMPLED]:
                pipeline: list[Filter] = [
                    {"$sample": {"size": KEYS_SAMPLED}},
                    {"$project": {"value": f"${path}"}},
                ]
                values = (document.get("value") for document in database[name].aggregate(pipeline))
                found |= {keys.type_name(value) for value in values if keys.is_identifier(value)}
            return found

        found = self._connection.run(sampled, KEY_SAMPLE_SECONDS)
        return {" or ".join(sorted(found))} if found else set()

    def key_fits(self, key: Any, type: str) -> bool:
        value = keys.decode_key(key)
        spellings = [value, *keys.in_other_types(value, self._connection.byte_order)]
        return any(keys.type_name(each) in type.split(" or ") for each in spellings)

    def key_as_text(self, key: Any) -> str:
        return keys.as_text(keys.decode_key(key))

    def tables(self) -> list[Table]:
        return [Table(name, foreign_keys=self._keys_of(name)) for name in self._visible()]

    def guard(self, query: Any, viewer: Viewer) -> Guarded:
        if is_sample := isinstance(query, Sample):
            query = _sampling(query.table)
        confined = guard.confine(query, self._policy, self._visible(), viewer.timezone)
        return Guarded(**vars(confined), viewer=viewer, is_sample=is_sample)

    def execute(self, guarded: Guarded, limits: Limits, stop: Stop) -> Rows:
        if guarded.is_sample:
            return self._run(guarded, limits, stop, partial(results.sample, limits=limits))
        return self._run(guarded, limits, stop, partial(results.tabulate, limits=limits, zone=guarded.zone))

    def stream(self, guarded: Guarded, limits: Limits, stop: Stop, into: Sink) -> bool:
        pour = partial(results.pour, limits=limits, zone=guarded.zone, into=into)
        return self._run(guarded, limits, stop, pour, may_repeat=lambda: not into.count)

    def diagnose(self) -> list[Finding]:
        return self._connection.run(partial(diagnosis.diagnose, policy=self._policy), WAIT_SECONDS)

    def close(self) -> None:
        self._connection.close()

    def _run(
        self,
        guarded: Guarded,
        limits: Limits,
        stop: Stop,
        read: Callable[[Iterable[bytes]], T],
        may_repeat: Callable[[], bool] = lambda: True,
    ) -> T:
        def attempt(database: Documents) -> T:
            with (
                self._cancellable(stop) as tag,
                contextlib.closing(self._read(database, guarded, limits, tag)) as found,
            ):
                return read(found)

        try:
            return self._connection.run(attempt, limits.seconds, stop, may_repeat)
        except StoreError:
            stop.check()
            raise

    def _visible(self) -> list[str]:
        if self._policy.group is not None:
            return list(self._policy.group)
        if not self._policy.owner:
            return list(self._policy.tables)
        if time.monotonic() - self._existing[0] > CATALOG_SECONDS:
            names = list(self._connection.run(collections_in, WAIT_SECONDS))
            self._existing = time.monotonic(), names
        return self._existing[1]

    def _keys_of(self, name: str) -> tuple[ForeignKey, ...]:
        rule = self._policy.rule(name)
        return tuple(
            ForeignKey((via.column,), via.table, (via.key,))
            for via in (rule.vias if rule else ())
            if self._policy.rule(via.table)
            and Shown.of(self._policy, name).is_as_stored(via.column)
            and Shown.of(self._policy, via.table).is_as_stored(via.key)
        )

    def _read(
        self, database: Documents, guarded: Guarded, limits: Limits, tag: str
    ) -> Generator[bytes, None, None]:
        def read_values(collection: str, filter: Filter, field: str, limit: int) -> list[Any]:
            pipeline: list[Filter] = [
                {"$match": filter},
                {"$limit": limit},
                {"$project": {"_id": 0, "value": f"${field}"}},
            ]
            return [found.get("value") for found in database[collection].aggregate(pipeline, **options())]

        def tenant_has(collection: str, filter: Filter) -> bool:
            return bool(read_values(collection, {"$and": [filters.of(collection), filter]}, "_id", 1))

        def options() -> dict[str, Any]:
            return {
                "comment": tag,
                **({"collation": {"locale": "simple"}} if filters.need_exact_collation else {}),
            }

        filters = TenantFilters(self._policy, guarded.viewer, read_values, self._connection.byte_order)
        pipeline = guard.bind(guarded.pipeline, {name: filters.of(name) for name in sorted(guarded.tables)})
        waiting.check_fields(guarded, self._policy, tenant_has, partial(indexes_of, database))
        undecoded = results.READING.with_options(document_class=RawBSONDocument)
        root: Collection[Any] = database.get_collection(guarded.collection, undecoded)
        with root.aggregate([*pipeline, {"$limit": limits.rows + 1}], **options()) as cursor:
            for document in cursor:
                yield bytes(document.raw)

    @contextlib.contextmanager
    def _cancellable(self, stop: Stop) -> Iterator[str]:
        """Yields a comment to mark operations with. Any user may kill its own."""
        tag, ended = f"descant {uuid.uuid4().hex}", threading.Event()

        def kill() -> None:
            marked = {"$or": [{"command.comment": tag}, {"cursor.originatingCommand.comment": tag}]}
            admin = self._connection.database.client.admin
            with contextlib.suppress(pymongo.errors.PyMongoError), pymongo.timeout(3):
                while not ended.is_set():  # The operation may not have reached the server yet.
                    for operation in admin.aggregate([{"$currentOp": {}}, {"$match": marked}]):
                        admin.command("killOp", op=operation["opid"], read_preference=admin.read_preference)
                    ended.wait(0.05)

        with stop.interrupting(kill):
            try:
                yield tag
            finally:
                ended.set()


def _sampling(collection: str) -> dict[str, Any]:
    """The newest documents, and one for each other set of top-level fields among many more."""
    newest = {"$sort": {"_id": -1}}
    varied = [
        newest,
        {"$limit": SEARCHED_FOR_FIELDS},
        {
            "$group": {
                "_id": FIELD_NAMES,
                "first": {"$first": "$$ROOT"},
                "size": {"$max": {"$size": FIELD_NAMES}},
            }
        },
        {"$sort": {"size": -1, "_id": 1}},
        {"$limit": SAMPLE_SIZE},
        {"$replaceWith": "$first"},
    ]
    others = {"$unionWith": {"coll": collection, "pipeline": varied}}
    return {"collection": collection, "pipeline": [newest, {"$limit": SAMPLE_SIZE}, others]}

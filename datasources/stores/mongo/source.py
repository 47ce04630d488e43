"""MongoDB: runs what the guard confined."""

import contextlib
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import pymongo
from bson.raw_bson import RawBSONDocument
from pymongo.collection import Collection
from pymongo.database import Database

from datasources.stores.errors import StoreError
from datasources.stores.mongo import diagnosis, guard, results
from datasources.stores.mongo.expressions import Filter, touches
from datasources.stores.mongo.failures import translated
from datasources.stores.mongo.tenancy import TenantFilters, decode_key
from datasources.stores.policy import Policy, PolicyError
from datasources.stores.protocol import Finding, ForeignKey, Limits, Rows, Sample, Scope, Sink, Table
from datasources.stores.shapes import SAMPLE_SIZE
from workspace.stop import Stop

CATALOG_SECONDS = 5

T = TypeVar("T")


@dataclass(frozen=True)
class Guarded(guard.Confined):
    key: Any
    is_sample: bool


class MongoStore:
    query_help = (
        f"A query is an aggregation pipeline as an object: {guard.EXAMPLE}. Use Extended JSON for typed values: "
        '{"$date": "2025-01-06T00:00:00Z"}, with the right offset, and {"$oid": "…"}. Results show an objectId as '
        "plain hex, but a plain string never matches one. Date operators work in UTC unless given `timezone`. "
        "$lookup, $unionWith and $facet work; JavaScript and writes don't."
    )

    def __init__(self, url: str, policy: Policy) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        self._url, self._policy = url, policy
        self._where, self._name = parts.netloc.rpartition("@")[2], unquote(parts.path.strip("/"))
        if parts.scheme not in ("mongodb", "mongodb+srv") or not self._name:
            raise PolicyError(
                "expected mongodb://user:password@host:port/DATABASE, with the database's name", "url"
            )
        for option in ("functions", "embedding_model"):
            if getattr(policy, option):
                raise PolicyError("a MongoDB source has no use for this key", option)
        for name, rule in policy.tables.items():
            paths = [
                rule.tenant,
                rule.tenant_list,
                *rule.hidden,
                *((rule.via.column, rule.via.key) if rule.via else ()),
            ]
            if any(
                not part or part.startswith("$") for path in filter(None, paths) for part in path.split(".")
            ):
                raise PolicyError("name fields by their dotted paths, without `$`", "tables", name)
            if any(part.isdigit() for path in rule.hidden for part in path.split(".")[1:]):
                raise PolicyError("an array's item can't be hidden by its position", "tables", name, "hidden")
        self._existing: tuple[float, list[str]] = (-CATALOG_SECONDS, [])

    def check_key(self, key: Any) -> None:
        decode_key(key)

    def tables(self) -> list[Table]:
        return [Table(name, foreign_keys=self._keys_of(name)) for name in self._visible()]

    def guard(self, query: Any, scope: Scope) -> Guarded:
        if is_sample := isinstance(query, Sample):
            query = {"collection": query.table, "pipeline": [{"$sort": {"_id": -1}}, {"$limit": SAMPLE_SIZE}]}
        confined = guard.confine(query, self._policy, self._visible())
        return Guarded(**vars(confined), key=scope.key, is_sample=is_sample)

    def execute(self, guarded: Guarded, limits: Limits, stop: Stop) -> Rows:
        read = results.sample if guarded.is_sample else results.tabulate
        return self._run(guarded, limits, stop, lambda found: read(found, limits))

    def stream(self, guarded: Guarded, limits: Limits, stop: Stop, into: Sink) -> bool:
        return self._run(guarded, limits, stop, lambda found: results.pour(found, limits, into))

    def _run(self, guarded: Guarded, limits: Limits, stop: Stop, read: Callable[[Iterable[bytes]], T]) -> T:
        # A little past the deadline, so that the caller hears Stopped and not a slow query.
        seconds = min(limits.seconds, stop.remaining + 0.1)
        try:
            with translated(self._where, seconds, self._answers), self._cancellable(stop) as tag:
                database = self._reachable()
                with (
                    pymongo.timeout(seconds),
                    contextlib.closing(self._read(database, guarded, limits, tag)) as found,
                ):
                    return read(found)
        except StoreError:
            stop.check()
            raise

    def diagnose(self) -> list[Finding]:
        with translated(self._where, 20, self._answers):
            database = self._reachable()
            with pymongo.timeout(20):
                return diagnosis.diagnose(database, self._policy)

    def close(self) -> None:
        if "_database" in vars(self):
            self._database.client.close()

    @cached_property
    def _database(self) -> Database[dict[str, Any]]:
        try:
            client: pymongo.MongoClient[dict[str, Any]] = pymongo.MongoClient(
                self._url, appname="descant", serverSelectionTimeoutMS=2000, retryReads=False
            )
        except ValueError:
            raise pymongo.errors.InvalidURI("") from None
        return client.get_database(self._name, results.READING)

    def _reachable(self) -> Database[dict[str, Any]]:
        """Under a query's time limit, the driver would look for a server until that ran out."""
        client = self._database.client
        if not client.topology_description.has_readable_server(client.read_preference):
            client.admin.command("ping", read_preference=client.read_preference)
        return self._database

    def _answers(self) -> bool:
        client = self._database.client
        with contextlib.suppress(pymongo.errors.PyMongoError), pymongo.timeout(2):
            return bool(client.admin.command("ping", read_preference=client.read_preference))
        return False

    def _visible(self) -> list[str]:
        if not self._policy.owner:
            return list(self._policy.tables)
        if time.monotonic() - self._existing[0] > CATALOG_SECONDS:
            with translated(self._where, 10, self._answers):
                database = self._reachable()
                with pymongo.timeout(10):
                    self._existing = time.monotonic(), diagnosis.collections_in(database)
        return self._existing[1]

    def _keys_of(self, name: str) -> tuple[ForeignKey, ...]:
        if not ((rule := self._policy.rule(name)) and (via := rule.via)):
            return ()
        if touches(via.column, rule.hidden) or touches(via.key, self._policy.tables[via.table].hidden):
            return ()
        return (ForeignKey((via.column,), via.table, (via.key,)),)

    def _read(
        self, database: Database[dict[str, Any]], guarded: Guarded, limits: Limits, tag: str
    ) -> Generator[bytes, None, None]:
        def read_values(collection: str, filter: Filter, field: str, limit: int) -> list[Any]:
            pipeline: list[Filter] = [
                {"$match": filter},
                {"$limit": limit},
                {"$project": {"_id": 0, "value": f"${field}"}},
            ]
            return [found.get("value") for found in database[collection].aggregate(pipeline, **options())]

        def options() -> dict[str, Any]:
            return {
                "comment": tag,
                **({"collation": {"locale": "simple"}} if filters.need_exact_collation else {}),
            }

        filters = TenantFilters(self._policy, guarded.key, read_values)
        pipeline = guard.bind(guarded.pipeline, {name: filters.of(name) for name in guarded.tables})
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
            admin = self._database.client.admin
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

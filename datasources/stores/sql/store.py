"""A SQL store's catalog, kept fresh for the tenant and for each group, and all that follows from it."""

import copy
import math
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

from cachetools import LRUCache

from datasources.stores.errors import Refused, StoreError, Unavailable
from datasources.stores.policy import Policy, PolicyError, Where
from datasources.stores.protocol import JSON_TYPES, Finding, Limits, Rows, Sample, Sink, Store, Table, Viewer
from datasources.stores.shapes import SAMPLE_SIZE, shape_of
from datasources.stores.sql.catalog import C, UnknownColumn, UnknownTable
from datasources.stores.sql.dialect import Dialect
from datasources.stores.sql.fitting import Fitting
from workspace.common.text import storable
from workspace.runtime.stop import Stop

CATALOG_SECONDS = 10
MAX_GROUP_CATALOGS = 64
#: How long after a query's time limit a silent server counts as lost.
GRACE_SECONDS = 3
_LONGEST_SECONDS = 86_400


@dataclass(frozen=True, kw_only=True)
class GuardedQuery(Generic[C]):
    query: str
    viewer: Viewer
    catalog: C = field(repr=False)
    tables: frozenset[str]
    #: Its rows are wanted only for their fields' names and types.
    is_sample: bool = False


G = TypeVar("G", bound=GuardedQuery[Any])


class _Catalogs(Generic[C]):
    """One source's. Its groups' stores share it."""

    def __init__(
        self,
        connected: Callable[[], AbstractContextManager[Any]],
        read: Callable[[Any], C],
        narrow: Callable[[C, Policy], C],
    ) -> None:
        self._connected, self._read, self._narrow = connected, read, narrow
        self._lock, self._groups_lock, self._reading_ahead = (threading.Lock() for _ in range(3))
        self._cached: C | None = None
        self._read_at = -math.inf
        #: By the identity of a group's policy: the policy, the tenant's catalog, and the group's made from those.
        self._groups: LRUCache[int, tuple[Policy, C, C]] = LRUCache(MAX_GROUP_CATALOGS)

    def under(self, policy: Policy, max_age: float | None) -> C:
        whole = self._whole(CATALOG_SECONDS if max_age is None else max_age)
        if policy.group is None:
            return whole
        with self._groups_lock:
            kept = self._groups.get(id(policy))
        if not (kept and kept[1] is whole):
            kept = policy, whole, self._narrow(whole, policy)
            with self._groups_lock:
                self._groups[id(policy)] = kept
        return kept[2]

    def renew_if_ageing(self) -> None:
        is_ageing = time.monotonic() - self._read_at > CATALOG_SECONDS / 2
        if is_ageing and self._reading_ahead.acquire(blocking=False):
            threading.Thread(target=self._read_ahead, daemon=True, name="descant-catalog").start()

    def _read_ahead(self) -> None:
        try:
            with suppress(StoreError):  # The query will report it.
                self._whole(CATALOG_SECONDS / 2)
        finally:
            self._reading_ahead.release()

    def _whole(self, max_age: float) -> C:
        oldest = time.monotonic() - max_age
        if self._cached and self._read_at >= oldest:
            return self._cached
        # The connection comes first, so that threads don't queue to learn that the server is down.
        with self._connected() as connection, self._lock:
            if not self._cached or self._read_at < oldest:
                started = time.monotonic()
                self._cached, self._read_at = self._read(connection), started
            return self._cached


class SqlStore(Store, Generic[C, G]):
    dialect: ClassVar[Dialect]
    fitting: ClassVar[Fitting[Any, Any]]

    def __init__(self, url: str, policy: Policy) -> None:
        for keys, where in policy.conditions:
            try:
                self._check_condition(where)
            except Refused as refusal:
                raise PolicyError(str(refusal), *keys) from None
        self._policy = policy
        self._catalogs = _Catalogs[C](self._reading_catalogs, self._read_catalog, self.fitting.narrowed)

    @abstractmethod
    def _check_condition(self, where: Where) -> object:
        """Raises Refused for what is wrong with it in any database."""

    @abstractmethod
    def _reading_catalogs(self) -> AbstractContextManager[Any]:
        """A connection. Raises Unavailable in place of the driver's errors."""

    @abstractmethod
    def _read_catalog(self, connection: Any) -> C: ...

    @abstractmethod
    def _guard(self, query: Any, viewer: Viewer, catalog: C) -> G: ...

    @abstractmethod
    def _execute(self, guarded: G, limits: Limits, stop: Stop, into: Sink | None) -> Rows: ...

    @abstractmethod
    def _problems(self, connection: Any, catalog: C) -> Iterator[str]:
        """What keeps queries from working, beyond the catalog's faults."""

    @abstractmethod
    def _remarks(self, connection: Any, catalog: C) -> Iterator[Finding]:
        """On the credentials, and whatever else the operator should know."""

    def narrowed(self, policy: Policy) -> Self:
        store = copy.copy(self)
        store._policy = policy
        return store

    def check_key(self, key: Any) -> None:
        is_text = isinstance(key, str) and key and storable(key) == key
        if not is_text and type(key) is not int:
            raise ValueError(f"a tenant's key in {self.dialect.name} is a whole number or a non-empty string")

    def tables(self) -> list[Table]:
        return self._catalog().tables()

    def guard(self, query: Any, viewer: Viewer) -> G:
        if isinstance(query, Sample):
            return replace(self.guard(self._sampling(query.table), viewer), is_sample=True)
        if not self._policy.owner:
            try:
                self.check_key(viewer.key)
            except ValueError:
                raise Refused("This tenant has no valid key for the source.") from None
        catalog = self._catalog()
        try:
            return self._guard(query, viewer, catalog)
        except (UnknownTable, UnknownColumn, Unavailable) as error:
            if isinstance(error, UnknownTable) and not self._policy.owner:
                raise
        # The table may have been created or altered since the catalog was read.
        return self._guard(query, viewer, self._catalog(max_age=0))

    def execute(self, guarded: G, limits: Limits, stop: Stop) -> Rows:
        found = self._execute(guarded, limits, stop, None)
        if guarded.is_sample:
            return shape_of(dict(zip(found.columns, row, strict=True)) for row in found.rows)
        return found

    def stream(self, guarded: G, limits: Limits, stop: Stop, into: Sink) -> bool:
        return self._execute(guarded, limits, stop, into).truncated

    def prepare(self) -> None:
        self._catalogs.renew_if_ageing()

    def diagnose(self) -> list[Finding]:
        try:
            catalog = self._catalog(max_age=0)
            texts = [f"`{label}` can't be queried: {why}." for label, why in sorted(catalog.faults.items())]
            with self._reading_catalogs() as connection:
                texts += self._problems(connection, catalog)
                remarks = list(self._remarks(connection, catalog))
        except Unavailable as error:
            return [Finding("problem", str(error))]
        matches = Finding("ok", f"The policy matches the schema: {len(catalog.relations)} tables and views.")
        return [*([Finding("problem", text) for text in texts] or [matches]), *remarks]

    def _catalog(self, max_age: float | None = None) -> C:
        return self._catalogs.under(self._policy, max_age)

    def _guarded_afresh(self, guarded: G) -> G | None:
        """For a query that the server says names something missing. None if the schema has not changed."""
        catalog = self._catalog(max_age=0)
        return None if catalog == guarded.catalog else self._guard(guarded.query, guarded.viewer, catalog)

    def _sampling(self, table: str) -> str:
        relation, quote = self._catalog().relations.get(table), self.dialect.quote_name
        columns = (
            [quote(each.name) for each in relation.visible if each.type in JSON_TYPES] if relation else []
        )
        if not (relation and columns):
            raise Refused("Only a table with a JSON column can be sampled.")
        return f"SELECT {', '.join(columns)} FROM {quote(relation.schema, relation.name)} LIMIT {SAMPLE_SIZE}"


def seconds_for(limits: Limits, stop: Stop) -> float:
    return min(limits.seconds, stop.remaining, _LONGEST_SECONDS)

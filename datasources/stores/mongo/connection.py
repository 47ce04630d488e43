"""A source's client. It waits out an election, and gives up soon on a server that doesn't answer at all."""

import contextlib
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import pymongo
from pymongo import errors
from pymongo.database import Database

from datasources.stores import servers
from datasources.stores.errors import Unavailable
from datasources.stores.mongo import keys, results
from datasources.stores.mongo.failures import Interrupted, translated
from datasources.stores.policy import PolicyError
from workspace.runtime.stop import Stop

#: Unless the URL has its own. The driver's retries can't be cancelled, so `Connection.run` makes them.
_DEFAULTS: dict[str, Any] = {
    "appName": "descant",
    "serverSelectionTimeoutMS": 2000,
    "retryReads": False,
    "maxIdleTimeMS": 60_000,
}
_PAUSE_SECONDS = 0.25

Documents = Database[dict[str, Any]]
T = TypeVar("T")


class Connection:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        self._url = url
        self.where, self._name = parts.netloc.rpartition("@")[2], unquote(parts.path.strip("/"))
        if parts.scheme not in ("mongodb", "mongodb+srv") or not self._name:
            raise PolicyError(
                "expected mongodb://user:password@host:port/DATABASE, with the database's name", "url"
            )
        self._options = {name.lower(): value for name, value in parse_qsl(parts.query.replace(";", "&"))}
        #: How this database's UUIDs of subtype 3 are written.
        self.byte_order = keys.BYTE_ORDERS.get(self._options.get("uuidrepresentation", ""), keys.PLAIN_ORDER)

    @cached_property
    def database(self) -> Documents:
        defaults = {name: value for name, value in _DEFAULTS.items() if name.lower() not in self._options}
        try:
            client: pymongo.MongoClient[dict[str, Any]] = pymongo.MongoClient(self._url, **defaults)
        except ValueError:
            raise errors.InvalidURI("") from None
        return client.get_database(self._name, results.READING)

    def run(
        self,
        work: Callable[[Documents], T],
        seconds: float,
        stop: Stop | None = None,
        may_repeat: Callable[[], bool] = lambda: True,
    ) -> T:
        """Raises a StoreError, or Stopped. Waiting for a server has a limit of `seconds`, and so has the work."""
        with servers.using(self.where, self):
            return self._run(work, seconds, stop or Stop(), may_repeat)

    def detach(self) -> Callable[[], object]:
        database = vars(self).pop("database", None)
        return (lambda: None) if database is None else database.client.close

    def close(self) -> None:
        self.detach()()

    def _run(
        self, work: Callable[[Documents], T], seconds: float, stop: Stop, may_repeat: Callable[[], bool]
    ) -> T:
        give_up_at = time.monotonic() + seconds
        while True:
            try:
                with translated(self.where, seconds, self._answers):
                    self._wait_for_server(give_up_at, stop)
                    own_limit = self.database.client.options.timeout or seconds
                # A little past the deadline, so that the caller hears Stopped and not a slow query.
                allowed = min(seconds, own_limit, stop.remaining + 0.1)
                with translated(self.where, allowed, self._answers), pymongo.timeout(allowed):
                    return work(self.database)
            except Interrupted:
                if time.monotonic() > give_up_at or not may_repeat():
                    raise
                stop.sleep(_PAUSE_SECONDS)

    def _wait_for_server(self, give_up_at: float, stop: Stop) -> None:
        """Under a query's time limit, the driver would look for a server until that ran out."""
        client = self.database.client
        unreachable_at = min(give_up_at, time.monotonic() + client.options.server_selection_timeout)
        while not client.topology_description.has_readable_server(client.read_preference):
            try:
                with pymongo.timeout(2 * _PAUSE_SECONDS):
                    client.admin.command("ping", read_preference=client.read_preference)
                return
            except errors.PyMongoError as error:
                if not error.timeout:
                    raise
                stop.check()
                topology = client.topology_description
                if not topology.has_known_servers and time.monotonic() > unreachable_at:
                    raise
                if time.monotonic() > give_up_at:
                    raise Unavailable(
                        f"MongoDB at {self.where} answers, but its replica set has no primary, or no member "
                        "that the URL's `readPreference` allows."
                    ) from None

    def _answers(self) -> bool:
        with contextlib.suppress(errors.PyMongoError), pymongo.timeout(2):
            client = self.database.client
            return bool(client.admin.command("ping", read_preference=client.read_preference))
        return False


def collections_in(database: Documents, *, name_only: bool = True) -> dict[str, dict[str, Any]]:
    """What the server says of each collection and view, by name."""
    # The driver's own helper always asks the primary.
    with database.cursor_command(
        "listCollections",
        read_preference=database.read_preference,
        nameOnly=name_only,
        authorizedCollections=True,
    ) as cursor:
        found = {each["name"]: each for each in cursor}
    return {name: found[name] for name in sorted(found) if not name.startswith("system.")}


def indexes_of(database: Documents, collection: str) -> list[dict[str, Any]]:
    try:
        with database.cursor_command("listIndexes", collection, database.read_preference) as cursor:
            return list(cursor)
    except errors.OperationFailure as error:
        if error.code in (13, 26, 166, 8000):  # They may not be listed, it doesn't exist, or it is a view.
            return []
        raise

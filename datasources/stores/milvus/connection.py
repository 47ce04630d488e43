"""Calls to Milvus that end when they are told to. They run on the process's asyncio loop."""

import asyncio
import concurrent.futures
import contextlib
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import grpc

from datasources.stores import servers
from datasources.stores.errors import QueryFailed, StoreError
from datasources.stores.milvus.driver import AsyncMilvusClient, MilvusException
from datasources.stores.milvus.failures import Disconnected, NotLoaded, translate
from datasources.stores.policy import PolicyError
from workspace.runtime import background
from workspace.runtime.stop import Stop

CONNECT_SECONDS = 3
MAX_REPLY_BYTES = 16 * 2**20
_CHANNEL = {
    # In bytes, like pymilvus's own key. As text it would stand beside that one, which lifts the limit.
    b"grpc.max_receive_message_length": MAX_REPLY_BYTES,
    # Or a new channel would inherit the back-off of the one that failed.
    "grpc.use_local_subchannel_pool": 1,
    # A gRPC server hangs up on a client that pings while idle, unless it has been told not to.
    "grpc.keepalive_permit_without_calls": 0,
    "grpc.keepalive_time_ms": 300_000,
}

T = TypeVar("T")
#: Takes the name of one of the client's methods, and then its arguments.
Call = Callable[..., Any]


def wait_for(work: Coroutine[Any, Any, T], stop: Stop) -> T:
    """Raises Stopped, having cancelled the work."""
    future = background.submit(work)
    try:
        with stop.interrupting(future.cancel):
            while True:
                with contextlib.suppress(TimeoutError, concurrent.futures.CancelledError):
                    future.exception(min(stop.remaining, 60))
                stop.check()
                if future.done():
                    return future.result()
    finally:
        future.cancel()


class Connection:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or parts.query or "/" in parts.path.strip("/"):
            raise PolicyError("expected http(s)://[user:password@]host:port[/database]", "url")
        credentials, _, self.where = parts.netloc.rpartition("@")
        self.user = unquote(parts.username or "") if parts.password else ""
        self._options = {
            # With the slash, since pymilvus takes an address that ends in `.db` for a file to create.
            "uri": f"{parts.scheme}://{self.where}/",
            "token": unquote(credentials),
            "db_name": unquote(parts.path.strip("/")),
        }
        self._client: Any = None

    async def call(
        self, method: str, *arguments: Any, seconds: float, late: StoreError, **options: Any
    ) -> Any:
        try:
            with servers.using(self.where, self):
                async with asyncio.timeout(seconds):
                    return await self._loaded(method, *arguments, **options)
        except TimeoutError:
            raise late from None

    def caller(self, seconds: float, stop: Stop) -> Call:
        """Its calls share one time limit."""
        deadline = time.monotonic() + seconds
        late = QueryFailed(f"The query ran out of time after {seconds:.3g} s. Use a narrower filter.")
        return lambda *arguments, **options: wait_for(
            self.call(*arguments, seconds=deadline - time.monotonic(), late=late, **options), stop
        )

    def detach(self) -> Callable[[], object]:
        client, self._client = self._client, None
        return lambda: client and background.submit(client.close())

    def close(self) -> None:
        if client := self._client:
            self._client = None
            with contextlib.suppress(TimeoutError):
                background.submit(client.close()).result(CONNECT_SECONDS)

    async def _loaded(self, method: str, *arguments: Any, **options: Any) -> Any:
        try:
            return await self._attempt(method, *arguments, **options)
        except NotLoaded:
            # Milvus Lite unloads everything when it restarts. On a cluster, memory is the operator's to give.
            if "lite" not in (await self._attempt("get_server_version")).lower():
                raise
            await self._attempt("load_collection", arguments[0])
            return await self._attempt(method, *arguments, **options)

    async def _attempt(self, method: str, *arguments: Any, **options: Any) -> Any:
        client = await self._connected()
        try:
            # With a `timeout`, pymilvus would retry until it ran out.
            return await getattr(client, method)(*arguments, retry_times=1, **options)
        except (MilvusException, grpc.RpcError, grpc.aio.UsageError) as error:
            raise translate(error, self.where) from None
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            # gRPC cancels the calls on a channel that pymilvus replaces.
            raise Disconnected(f"The connection to Milvus at {self.where} was lost.") from None

    async def _connected(self) -> Any:
        if self._client is None:
            client = AsyncMilvusClient(
                **self._options, timeout=CONNECT_SECONDS, dedicated=True, grpc_options=_CHANNEL
            )
            try:
                await client.__aenter__()
            except (MilvusException, grpc.RpcError) as error:
                raise translate(error, self.where) from None
            if self._client is None:
                self._client = client
            else:
                await client.close()
        return self._client

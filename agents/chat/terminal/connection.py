"""A conversation's socket that reconnects by itself, and neither loses nor repeats anything."""

import contextlib
import json
import time
from collections.abc import Iterator
from typing import Any
from uuid import UUID, uuid4

import httpx
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from agents.harness.events import EventType
from workspace.common.errors import Problem

LONGEST_PAUSE = 3


class Connection:
    def __init__(self, url: str, token: str, conversation: UUID | None) -> None:
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token.strip()}"}
        self._socket: ClientConnection | None = None
        self._after = 0
        self.conversation = conversation or UUID(self._post("conversations", {})["id"])
        self.cancelling = False

    def turn(self, text: str) -> Iterator[dict[str, Any]]:
        """Send a message, and yield its run's events up to `done`."""
        key, run_id, pause, self.cancelling = uuid4().hex, None, 0.2, False
        sent: set[str] = set()
        while True:
            try:
                self._socket = socket = self._socket or self._connect()
                # After a reconnection both are sent again. The key makes that harmless.
                for wanted, frame in (
                    (not run_id, {"type": "message", "text": text, "key": key}),
                    (run_id and self.cancelling, {"type": "cancel"}),
                ):
                    if wanted and frame["type"] not in sent:
                        socket.send(json.dumps(frame))
                        sent.add(frame["type"])
                try:
                    event = json.loads(socket.recv(timeout=0.2))
                except TimeoutError:
                    continue
            except (OSError, WebSocketException):
                self.close()
                sent.clear()
                yield {"type": EventType.BACKPRESSURE, "data": {"message": "Connection lost. Reconnecting …"}}
                time.sleep(pause := min(pause * 2, LONGEST_PAUSE))
                continue
            if event["seq"] is None:
                raise Problem(event["data"]["message"], code=event["data"]["code"])
            self._after, pause = event["seq"], 0.2
            if event["type"] == EventType.MESSAGE and event["data"]["key"] == key:
                run_id = event["run_id"]
            if event["run_id"] == run_id:
                yield event
                if event["type"] == EventType.DONE:
                    return

    def decide(self, approval_id: str, body: dict[str, Any]) -> None:
        self._post(f"approvals/{approval_id}/decision", body)

    def files(self) -> list[dict[str, Any]]:
        listing = b"".join(self.download(f"/api/v1/conversations/{self.conversation}/artifacts?limit=500"))
        return list(json.loads(listing)["results"])

    def download(self, path: str) -> Iterator[bytes]:
        try:
            with httpx.stream("GET", self._url + path, headers=self._headers, timeout=60) as response:
                if not response.is_success:
                    raise _refusal(response.status_code, response.read())
                yield from response.iter_bytes()
        except httpx.HTTPError as error:
            raise Problem(f"The download from {self._url} failed: {type(error).__name__}.") from None

    def close(self) -> None:
        if self._socket:
            with contextlib.suppress(OSError, WebSocketException):
                self._socket.close()
        self._socket = None

    def _connect(self) -> ClientConnection:
        address = f"{self._url.replace('http', 'ws', 1)}/ws/v1/conversations/{self.conversation}?after={self._after}"
        try:
            return connect(
                address, additional_headers=self._headers, max_size=None, close_timeout=1
            ).__enter__()
        except InvalidStatus as refusal:
            if refusal.response.status_code >= 500:  # A proxy, while the server restarts.
                raise
            raise _refusal(refusal.response.status_code, bytes(refusal.response.body)) from None

    def _post(self, path: str, body: dict[str, Any]) -> Any:
        try:
            response = httpx.post(f"{self._url}/api/v1/{path}", json=body, headers=self._headers)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Problem(f"Can't reach Descant at {self._url}: {error}. Is `descant up` running?") from None
        if not response.is_success:
            raise _refusal(response.status_code, response.content)
        return response.json()


def _refusal(status: int, body: bytes) -> Problem:
    try:
        error = json.loads(body)["error"]
        return Problem(error["message"], code=error["code"])
    except (ValueError, KeyError, TypeError):
        return Problem(
            f"The server answered with HTTP {status}. Is that Descant's address?", code="not_found"
        )

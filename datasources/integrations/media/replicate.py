"""Replicate's HTTP API. Its SDK fails on `aborted`, and sends the token to whatever URL an output names."""

import io
import json
import re
from contextlib import suppress
from typing import Any

import httpx
from django.conf import settings

from datasources.integrations import web
from datasources.integrations.attempts import retrying
from datasources.integrations.errors import NotSent, Rejected, Unreachable
from datasources.integrations.media.fetching import fetch
from datasources.integrations.protocol import Link
from workspace.common.errors import OutcomeUnknown
from workspace.common.text import shorten, storable
from workspace.runtime.stop import Stop, Stopped

REPLICATE = "https://api.replicate.com"
#: A prediction carries its logs, and may carry its output.
ANSWER_BYTES = 16 * 2**20
#: The longest that a step's thread waits out a 429.
PATIENCE_SECONDS = 10


class Throttled(Unreachable):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"Replicate is limiting this account's requests. Try again in {seconds:g} s.")
        self.seconds = seconds


class Replicate:
    def __init__(self, link: Link) -> None:
        self.base = link.shared.get("base_url", REPLICATE).rstrip("/")
        self._token = link.own["token"]
        self._headers = {"Authorization": f"Bearer {self._token}"}

    def upload(self, name: str, content: bytes, kind: str, stop: Stop) -> str:
        """A URL that a model can read the file from."""
        try:
            return str(self._post("files", stop, files={"content": (name, content, kind)})["urls"]["get"])
        except (OutcomeUnknown, LookupError, TypeError):  # A stray copy of the input costs nothing.
            raise NotSent("The image could not be sent to Replicate.") from None

    def create(self, model: str, inputs: dict[str, Any], stop: Stop) -> str:
        """The prediction's id. Raises NotSent or OutcomeUnknown."""
        name, _, version = model.partition(":")
        body = {"input": inputs, **({"version": version} if version else {})}
        # With this, it ends by itself even if we never come back to it.
        deadline = {"Cancel-After": f"{max(5, settings.DESCANT_MEDIA_SECONDS)}s"}
        answer = self._post(
            "predictions" if version else f"models/{name}/predictions", stop, deadline, json=body
        )
        if not re.fullmatch(r"[\w-]{1,100}", id := str(answer.get("id") or "")):
            raise OutcomeUnknown(
                "Replicate's answer was garbled. The prediction may or may not have started."
            )
        return id

    def get(self, id: str) -> dict[str, Any]:
        """Raises Unreachable if asking again may help, and otherwise NotSent."""
        body = io.BytesIO()
        head = fetch(
            f"{self.base}/v1/predictions/{id}", body, ANSWER_BYTES, trusted=True, headers=self._headers
        )
        if not (answer := self._answer(head, body.getvalue())):
            raise Unreachable("Replicate's answer was garbled.")
        return answer

    def cancel(self, id: str) -> None:
        self._post_once(f"predictions/{id}/cancel", Stop(), {})

    def quote(self, words: object) -> str:
        return shorten(storable(str(words or "no reason given").replace(self._token, "…")), 300)

    def _post(
        self, path: str, stop: Stop, headers: dict[str, str] | None = None, **body: Any
    ) -> dict[str, Any]:
        """A request that was throttled had no effect, so it may be sent again."""
        patience = Stop(min(PATIENCE_SECONDS, stop.remaining))
        for _ in range(settings.DESCANT_MCP_ATTEMPTS - 1):
            try:
                return self._post_once(path, stop, headers or {}, **body)
            except Throttled as throttled:
                if throttled.seconds >= patience.remaining:
                    raise
                try:
                    stop.sleep(throttled.seconds)
                except Stopped:
                    raise throttled from None
        return self._post_once(path, stop, headers or {}, **body)

    def _post_once(self, path: str, stop: Stop, headers: dict[str, str], **body: Any) -> dict[str, Any]:
        url = f"{self.base}/v1/{path}"
        options = {"headers": self._headers | headers, **body}
        response = retrying(lambda: web.request("POST", url, trusted=True, stop=stop, **options), stop)
        web.doubt_breakdown(response, "Replicate")
        return self._answer(response, response.content)

    def _answer(self, head: httpx.Response, body: bytes) -> dict[str, Any]:
        answer: dict[str, Any] = {}
        with suppress(TypeError, ValueError, RecursionError):
            answer = dict(json.loads(body))
        if head.is_success:
            return answer
        if head.status_code == 429:
            wait = str(head.headers.get("Retry-After") or answer.get("retry_after"))
            raise Throttled(min(60, int(wait)) if re.fullmatch("[0-9]{1,9}", wait) else 2)
        failure = Unreachable if head.is_server_error else Rejected
        raise failure(f"Replicate answered with HTTP {head.status_code}: {self.quote(answer.get('detail'))}")

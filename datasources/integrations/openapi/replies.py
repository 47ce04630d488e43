"""What an API's response means: for a read, and for a write, where it may leave the outcome in doubt."""

import json
from collections.abc import Iterable
from typing import Any

import httpx

from datasources.integrations import web
from datasources.integrations.attempts import Attempt
from datasources.integrations.errors import NotSent
from datasources.integrations.protocol import Reply
from workspace.common.text import shorten

MESSAGE_CHARS = 2000
#: Where APIs usually put a refusal's reason.
_MESSAGE_KEYS = ("detail", "message", "error", "title")


def reply_to(response: httpx.Response, attempt: Attempt, secrets: Iterable[str], *, writes: bool) -> Reply:
    """Raises NotSent or OutcomeUnknown."""
    status, text = response.status_code, response.text
    for secret in secrets:  # An API may echo the request.
        text = text.replace(secret, "…")
    is_page = "html" in response.headers.get("Content-Type", "").lower() and text.lstrip().startswith("<")
    if not writes and (status == 429 or response.is_server_error):
        raise web.busy(response, attempt.who)
    if response.is_client_error:
        reason = "" if is_page else _reason_in(text)
        refusal = f"It was refused with HTTP {status} ({response.reason_phrase or 'no name'})"
        return Reply(f"{refusal}: {reason}" if reason else f"{refusal}.", failed=True)
    if response.is_server_error:
        raise attempt.failure(f"it answered with HTTP {status}")
    if not response.is_success:
        cause = f"it answered with a redirect (HTTP {status}), which is not followed"
        # After these two the work may be done. The others ask for the same request elsewhere.
        if status in (302, 303):
            raise attempt.failure(cause, NotSent)
        raise NotSent(f"Could not use {attempt.who}: {cause}. The operator must check its `url`.")
    if is_page:  # Such as a sign-in page in front of the API.
        raise attempt.failure("it answered with a web page, not with data", NotSent)
    if len(response.content) >= web.RESPONSE_BYTES:
        too_large = (
            f"Its reply is larger than the limit of {web.RESPONSE_BYTES // 2**20} MB, and was not read."
        )
        return Reply(too_large) if writes else Reply(f"{too_large} Ask for fewer records.", failed=True)
    caveat = "It was accepted, but may not have finished yet." if writes and status == 202 else ""
    return Reply(
        f"{caveat} {text}".strip() or f"HTTP {status}, with no content.", _parsed(text), caveat=caveat
    )


def _parsed(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None


def _reason_in(text: str) -> str:
    """A lone message is given bare. Anything with more to it, such as errors by field, is given whole."""
    value = _parsed(text)
    while isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _MESSAGE_KEYS:
        [value] = value.values()
    return shorten(value if isinstance(value, str) else text.strip(), MESSAGE_CHARS)

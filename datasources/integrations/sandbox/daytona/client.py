"""Daytona's SDK, with its failures in our words."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from daytona import Daytona, DaytonaConfig, DaytonaError, DaytonaV2Client, v2
from django.conf import settings

from datasources.integrations.sandbox.protocol import Unavailable
from workspace.common.text import shorten, storable

REQUEST_SECONDS = 30
#: How long one wait may last before we look at the Stop again.
WAIT_SECONDS = 1


@contextmanager
def connected() -> Iterator[DaytonaV2Client]:
    try:
        yield _client(settings.DAYTONA_API_KEY, os.environ.get("DAYTONA_V2_API_URL"))
    except DaytonaError as error:
        raise Unavailable(_explained(error)) from error


@cache
def _client(api_key: str, address: str | None) -> DaytonaV2Client:
    """One for each account and address, which the SDK reads from the environment itself."""
    # Our waits are rare and short, and Daytona limits a key's WebSockets.
    events = v2.SandboxEventsConfig(enabled=False)
    return Daytona(DaytonaConfig(api_key=api_key, request_timeout=REQUEST_SECONDS, events=events)).v2


def _explained(error: DaytonaError) -> str:
    detail = shorten(storable(str(error)), 300)
    match error:
        case v2.AuthenticationError():
            return "Daytona refused the API key. The operator must check DAYTONA_API_KEY."
        case v2.RateLimitError() | v2.ServiceUnavailableError():
            return f"Daytona is busy or at a limit ({detail}). Try again shortly."
        case v2.ConnectionError() | v2.RequestTimeoutError():
            return "Daytona could not be reached, or did not answer. Try again shortly."
    return f"Daytona failed: {detail}"

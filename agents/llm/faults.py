"""Names the cause of a failed call, and says whether another try could help."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

from agents.harness.model import ModelError
from agents.llm.assembly import BrokenStream
from agents.llm.direct import HttpError
from agents.llm.providers import credentials_of, endpoint_of, without_keys
from workspace.common.text import shorten, storable

_NO_CONNECTION = re.compile(
    "cannot connect|connect call failed|connection (error|refused)|all connection attempts", re.I
)
# As providers, gateways and local servers put it. LiteLLM knows each wording only for some of them.
_TOO_LONG = re.compile(
    r"maximum context (length|limit)|context_length_exceeded|exceeds? (the available )?context (size|limit)"
    r"|prompt is too long|input too long|longer than the model's context|tokens exceed the configured limit"
    r"|exceeds the maximum number of tokens|maximum input length is|`inputs` tokens \+|while limit is",
    re.I,
)
_BAD_THINKING = re.compile(
    r"invalid\W+signature|thinking\.signature|must contain thinking|invalid_encrypted_content"
    r"|reasoning_content\W+is unsupported",  # Groq and Cerebras send reasoning, and won't take it back.
    re.I,
)
# Anthropic and OpenAI give these the status of a bad request or of a rate limit.
_NO_MONEY = re.compile(
    r"enforced_spend_limit_reached|API usage limits|credit balance is too low|insufficient_quota"
    r"|billing_hard_limit",
    re.I,
)
_WRAPPING = re.compile(r"^(?:(?:litellm\.)?\w+Error: |\w+Exception - )+")


@dataclass(frozen=True)
class Fault:
    error: ModelError
    retry: bool = False
    #: How long the provider asked us to wait.
    retry_after: float = 0
    is_rate_limit: bool = False


def diagnose(error: Exception, model: str) -> Fault:
    from aiohttp import ClientConnectorError  # As in `direct`.

    status = getattr(error, "status_code", None)
    said = _providers_words(error)
    if status == 400 and isinstance(error, HttpError):  # Some gateways give every failure this status.
        status = 401 if "Invalid API Key" in said else 529 if said == "Overloaded" else status
    if type(error).__name__ == "ContextWindowExceededError" or (
        status and status != 429 and _TOO_LONG.search(str(error))
    ):
        return Fault(ModelError("context_window", f"The conversation is too long for {model}."))
    if status == 402 or (status in (400, 429) and _NO_MONEY.search(str(error))):
        return Fault(
            ModelError("model_quota", f"The account for {model} has reached a spending limit: {said}")
        )
    if status == 401:
        advice = f"Check {credentials_of(model)}"
        return Fault(ModelError("model_auth", f"The provider of {model} rejected the key. {advice}: {said}"))
    if status == 403:
        return Fault(ModelError("model_auth", f"The provider does not allow this use of {model}: {said}"))
    if status == 400 and "anthropic-workspace-id" in said:
        return Fault(ModelError("model_auth", f"Check ANTHROPIC_WORKSPACE_ID for {model}: {said}"))
    if status == 429 and "Request too large" in said:  # For the limit per minute, so it never will fit.
        return Fault(ModelError("context_window", f"The conversation is too long for {model}: {said}"))
    if "credentials encoded in URL" in said:  # LiteLLM reports this as the server's 500.
        return Fault(
            ModelError("model_auth", f"Remove the user and password from the URL of {endpoint_of(model)}.")
        )
    if status == 404:
        return Fault(ModelError("model_not_found", f"{endpoint_of(model)} has no model {model}: {said}"))
    if status and 300 <= status < 500 and status not in (408, 409, 429):
        return Fault(ModelError("model_rejected", f"{model} rejected the request: {said}"))
    if isinstance(error, TimeoutError) or status == 408:
        return Fault(
            ModelError("model_unreachable", f"{model} at {endpoint_of(model)} stopped answering."), True
        )
    if isinstance(error, ClientConnectorError) or (status and _NO_CONNECTION.search(str(error))):
        return Fault(
            ModelError("model_unreachable", f"Can't connect to {model} at {endpoint_of(model)}."), True
        )
    if isinstance(error, BrokenStream) or not status:
        return Fault(ModelError("model_unreachable", f"The reply of {model} broke off: {said}"), True)
    why = "is over its rate limit" if status == 429 else "is overloaded or down"
    return Fault(
        ModelError("model_overloaded", f"{model} {why}: {said}"), True, _retry_after(error), status == 429
    )


def refuses_thinking(error: Exception) -> bool:
    """Whether the provider could not verify earlier thinking, as when another account's key had signed it."""
    return (
        isinstance(error, HttpError) and error.status_code == 400 and bool(_BAD_THINKING.search(str(error)))
    )


def wants_responses(error: Exception) -> bool:
    return getattr(error, "status_code", None) == 400 and "use /v1/responses" in str(error)


def _providers_words(error: Exception) -> str:
    quoted = re.search(r'"message":\s*"((?:[^"\\]|\\.)*)', text := str(error))
    words = quoted[1] if quoted else _WRAPPING.sub("", text.partition("\n")[0]) or repr(error)
    return shorten(storable(without_keys(words)), 300)


def _retry_after(error: Exception) -> float:
    headers: Any = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", error), "headers", {}
    )
    with contextlib.suppress(TypeError, ValueError):
        return float(headers.get("retry-after"))
    return 0

"""The objects that several routes and events share, each marked with what plain detail shows of it."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal, NotRequired
from uuid import UUID

from django.utils.translation import gettext_noop
from typing_extensions import TypedDict

from agents.api.plain.shapes import Plain, Prose, Quoted, ShownBy, adjusted_by, allow_list, keys, pick, prose
from agents.tools.wiki import WIKI
from approvals import plain as plain_approvals

ApprovalStatus = Literal["pending", "approved", "rejected", "expired", "withdrawn"]

#: These errors speak only of what the client sent. Any other could quote a query, a store or a model's provider.
_TOLD_AS_THEY_ARE = set(
    """invalid parse_error empty_message message_too_long unauthenticated forbidden not_found conflict too_large
    quota_exceeded queue_full rate_limited method_not_allowed unsupported_media_type unsupported_type unreadable
    database_unreachable storage_unavailable email_unavailable sign_in_failed""".split()
)
_FAILURES = {
    "refused": gettext_noop("That query is not allowed."),
    "query_failed": gettext_noop("The data could not be looked up."),
    "unanswerable": gettext_noop("That can't be answered from your data."),
    "stopped": gettext_noop("A limit was reached before there was an answer."),
    "context_window": gettext_noop("This conversation has grown too long. Please start a new one."),
}
FAILED = gettext_noop("Sorry, something went wrong and there is no answer. Please try again.")
_WARNINGS = {
    "rights_changed": gettext_noop(
        "Your rights changed while this was being answered, so what had been found is left out."
    ),
    "turn_budget": gettext_noop("This answer is close to the most work that one answer may take."),
    "month_budget": gettext_noop("Little is left of this month's allowance."),
    "engine_fallback": gettext_noop(
        "The assistant failed, so a simpler one that only reads data takes over."
    ),
}


def error(value: dict[str, Any], quoted: Quoted) -> dict[str, Any]:
    if value["code"] in _TOLD_AS_THEY_ARE or "attribute" in value:
        message = value["message"]
    else:
        # What the run had already done, such as sending an email, must still be told.
        message = f"{_FAILURES.get(value['code'], FAILED)} {value.get('actions', '')}".strip()
    return {**pick(keys("code retryable attribute"), value, quoted), "message": prose(message, quoted)}


def warning(value: dict[str, Any], quoted: Quoted) -> dict[str, Any]:
    if (code := value["code"]) in ("actions", "integration_unavailable"):
        return {"code": code, "message": prose(value["message"], quoted)}
    return {"code": code, "message": _WARNINGS[code]} if code in _WARNINGS else {}


class Failure(TypedDict):
    code: str
    message: str
    retryable: NotRequired[bool]
    #: The member's attribute that is missing or has the wrong type. Such a refusal quotes no query.
    attribute: NotRequired[str]
    actions: NotRequired[str]


class Error(TypedDict):
    error: Annotated[Failure, ShownBy(error)]


class Rows(TypedDict):
    columns: Plain[list[str]]
    rows: Plain[list[list[Any]]]
    truncated: Plain[bool]


def _screen_wiki_rows(result: dict[str, Any], quoted: Quoted) -> dict[str, Any]:
    """A page may show how its table is queried."""
    return result | {"rows": prose(result["rows"], quoted)} if result["source"] == WIKI else result


class UsedMetric(TypedDict):
    name: Plain[str]
    description: Plain[str]
    unit: Plain[str]


@adjusted_by(_screen_wiki_rows)
class Result(Rows):
    id: Plain[str]
    source: Plain[str]
    query: NotRequired[str | dict[str, Any]]
    queried_at: Plain[datetime]
    row_count: Plain[int]
    basis: NotRequired[Plain[Literal["metric", "verified", "query"]]]
    metrics: NotRequired[Plain[list[UsedMetric]]]
    note: NotRequired[Plain[str]]


class Usage(TypedDict):
    calls: int
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    cost_usd: float | None
    by_call: NotRequired[list[dict[str, Any]]]


@adjusted_by(lambda approval, quoted: plain_approvals.described(approval, quoted.screen))
class Approval(TypedDict):
    id: Plain[UUID]
    run_id: Plain[UUID]
    conversation_id: Plain[UUID]
    tool: Plain[str]
    arguments: Plain[dict[str, Any]]
    schema: Plain[dict[str, Any]]
    summary: Prose[str]
    risk: Plain[Literal["medium", "high"]]
    decisions: Plain[list[str]]
    needs_admin: Plain[bool]
    held: Plain[bool]
    requested_by: Plain[str]
    expires_at: Plain[datetime]
    status: Plain[ApprovalStatus]
    decided_by: Plain[str | None]
    edited: Plain[bool]
    reason: Plain[str]
    outcome: Plain[Literal["started", "done", "failed", "unknown"] | None]
    # Stored events may lack the rest.
    title: NotRequired[Plain[str]]
    waits_for: NotRequired[Plain[list[str]]]
    requested_at: NotRequired[Plain[datetime]]
    decided_at: NotRequired[Plain[datetime | None]]
    failure: NotRequired[Prose[str]]
    #: The reply of the read tool that its own tool `shows`, from before the change.
    current: NotRequired[Plain[Any]]
    #: The arguments that name what `current` is about.
    current_of: NotRequired[Plain[list[str]]]
    caveat: NotRequired[Plain[str]]
    set_aside: NotRequired[Plain[bool]]


_FILE_DETAILS = keys("result rows incomplete columns notes options pages")


class Artifact(TypedDict):
    id: Plain[UUID]
    ref: Plain[str]
    name: Plain[str]
    content_type: Plain[str]
    size: Plain[int]
    url: Plain[str]
    public_url: Plain[str | None]
    public_until: Plain[datetime | None]
    conversation_id: Plain[UUID]
    run_id: Plain[UUID | None]
    created_at: Plain[datetime]
    expires_at: Plain[datetime | None]
    details: Annotated[dict[str, Any], ShownBy(partial(pick, _FILE_DETAILS))]


class Figure(TypedDict):
    text: Plain[str]
    verified: Plain[bool]
    result: Plain[str | None]
    reason: Plain[str | None]
    #: An answer that was stored before figures were bound has none of these three.
    match: NotRequired[Plain[Literal["placed", "named", "found", "count"] | None]]
    cells: NotRequired[Plain[list[list[int]]]]
    anchor: NotRequired[Plain[int]]


class Answer(TypedDict):
    answer: Prose[str | None]
    options: Prose[list[str] | None]
    partial: Plain[bool]
    engine: Plain[Literal["brain", "fixed", "verified"]]
    verified_query: Plain[str | None]
    citations: Plain[list[Result]]
    figures: Plain[list[Figure]]
    files: Plain[list[Artifact]]


class Run(Answer):
    id: Plain[UUID]
    conversation_id: Plain[UUID]
    question: Plain[str]
    status: Plain[Literal["queued", "running", "awaiting_approval", "done", "failed", "cancelled"]]
    approvals: Plain[list[Approval]]
    rating: Plain[dict[str, str] | None]
    usage: NotRequired[Usage]
    error: Annotated[Failure | None, ShownBy(error)]


ANSWER = allow_list(Answer)

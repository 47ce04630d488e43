"""What plain detail shows of the objects that routes and events share."""

from typing import Any

from agents.api.plain.shapes import Quoted, as_is, keys, pick, prose
from agents.tools.wiki import WIKI
from approvals import plain as plain_approvals

#: Our own code words these from what the client sent. Any other could quote a query, a store or a model's provider.
_TOLD_AS_THEY_ARE = set(
    """invalid parse_error empty_message message_too_long unauthenticated forbidden not_found conflict too_large
    quota_exceeded queue_full rate_limited method_not_allowed unsupported_media_type unsupported_type unreadable
    database_unreachable storage_unavailable email_unavailable sign_in_failed""".split()
)
_FAILURES = {
    "refused": "That query is not allowed.",
    "query_failed": "The data could not be looked up.",
    "unanswerable": "That can't be answered from your data.",
    "stopped": "A limit was reached before there was an answer.",
    "context_window": "This conversation has grown too long. Please start a new one.",
}
FAILED = "Sorry, something went wrong and there is no answer. Please try again."
_WARNINGS = {
    "turn_budget": "This answer is close to the most work that one answer may take.",
    "month_budget": "Little is left of this month's allowance.",
    "engine_fallback": "The assistant failed, so a simpler one that only reads data takes over.",
}


def error(value: dict[str, Any], quoted: Quoted) -> dict[str, Any]:
    if value["code"] in _TOLD_AS_THEY_ARE:
        message = value["message"]
    else:
        # What the run had already done, such as sending an email, must still be told.
        message = f"{_FAILURES.get(value['code'], FAILED)} {value.get('actions', '')}".strip()
    return {**pick(keys("code retryable"), value, quoted), "message": prose(message, quoted)}


def warning(value: dict[str, Any], quoted: Quoted) -> dict[str, Any]:
    if (code := value["code"]) in ("actions", "integration_unavailable"):
        return {"code": code, "message": prose(value["message"], quoted)}
    return {"code": code, "message": _WARNINGS[code]} if code in _WARNINGS else {}


def result(value: dict[str, Any], quoted: Quoted) -> Any:
    rows = prose if value["source"] == WIKI else as_is  # A page may show how its table is queried.
    return pick(keys("id source queried_at columns row_count truncated") | {"rows": rows}, value, quoted)


_APPROVAL = keys(
    "id approval_id run_id conversation_id tool arguments schema risk decisions needs_admin held status edited reason "
    "requested_by expires_at decided_by outcome held"
) | {"summary": prose}


def approval(value: dict[str, Any], quoted: Quoted) -> Any:
    quoted = quoted.within(value)
    return pick(_APPROVAL, plain_approvals.described(value, quoted.screen), quoted)


FILE = keys(
    "id ref name content_type size url public_url public_until conversation_id run_id created_at expires_at"
) | {"details": keys("result rows incomplete columns notes pages")}
ANSWER = keys("partial engine verified_query") | {
    "answer": prose,
    "options": prose,
    "citations": [result],
    "figures": [keys("text verified result reason")],
    "files": [FILE],
}
RUN = ANSWER | keys("id conversation_id status question rating") | {"approvals": [approval], "error": error}

"""The routes that a credential with plain detail may use, and what each shows it."""

from typing import Any

from agents.api.plain import events, objects
from agents.api.plain.shapes import Quoted, as_is, keys, pick, prose


def _listed(shape: Any) -> dict[str, Any]:
    return {"results": [shape]}


def _list_or_one(shape: Any) -> Any:
    """For a route that lists on GET, and gives the new one on POST."""
    return lambda value, quoted: pick(_listed(shape) if "results" in value else shape, value, quoted)


def _warnings(warnings: list[dict[str, Any]], quoted: Quoted) -> list[dict[str, Any]]:
    return list(filter(None, pick([objects.warning], warnings, quoted)))


def _text_file(file: dict[str, Any], quoted: Quoted) -> Any:
    """What no run has had a hand in is the members' own writing, which screening would spoil for editing."""
    by_runs = [version["run_id"] for version in file.get("versions", []) if version["run_id"]]
    shape = keys("path version size run_id updated_at versions") | {"content": prose if by_runs else as_is}
    return pick(shape, file, Quoted(by_runs[0]) if by_runs else quoted)


def cause(text: str, quoted: Quoted) -> str:
    """Why a schedule went wrong. A delivery's failure is the member's to mend, and a run's is not."""
    _, delivery, why = text.partition("Delivery by ")
    return text and (prose(delivery + why, quoted) if delivery else "It could not be answered in full.")


_TURN = keys("run_id question status created_at engine partial rating") | {
    "answer": prose,
    "options": prose,
    "html": as_is,  # `history` renders it from the screened answer.
    "error": objects.error,
    "warnings": _warnings,
    "approvals": [objects.approval],
    "files": [objects.FILE],
}
_RATING = keys("run_id member question engine verified_query score comment at") | {"answer": prose}
_VERIFIED = keys("name declared question paraphrases synonyms ignore") | {"answer": prose, "empty": prose}
_SCHEDULE = keys(
    "id owner prompt condition cron every_minutes at timezone email_to slack status summary next_times "
    "webhook_url webhook_secret"
) | {"paused_because": cause}
OCCURRENCE = keys("due_at run_id status deliveries") | {"answer": prose, "error": cause}
AUDIT_DETAIL = keys(
    "rows truncated ms member role detail name bytes days version channel host approval_id risk status reason prompt"
) | {"summary": prose}
_INTEGRATION = keys("name kind description status set_by oauth")
_ROWS = keys("source columns rows truncated")
_PAGE = keys("path source table") | {"text": prose}

#: By route, under /api/v1/. An empty shape is for one that replies without a body, or with a stream.
REPLIES: dict[str, Any] = {
    "profile": keys("email role detail tenant suggestions limits"),
    "conversations": _list_or_one(keys("id title created_at")),
    "conversations/<uuid:id>": {},
    "conversations/<uuid:id>/messages": keys("run_id"),
    "conversations/<uuid:id>/events": {},
    "conversations/<uuid:id>/history": _listed(_TURN) | keys("before after"),
    "conversations/<uuid:id>/results/<str:result_id>": objects.result,
    "conversations/<uuid:id>/artifacts": _listed(objects.FILE),
    "conversations/<uuid:id>/uploads": objects.FILE,
    "runs/<uuid:id>": objects.RUN,
    "runs/<uuid:id>/cancel": objects.RUN,
    "runs/<uuid:id>/activity": _listed(events.event) | keys("truncated"),
    "runs/<uuid:id>/figures/<int:index>": keys("text verified result reason cells"),
    "runs/<uuid:id>/rating": _RATING,
    "ratings": _listed(_RATING),
    "ratings/<uuid:id>/promote": _VERIFIED,
    "verified-queries": _listed(_VERIFIED),
    "verified-queries/<slug:name>": _VERIFIED,
    "sources/<str:name>/query": _ROWS,
    "quick": _ROWS,
    "wiki/search": _listed(_PAGE) | keys("mode notice"),
    "wiki/pages/<path:path>": _PAGE,
    "files": _listed(keys("path version size run_id updated_at line") | {"text": prose})
    | keys("deleted truncated"),
    "files/<path:path>": _text_file,
    "memory": keys("files") | {"passages": [keys("id conversation_id at") | {"text": prose}]},
    "memory/<int:id>": {},
    "approvals": _listed(objects.approval),
    "approvals/<uuid:id>": objects.approval,
    "approvals/<uuid:id>/decision": objects.approval,
    "artifacts": _listed(objects.FILE),
    "artifacts/<uuid:id>": objects.FILE,
    "artifacts/<uuid:id>/link": objects.FILE,
    "schedules": _list_or_one(_SCHEDULE),
    "schedules/preview": keys("times summary"),
    "schedules/<uuid:id>": _SCHEDULE,
    "schedules/<uuid:id>/occurrences": _list_or_one(OCCURRENCE),
    "integrations": _listed(_INTEGRATION) | keys("available usage"),
    "integrations/<str:name>": _INTEGRATION,
    "integrations/<str:name>/connect": keys("authorization_url"),
    "invitations": {},
    "usage": keys("month tools"),
    "audit": _listed(keys("id at actor action target run_id outcome") | AUDIT_DETAIL),
}

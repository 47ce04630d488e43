"""Every route under /api/v1/. A test fails when one is missing here."""

from dataclasses import dataclass, field
from typing import Any

from agents.harness.tools import schema_of
from agents.provisioning import MemberForm, TenantForm, TokenForm
from agents.verified.entries import Entry
from config.http.openapi.objects import ROWS, TEXT
from config.http.openapi.shapes import ID, TIME, Schema, named, one_of, page
from scheduler.forms import ChangeForm, PreviewForm, ScheduleForm
from workspace.artifacts import links


@dataclass(frozen=True)
class Op:
    summary: str
    #: None for a reply without a body.
    reply: Any = None
    body: Any = None
    status: int = 200
    query: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, Any] = field(default_factory=dict)
    #: Where they are not JSON.
    reply_type: str = "application/json"
    body_type: str = "application/json"
    public: bool = False


PAGED = {
    "limit?": Schema(type="integer", minimum=1, maximum=500, default=100),
    "offset?": Schema(type="integer", minimum=0),
}
BY_ID = {"limit?": PAGED["limit?"], "before?": Schema(type="integer", minimum=1)}
SCRATCH = {"conversation?": ID}
RUN, FILE, ARTIFACT, SCHEDULE = map(named, ("Run", "File", "Artifact", "Schedule"))
_SECRETS = dict.fromkeys("token? url? description? webhook_url? account_sid? auth_token? from?".split(), str)
_TENANT = {"slug": str, "name": str, "timezone": str, "sources": dict}
_MEMBER = {"email": str, "role": one_of("admin member")}
_TURN = {
    "run_id": ID,
    "question": str,
    "status": str,
    "created_at": TIME,
    **dict.fromkeys(("answer", "html", "engine", "rating"), TEXT),
    "options": ([str], None),
    "partial": (bool, None),
    "error": (dict, None),
    "warnings": [dict],
    "approvals": [named("Approval")],
    "files": [ARTIFACT],
}

OPERATIONS = {
    "get conversations": Op("List your conversations", page("Conversation"), query=PAGED),
    "post conversations": Op("Start a conversation", {"id": ID}, {}, 201),
    "delete conversations/{id}": Op("Delete a conversation, with its results, files and memory", status=204),
    "post conversations/{id}/messages": Op(
        "Send a message", {"run_id": ID}, {"text": str}, 202, headers={"Idempotency-Key?": str}
    ),
    "get conversations/{id}/events": Op(
        "Follow its events. It honours Last-Event-ID",
        str,
        query={"after?": int},
        reply_type="text/event-stream",
    ),
    "get conversations/{id}/results/{result_id}": Op("Read a result, such as r3", named("Result")),
    "get conversations/{id}/artifacts": Op("List its files", page("Artifact"), query=PAGED),
    "post conversations/{id}/uploads": Op(
        "Attach a file",
        ARTIFACT,
        {"file": Schema(type="string", format="binary")},
        201,
        body_type="multipart/form-data",
        query={
            "name?": str,
            "sheet?": str,
            "header_row?": int,
            "dates?": one_of("dmy mdy"),
            "decimal?": one_of("point comma"),
            "table?": one_of("true false"),
        },
    ),
    "get runs/{id}": Op("Read a run and its answer", RUN),
    "post runs/{id}/cancel": Op("Cancel a run", RUN),
    "put runs/{id}/rating": Op(
        "Rate its answer", named("Rating"), {"score": one_of("up down"), "comment?": str}
    ),
    "delete runs/{id}/rating": Op("Withdraw the rating", status=204),
    "get approvals": Op(
        "List approvals",
        page("Approval"),
        query=PAGED | {"status?": one_of("pending approved rejected expired withdrawn")},
    ),
    "get approvals/{id}": Op("Read an approval", named("Approval")),
    "post approvals/{id}/decision": Op(
        "Decide it",
        named("Approval"),
        {"decision": one_of("approve edit reject"), "arguments?": dict, "reason?": str},
    ),
    "get schedules": Op("List schedules", page("Schedule"), query=PAGED),
    "post schedules": Op("Create a schedule", SCHEDULE, Schema(schema_of(ScheduleForm)), 201),
    "post schedules/preview": Op(
        "See when a schedule would run", {"times": [TIME], "summary": str}, Schema(schema_of(PreviewForm))
    ),
    "get schedules/{id}": Op("Read a schedule", SCHEDULE),
    "patch schedules/{id}": Op("Change or pause it", SCHEDULE, Schema(schema_of(ChangeForm))),
    "delete schedules/{id}": Op("Cancel it", status=204),
    "get schedules/{id}/occurrences": Op("List its runs", page("Occurrence"), query=PAGED),
    "post schedules/{id}/occurrences": Op("Run it now", named("Occurrence"), status=202),
    "post sources/{name}/query": Op("Run a guarded query (admins)", ROWS, {"query": (str, dict)}),
    "post quick": Op(
        "Turn a question into rows",
        {"source": str, "query?": (str, dict), **ROWS, "usage?": named("Usage")},
        {"question": str, "source?": str},
    ),
    "get wiki/search": Op(
        "Search the wiki",
        {
            "results": [{"path": str, "text": str, "source": TEXT, "table": TEXT}],
            "mode": one_of("hybrid lexical"),
            "notice": TEXT,
        },
        query={"q": str, "limit?": Schema(type="integer", minimum=1, maximum=100)},
    ),
    "get wiki/pages/{path}": Op("Read a page", {"path": str, "text": str}),
    "get files": Op(
        "List or search text files",
        {"results": [dict], "deleted?": [FILE], "truncated?": bool},
        query=SCRATCH | {"grep?": str},
    ),
    "get files/{path}": Op("Read a file", FILE, query=SCRATCH | {"version?": int}),
    "put files/{path}": Op("Write it", FILE, {"content": str, "version?": int}, query=SCRATCH),
    "patch files/{path}": Op(
        "Edit, extend or restore it",
        FILE,
        ({"old": str, "new": str}, {"append": str}, {"restore": int}),
        query=SCRATCH,
    ),
    "delete files/{path}": Op("Erase it, with its versions", status=204, query=SCRATCH),
    "get memory": Op(
        "See what is remembered of you",
        {"files": [FILE], "passages": [{"id": int, "conversation_id": ID, "text": str, "at": TIME}]},
        query=BY_ID,
    ),
    "put memory/{id}": Op("Correct a passage", body={"text": str}, status=204),
    "delete memory/{id}": Op("Forget it", status=204),
    "get artifacts": Op("List your exports, charts and uploads", page("Artifact"), query=PAGED),
    "get artifacts/{id}": Op("Describe one", ARTIFACT),
    "delete artifacts/{id}": Op("Delete it", status=204),
    "post artifacts/{id}/link": Op(
        "Give it a `public_url`, which needs no login",
        ARTIFACT,
        {"days?": Schema(type="integer", minimum=1, maximum=links.MOST_DAYS, default=links.DAYS)},
    ),
    "delete artifacts/{id}/link": Op("Revoke all of its public links", ARTIFACT),
    "get ratings": Op("List ratings", page("Rating"), query=PAGED | {"score?": one_of("up down")}),
    "post ratings/{id}/promote": Op(
        "Make a well-rated run a verified query (admins)",
        named("VerifiedQuery"),
        {
            "name?": str,
            "question?": str,
            "paraphrases?": [str],
            "synonyms?": dict,
            "ignore?": [str],
            "answer?": str,
            "empty?": str,
        },
        201,
    ),
    "get verified-queries": Op("List verified queries (admins)", page("VerifiedQuery"), query=PAGED),
    "put verified-queries/{name}": Op(
        "Save one of the tenant's own (admins)", named("VerifiedQuery"), Schema(schema_of(Entry))
    ),
    "delete verified-queries/{name}": Op("Remove it (admins)", status=204),
    "get integrations": Op(
        "List integrations", page("Integration") | {"available": [dict], "usage?": (dict, list)}
    ),
    "put integrations/{name}": Op(
        "Connect one (admins)", named("Integration"), _SECRETS | {"oauth?": (bool, dict)}
    ),
    "delete integrations/{name}": Op("Disconnect it (admins)", status=204),
    "post integrations/{name}/connect": Op("Begin an OAuth sign-in (admins)", {"authorization_url": str}),
    "get oauth/callback": Op(
        "Where the browser returns", dict, query={"state": str, "code?": str}, public=True
    ),
    "get oauth/callback/{issuer}": Op(
        "The same, for a tenant's own server", dict, query={"state": str, "code?": str}, public=True
    ),
    "post invitations": Op(
        "Email a member a link to set a password (admins)", body={"email": str}, status=202
    ),
    "get profile": Op(
        "Who you are, with suggested questions and limits",
        _MEMBER
        | {"detail": one_of("plain full")}
        | {"tenant": {"slug": str, "name": str, "timezone": str}, "suggestions": [str], "limits": dict},
    ),
    "get conversations/{id}/history": Op(
        "Read its latest turns, with their answers as HTML",
        {"results": [_TURN], "before": (ID, None), "after": int},
        query={"limit?": Schema(type="integer", minimum=1, maximum=100, default=25), "before?": ID},
    ),
    "get runs/{id}/activity": Op("Read how a run was worked out", {"results": [dict], "truncated": bool}),
    "get runs/{id}/figures/{index}": Op(
        "Find the cells that a figure came from",
        {"text": str, "verified": bool, "result": TEXT, "reason": TEXT, "cells": [[int]]},
    ),
    "get host/tenants/{slug}": Op("Read a tenant (server key)", _TENANT),
    "put host/tenants/{slug}": Op(
        "Change a tenant, or create it with 201 (server key)", _TENANT, Schema(TenantForm.model_json_schema())
    ),
    "get host/tenants/{slug}/members": Op(
        "List its members (server key)", {"results": [_MEMBER]}, query=PAGED
    ),
    "put host/tenants/{slug}/members/{email}": Op(
        "Change a member, or add them with 201 (server key)", _MEMBER, Schema(MemberForm.model_json_schema())
    ),
    "delete host/tenants/{slug}/members/{email}": Op("Remove a member (server key)", status=204),
    "post host/tokens": Op(
        "Mint a member's short-lived token (server key)",
        {"token": str, "expires_in": int},
        Schema(TokenForm.model_json_schema()),
        201,
    ),
    "get audit": Op("Read the audit log (admins)", page("AuditEntry"), query=BY_ID),
    "get usage": Op(
        "See a month's cost, with full detail",
        {"month": str, "member?": named("Usage"), "tenant?": named("Usage")},
        query={"month?": str},
    ),
}

"""A conversation as a client shows it, a page of turns at a time, without a replay of its events."""

import re
from collections import defaultdict
from typing import Any
from uuid import UUID

from django.db.models import Min, Q

from agents.api.plain.events import plain_draft_at
from agents.api.plain.objects import ANSWER
from agents.api.plain.shapes import Quoted, as_is, pick
from agents.api.rendering import render
from agents.harness.events import EventType
from agents.models import Conversation, Event, Rating, Run
from agents.runs.answer.draft import STOPPED, draft_at
from agents.runs.answer.withheld import as_shown, shown_data
from approvals import actions as approvals
from workspace.artifacts import reading
from workspace.tenants.models import Detail, Member

MOST_TURNS = 100
ACTIVITY_EVENTS = 5000
_FILE_TOKEN = re.compile("/d/([0-9a-f]{40})/")
_NOT_ACTIVITY = (EventType.MESSAGE, EventType.TEXT, EventType.RESET, EventType.FINALIZE)


def page(conversation: Conversation, limit: int, before: Run | None, detail: Detail) -> dict[str, Any]:
    """`last_seq` was read before the runs, so what happens meanwhile is in the page, after the cursor, or both."""
    runs = conversation.runs.order_by("-created_at", "-id")
    if before:
        runs = runs.filter(
            Q(created_at__lt=before.created_at) | Q(created_at=before.created_at, id__lt=before.id)
        )
    elif oldest := runs.filter(finished_at=None).last():
        # The socket replays from this one, so the client must know it and all that follow it.
        limit = max(limit, min(MOST_TURNS, runs.filter(created_at__gte=oldest.created_at).count()))
    found = list(runs[: limit + 1])
    shown = found[:limit][::-1]
    unfinished = [run for run in shown if not run.finished_at]
    first = Event.objects.filter(run__in=unfinished).aggregate(first=Min("seq"))["first"]
    return {
        "results": _turns(conversation, shown, detail),
        "before": shown[0].id if len(found) > limit else None,
        "after": min(conversation.last_seq, first - 1) if first else conversation.last_seq,
    }


def _turns(conversation: Conversation, runs: list[Run], detail: Detail) -> list[dict[str, Any]]:
    ids, member = [run.id for run in runs], conversation.member
    rights = member.rights
    by_id = {run.id: as_shown(run, rights) for run in runs}
    beside: dict[Any, dict[str, list[Any]]] = defaultdict(
        lambda: {"warnings": [], "approvals": [], "files": []}
    )
    for event in Event.objects.filter(run__in=ids, type=EventType.WARNING).order_by("seq"):
        if warning := shown_data(by_id[event.run_id], rights, event.seq, event.type, event.data):
            beside[event.run_id]["warnings"].append(warning)
    for approval in approvals.visible_to(member).filter(run_id__in=ids).order_by("created_at"):
        beside[approval.run_id]["approvals"].append(approvals.describe(approval))
    for file in reading.describe_all(reading.of_member(member).filter(run_id__in=ids).order_by("number")):
        beside[UUID(file["run_id"])]["files"].append(file)
    shape, quoted = ANSWER if detail == Detail.PLAIN else as_is, Quoted(conversation_id=conversation.pk)
    ratings = dict(Rating.objects.filter(run__in=ids).values_list("run_id", "score"))
    drafts = _stopped_drafts(runs, member, detail)
    deleted = _deleted_files(list(by_id.values()), member)
    return [
        {
            "run_id": run.id,
            "question": run.question,
            "status": run.status,
            "created_at": run.created_at,
            "html": render(pick(shape, run.answer, quoted)) if run.answer else None,
            **{name: (run.answer or {}).get(name) for name in ("answer", "engine", "options", "partial")},
            "draft_html": drafts.get(run.id),
            "deleted_files": deleted.get(run.id, []),
            "error": run.error,
            "rating": ratings.get(run.id),
            **beside[run.id],
        }
        for run in by_id.values()
    ]


def _stopped_drafts(runs: list[Run], member: Member, detail: Detail) -> dict[UUID, str]:
    """As much as the member had been shown of each."""
    stopped = [
        run.id for run in runs if run.status == Run.Status.CANCELLED and member.rights.covers(run.rights)
    ]
    resets = Event.objects.filter(run__in=stopped, type=EventType.RESET)
    read = plain_draft_at if detail == Detail.PLAIN else draft_at
    return {
        each.run_id: render({"answer": read(str(each.run_id), each.seq - 1)})
        for each in resets
        if each.data == STOPPED
    }


def _deleted_files(runs: list[Run], member: Member) -> dict[UUID, list[str]]:
    """For each answer, how the paths of its files start, if they no longer open."""
    linked = {run.id: set(_FILE_TOKEN.findall(run.answer["answer"])) for run in runs if run.answer}
    files = reading.of_member(member).filter(token__in=set().union(*linked.values()))
    live = set(files.values_list("token", flat=True))
    return {id: [f"/d/{token}/" for token in sorted(tokens - live)] for id, tokens in linked.items()}


def activity(run: Run) -> dict[str, Any]:
    """Its events without the answer's, and with each stretch of thinking as one."""
    rows = list(run.events.exclude(type__in=_NOT_ACTIVITY).order_by("seq")[: ACTIVITY_EVENTS + 1])
    events: list[dict[str, Any]] = []
    rights = run.member.rights
    for row in rows[:ACTIVITY_EVENTS]:
        if not (data := shown_data(run, rights, row.seq, row.type, row.data)):
            continue
        if events and events[-1]["type"] == row.type == EventType.THINKING:
            events[-1]["data"]["text"] += data["text"]
        else:
            events.append({"seq": row.seq, "run_id": run.id, "type": row.type, "data": data})
    return {"results": events, "truncated": len(rows) > ACTIVITY_EVENTS}

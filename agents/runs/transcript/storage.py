"""Stores the brain's transcript, and reads it back from its last compaction on, through a cache.

Messages are only ever added, so PostgreSQL supplies what the cached copy lacks. A restore can take messages
away, so the copy is used only if PostgreSQL still has its last one.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TypedDict, cast
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet, Subquery, TextField
from django.db.models.functions import Cast, Coalesce

from agents.harness.model import Message as WireMessage
from agents.harness.results import Result, preview
from agents.harness.transcript import from_user, text_block, without_thinking
from agents.models import Message, Run
from workspace.db.compiled import compiled
from workspace.db.statements import insert, update
from workspace.runtime import cache
from workspace.tenants.secrets import Undecryptable, seal, unseal


class Saved(TypedDict):
    id: int
    run: str
    role: str
    content: list[dict[str, Any]]
    prefix: str
    holds: dict[str, str]
    starts_over: bool
    rights: str


def load(conversation_id: UUID) -> list[Saved]:
    key, seconds = cache.key("transcript", conversation_id), int(settings.DESCANT_TRANSCRIPT_CACHE_SECONDS)
    saved: list[Saved] = []
    if seconds and (sealed := cache.attempt(lambda redis: redis.getex(key, ex=seconds))):
        with suppress(Undecryptable, UnicodeDecodeError):
            saved = json.loads(unseal(sealed.decode()))
    current = _brought_up_to_date(conversation_id, saved)
    if seconds and current != saved:
        cache.attempt(lambda redis: redis.set(key, seal(json.dumps(current)), ex=seconds))
    return current


def _brought_up_to_date(conversation_id: UUID, cached: list[Saved]) -> list[Saved]:
    rows = _from(conversation_id, cached[-1]["id"] if cached else 0)
    newer = [cast(Saved, dict(zip(Saved.__annotations__, row, strict=True))) for row in rows]
    if not cached or (newer and newer[0]["starts_over"]):
        return newer
    return cached + newer[1:] if newer[:1] == cached[-1:] else _brought_up_to_date(conversation_id, [])


@compiled
def _from(conversation_id: UUID, first_id: int) -> QuerySet[Message, Any]:
    """Nothing from before the last compaction."""
    rows = Message.objects.filter(conversation_id=conversation_id, id__gte=first_id)
    start = Coalesce(Subquery(rows.filter(starts_over=True).order_by("-id").values("id")[:1]), 0)
    columns = [Cast("run_id", TextField()) if name == "run" else name for name in Saved.__annotations__]
    return rows.filter(id__gte=start).order_by("id").values_list(*columns)


def as_message(row: Saved, prefix: str) -> WireMessage:
    """A provider accepts thinking blocks only after the model, prompt and tools that they were made with."""
    message = WireMessage(role="user" if row["role"] == "user" else "assistant", content=row["content"])
    return message if row["prefix"] == prefix else without_thinking(message)


@compiled
def replies_in(run_id: UUID) -> QuerySet[Message, Any]:
    """Their content. From the rows, so that neither a compaction nor a cache can hide one."""
    return Message.objects.filter(run=run_id, role="assistant").values_list("content", flat=True)


def add(run: Run, message: WireMessage, **fields: Any) -> None:
    insert(Message(conversation_id=run.conversation_id, run=run, rights=run.rights, **message, **fields))


def amend_last(run: Run, content: list[dict[str, Any]], holds: Mapping[str, str]) -> None:
    """A cached copy that has the old one no longer matches PostgreSQL, and so is dropped."""
    last = Message.objects.filter(run=run).latest("id")
    update(last, content=content, holds=last.holds | dict(holds))


def add_exchange(run: Run, results: Iterable[Result], answer: str) -> None:
    """A turn that the brain had no part in, so that it can take the follow-up."""
    add(run, from_user(*map(preview, results), run.question))
    add(run, {"role": "assistant", "content": [text_block(answer)]})


def forget(conversation_id: UUID) -> None:
    cache.attempt(lambda redis: redis.delete(cache.key("transcript", conversation_id)))

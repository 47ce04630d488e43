"""Reads the brain's transcript since its last compaction, through a cache.

Messages are only ever added, so a cached copy is at worst short, and PostgreSQL supplies the rest.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypedDict
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet, Subquery, TextField
from django.db.models.functions import Cast, Coalesce

from agents.harness.results import Result, preview
from agents.harness.transcript import from_user, text_block
from agents.models import Message, Run
from agents.runs import cache
from workspace.compiled import compiled
from workspace.tenants.secrets import Undecryptable, seal, unseal


class Saved(TypedDict):
    id: int
    run: str
    role: str
    content: list[dict[str, Any]]
    prefix: str
    holds: dict[str, str]
    starts_over: bool


def load(conversation_id: UUID) -> list[Saved]:
    key, seconds = cache.key("transcript", conversation_id), int(settings.DESCANT_TRANSCRIPT_CACHE_SECONDS)
    saved: list[Saved] = []
    if seconds and (sealed := cache.attempt(lambda redis: redis.getex(key, ex=seconds))):
        with suppress(Undecryptable, UnicodeDecodeError):
            saved = json.loads(unseal(sealed.decode()))
    newer = _after(conversation_id, saved[-1]["id"] if saved else 0)
    for row in newer:
        message: Saved = dict(zip(Saved.__annotations__, row, strict=True))  # type: ignore[assignment]
        saved = [message] if message["starts_over"] else [*saved, message]
    if seconds and newer:
        cache.attempt(lambda redis: redis.set(key, seal(json.dumps(saved)), ex=seconds))
    return saved


@compiled
def _after(conversation_id: UUID, last_known: int) -> QuerySet[Message, Any]:
    """Nothing from before the last compaction."""
    rows = Message.objects.filter(conversation_id=conversation_id, id__gt=last_known)
    start = Coalesce(Subquery(rows.filter(starts_over=True).order_by("-id").values("id")[:1]), 0)
    columns = [Cast("run_id", TextField()) if name == "run" else name for name in Saved.__annotations__]
    return rows.filter(id__gte=start).order_by("id").values_list(*columns)


def add_exchange(run: Run, results: Iterable[Result], answer: str) -> None:
    """A turn that the brain had no part in, so that it can take the follow-up."""
    asked = from_user(*map(preview, results), run.question)
    for message in (asked, {"role": "assistant", "content": [text_block(answer)]}):
        Message.objects.create(conversation_id=run.conversation_id, run=run, **message)


def forget(conversation_id: UUID) -> None:
    cache.attempt(lambda redis: redis.delete(cache.key("transcript", conversation_id)))

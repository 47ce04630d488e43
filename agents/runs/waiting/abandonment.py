"""A run that was being watched is cancelled once its member has no chat open: nobody would read it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db.models import DateTimeField, Func
from django.db.models.functions import Greatest, Now

from agents.models import Conversation, Run
from agents.models.states import State
from agents.runs import lifecycle
from agents.runs.durability import refusals
from agents.runs.durability.changes import changing
from workspace.db.statements import execute

AT_A_TIME = 100
_NEED_NO_READER = (*Run.SCHEDULED_KINDS, Run.Kind.DECISION)
# Outside the conversation's lock, so it never waits for a row.
_MARK = f"""
    UPDATE {Run._meta.db_table} SET watched_at = now() WHERE id IN (
        SELECT id FROM {Run._meta.db_table}
        WHERE finished_at IS NULL AND state <> '{State.PAUSED}' AND kind <> ALL(%(unwatched)s)
        AND member_id IN (SELECT member_id FROM {Conversation._meta.db_table} WHERE id = ANY(%(open)s::uuid[]))
        AND (watched_at IS NOT NULL OR conversation_id = ANY(%(open)s::uuid[]))
        FOR NO KEY UPDATE SKIP LOCKED
    )
"""


def mark_watched(conversation_ids: Sequence[str]) -> None:
    """Their runs are being watched. Their members' other watched runs count as watched still."""
    execute(_MARK, {"open": list(conversation_ids), "unwatched": [kind.value for kind in _NEED_NO_READER]})


def sweep() -> None:
    if not (grace := settings.DESCANT_ABANDON_SECONDS):
        return
    # While PostgreSQL was down, no listener could be heard.
    heard = Greatest("watched_at", Func(function="pg_postmaster_start_time", output_field=DateTimeField()))
    watched = Run.objects.filter(finished_at=None, watched_at__isnull=False).alias(heard=heard)
    abandoned = watched.filter(heard__lt=Now() - timedelta(seconds=grace))
    if not abandoned.exists() or refusals.any_within():  # Nor while it refused writes.
        return
    for pk, conversation_id in abandoned.order_by("-created_at").values_list("pk", "conversation")[
        :AT_A_TIME
    ]:
        with suppress(Conversation.DoesNotExist), changing(conversation_id) as change:
            if run := abandoned.filter(pk=pk).first():
                lifecycle.cancel(change, run, "nobody was listening any more")

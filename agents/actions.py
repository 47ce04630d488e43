"""Everything that a member can do to a conversation. REST, WebSocket and the command line all come here."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.conf import settings

from agents.models import Conversation, Run
from agents.runs import lifecycle, transcripts
from agents.runs.accounting import usage_of
from agents.runs.changes import changing
from workspace.errors import Conflict, NotFound, Problem
from workspace.files import actions as files
from workspace.files.reading import Files
from workspace.knowledge import recall
from workspace.tenants.models import Member
from workspace.text import storable

KEY_CHARS = 255


def start_conversation(member: Member) -> Conversation:
    return Conversation.objects.create(member=member)


def get_conversation(member: Member, conversation_id: UUID) -> Conversation:
    if conversation := member.conversations.filter(pk=conversation_id).first():
        return conversation
    raise NotFound("There is no such conversation.")


def get_run(member: Member, run_id: UUID) -> Run:
    if run := member.runs.filter(pk=run_id).first():
        return run
    raise NotFound("There is no such run.")


def send_message(conversation: Conversation, text: object, key: object = "") -> Run:
    """Once this returns, the message will be answered, whatever crashes. Sending a key again adds nothing."""
    question = checked_question(text)
    if not isinstance(key, str) or len(key) > KEY_CHARS or key != storable(key):
        raise Problem(f"An idempotency key must be text of at most {KEY_CHARS} characters.")
    with changing(conversation.pk) as change:
        if key and (earlier := conversation.runs.filter(idempotency_key=key).first()):
            if earlier.question != question:
                raise Conflict("That idempotency key was already used for a different message.")
            return earlier
        if conversation.runs.filter(finished_at=None).count() > settings.DESCANT_QUEUED_MESSAGES:
            message = f"{settings.DESCANT_QUEUED_MESSAGES} messages are already waiting in this conversation."
            raise Problem(message, code="queue_full", status=429)
        run = conversation.runs.create(
            member_id=conversation.member_id, question=question, idempotency_key=key, created_at=change.now
        )
        lifecycle.start_next(change)
    return run


def checked_question(text: object) -> str:
    if not isinstance(text, str):
        raise Problem("A message needs `text`, as a string.")
    if not text.strip():
        raise Problem("The message is empty.", code="empty_message")
    if len(text) > (limit := settings.DESCANT_MESSAGE_CHARS):
        message = f"The message is too long: {len(text):,} characters, and the limit is {limit:,}."
        raise Problem(message, code="message_too_long")
    return storable(text.strip())


def cancel(conversation_id: UUID, run_id: UUID | None = None) -> None:
    """Cancel a run, by default the active one. One that has ended is left as it is."""
    with changing(conversation_id) as change:
        unfinished = Run.objects.filter(conversation_id=conversation_id, finished_at=None)
        if run := (unfinished.filter(pk=run_id) if run_id else unfinished.filter(active=True)).first():
            lifecycle.cancel(change, run)


def delete_conversation(conversation: Conversation) -> None:
    """With its results, scratch files and passages for recall. A run in progress loses its lease, and stops."""
    with suppress(Conversation.DoesNotExist), changing(conversation.pk):
        recall.of_conversation(conversation.member, conversation.pk).delete()
        files.erase_scratch(Files(conversation.member, conversation.pk))
        Conversation.objects.filter(pk=conversation.pk).delete()
    transcripts.forget(conversation.pk)


def describe_run(run: Run) -> dict[str, Any]:
    return {
        "id": str(run.id),
        "conversation_id": str(run.conversation_id),
        "status": run.status,
        "question": run.question,
        **(run.answer or {"answer": None, "citations": [], "figures": [], "options": None, "partial": False}),
        "usage": usage_of(run),
        "error": run.error,
    }

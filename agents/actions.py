"""Everything that a member can do to a conversation. REST, WebSocket and the command line all come here."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from agents.harness.events import EventType
from agents.models import Conversation, Event, Rating, Run
from agents.runs import admission, lifecycle
from agents.runs.answer.files import described as files_of
from agents.runs.durability.changes import Change, changing
from agents.runs.engines import quick
from agents.runs.engines.choice import engine_for
from agents.runs.spending.accounting import usage_of
from agents.runs.transcript import storage
from agents.runs.waiting import pausing
from approvals import actions as approvals
from approvals.models import Approval
from datasources.integrations.sandbox import executor as sandboxes
from workspace.artifacts import actions as artifacts
from workspace.artifacts import uploads
from workspace.artifacts.models import Artifact
from workspace.artifacts.tables.common import Options
from workspace.common.errors import Conflict, NotFound, Problem
from workspace.common.text import storable
from workspace.db.compiled import compiled
from workspace.db.statements import insert_with_ids
from workspace.files import actions as files
from workspace.files.reading import Files
from workspace.knowledge import recall
from workspace.tenants.models import Member

KEY_CHARS = 255


def start_conversation(member: Member) -> Conversation:
    return Conversation.objects.create(member=member)


def get_conversation(member: Member, conversation_id: UUID) -> Conversation:
    if not (conversation := _conversation_of.first(member.pk, conversation_id)):
        raise NotFound("There is no such conversation.")
    conversation.member = member
    return conversation


@compiled
def _conversation_of(member_id: int, conversation_id: UUID) -> QuerySet[Conversation]:
    return Conversation.objects.filter(member=member_id, pk=conversation_id)


@compiled
def _unfinished_in(conversation_id: UUID) -> QuerySet[Run]:
    return Run.objects.filter(conversation=conversation_id, finished_at=None)


def get_run(member: Member, run_id: UUID) -> Run:
    if run := member.runs.filter(pk=run_id).first():
        return run
    raise NotFound("There is no such run.")


def send_message(conversation: Conversation, text: object, key: object = "", **pins: Any) -> Run:
    """Once this returns, the message will be answered, whatever crashes. Sending a key again adds nothing."""
    question = checked_question(text)
    if not isinstance(key, str) or len(key) > KEY_CHARS or key != storable(key):
        raise Problem(f"An idempotency key must be text of at most {KEY_CHARS} characters.")
    with changing(conversation.pk) as change:
        if key and (earlier := conversation.runs.filter(idempotency_key=key).first()):
            if earlier.question != question:
                raise Conflict("That idempotency key was already used for a different message.")
            return earlier
        unfinished = _unfinished_in(conversation.pk)
        if sum(not run.relays for run in unfinished) > settings.DESCANT_QUEUED_MESSAGES:
            message = f"{settings.DESCANT_QUEUED_MESSAGES} messages are already waiting in this conversation."
            raise Problem(message, code="queue_full", status=429)
        run = _add_run(change, conversation, question, idempotency_key=key, **pins)
        # Waiting behind an approval could take days, and the message may well be about it.
        if paused := next((each for each in unfinished if each.status == Run.Status.AWAITING_APPROVAL), None):
            lifecycle.cancel(change, paused, "the user sent a new message instead of deciding")
        else:
            lifecycle.start_next(change)
        admission.refuse_if_full(run)
    return run


def attach(conversation: Conversation, name: str, content: bytes, options: Options | None) -> Artifact:
    """With `options`, a CSV or XLSX file is read as a table."""
    owning = partial(changing, conversation.pk)
    return uploads.accept(conversation.member, conversation.pk, name, content, options, owning)


def relay(conversation: Conversation, run_id: UUID, title: str) -> None:
    """Repeats another run's answer here, once, when the conversation is free."""
    with changing(conversation.pk) as change:
        if not conversation.runs.filter(relays=run_id).exists():
            _add_run(change, conversation, title, relays=run_id, scheduled=True)
            lifecycle.start_next(change)


def start_scheduled(wanted: Sequence[tuple[Member, str, datetime | None]]) -> list[Run]:
    """A run in a new conversation for each member, question and time to approve by. The next tick admits them."""
    conversations = Conversation.objects.bulk_create(
        Conversation(member=member, last_seq=1) for member, *_ in wanted
    )
    runs = Run.objects.bulk_create(
        Run(conversation=conversation, member=member, tenant_id=member.tenant_id, question=question, scheduled=True,
            active=True, approve_by=approve_by, engine=engine_for(member.tenant, conversation.pk), created_at=timezone.now())
        for conversation, (member, question, approve_by) in zip(conversations, wanted, strict=True)
    )  # fmt: skip
    Event.objects.bulk_create(
        Event(
            conversation=run.conversation,
            seq=1,
            run=run,
            type=EventType.MESSAGE,
            data={"text": run.question, "key": ""},
        )
        for run in runs
    )
    return runs


def _add_run(change: Change, conversation: Conversation, question: str, **fields: Any) -> Run:
    member = conversation.member
    fields.setdefault("engine", engine_for(member.tenant, conversation.pk))
    insert_with_ids(
        run := Run(
            conversation=conversation,
            member=member,
            tenant_id=member.tenant_id,
            question=question,
            created_at=change.now,
            **fields,
        )
    )
    return run


@receiver(approvals.decided)
def _resume(approval: Approval, **_: Any) -> None:
    pausing.take_decisions(approval.conversation_id, approval.run_id)


def quick_query(member: Member, question: str, source: str = "") -> dict[str, Any]:
    """Rows for a question, by one call of the fast model and at most one repair. Raises a Problem."""
    return quick.rows_for(member, checked_question(question), source)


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
    """With its results, files and passages for recall. A run in progress loses its lease, and stops."""
    with suppress(Conversation.DoesNotExist), changing(conversation.pk) as change:
        for run_id in conversation.runs.filter(finished_at=None).values_list("pk", flat=True):
            approvals.withdraw(run_id, "Withdrawn, because the conversation was deleted.")
        conversation.runs.update(active=False)  # Keeps admission from adding a step meanwhile.
        recall.of_conversation(conversation.member, conversation.pk).delete()
        files.erase_scratch(Files(conversation.member, conversation.pk))
        artifacts.delete_all(conversation.pk)
        Conversation.objects.filter(pk=conversation.pk).delete()
        admission.admit(change)
    storage.forget(conversation.pk)
    with suppress(Problem):  # One that can't be reached now is removed once it has been idle.
        sandboxes.discard(conversation.member.tenant, conversation.pk)


def describe_run(run: Run) -> dict[str, Any]:
    return {
        "id": str(run.id),
        "conversation_id": str(run.conversation_id),
        "status": run.status,
        "question": run.question,
        "engine": run.engine,
        "verified_query": None,
        **(run.answer or {"answer": None, "citations": [], "figures": [], "options": None, "partial": False}),
        "rating": Rating.objects.filter(run=run).values("score", "comment").first(),
        "files": files_of(run),
        "approvals": [
            approvals.describe(each)
            for each in approvals.visible_to(run.member).filter(run_id=run.id).order_by("created_at")
        ],
        "usage": usage_of(run),
        "error": run.error,
    }

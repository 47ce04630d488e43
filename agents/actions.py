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
from django.utils.translation import gettext_noop

from agents.harness.events import EventType
from agents.models import Conversation, Event, Rating, Run
from agents.models.states import ACTIVE, State
from agents.runs import admission, lifecycle
from agents.runs.answer.files import described as files_of
from agents.runs.answer.withheld import as_shown
from agents.runs.briefing.context import checked_context
from agents.runs.durability import queue
from agents.runs.durability.changes import Change, changing
from agents.runs.engines import quick
from agents.runs.spending.accounting import usage_of
from agents.runs.transcript import storage
from agents.runs.waiting import pausing
from agents.tools.run_code import workspace_of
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
from workspace.db.statements import insert
from workspace.files import actions as files
from workspace.files.reading import Files
from workspace.knowledge import recall
from workspace.tenants.models import Member, Tenant

KEY_CHARS = 255


def start_conversation(member: Member) -> Conversation:
    return Conversation.objects.create(member=member)


def get_conversation(member: Member, conversation_id: UUID) -> Conversation:
    if not (conversation := _conversation_of.first(member.pk, conversation_id)):
        raise NotFound(gettext_noop("There is no such conversation."))
    conversation.member = member
    return conversation


@compiled
def _conversation_of(member_id: int, conversation_id: UUID) -> QuerySet[Conversation]:
    return Conversation.objects.filter(member=member_id, pk=conversation_id)


def get_run(member: Member, run_id: UUID) -> Run:
    if run := member.runs.filter(pk=run_id).first():
        return as_shown(run, member.rights)
    raise NotFound("There is no such run.")


def send_message(
    conversation: Conversation, text: object, key: object = "", context: object = None, **fields: Any
) -> Run:
    """Once this returns, the message will be answered, whatever crashes. Sending a key again adds nothing.

    `fields` are further fields of the run, with which an exam sets its kind and engine.
    """
    question, fields["context"] = checked_question(text), checked_context(context)
    if not isinstance(key, str) or len(key) > KEY_CHARS or key != storable(key):
        raise Problem(f"An idempotency key must be text of at most {KEY_CHARS} characters.")
    with changing(conversation.pk) as change:
        if earlier := _sent_before(conversation, key, question):
            return earlier
        _make_way(change)
        run = _store(change, conversation, question, idempotency_key=key, **fields)
        steps = admission.admit(change)
        admission.refuse_if_full(run)
        queue.enqueue(change, steps)  # A worker goes on in `agents.tasks.brain`.
    return run


def _sent_before(conversation: Conversation, key: str, question: str) -> Run | None:
    earlier = conversation.runs.filter(idempotency_key=key).first() if key else None
    if earlier and earlier.question != question:
        raise Conflict("That idempotency key was already used for a different message.")
    return earlier


def _make_way(change: Change) -> None:
    """Refuses one message too many, and ends a run that waits for a decision."""
    unfinished = admission.unfinished_in(change.conversation_id)
    if sum(run.kind != Run.Kind.RELAY for run in unfinished) > settings.DESCANT_QUEUED_MESSAGES:
        message = gettext_noop("{count} messages are already waiting in this conversation.")
        raise Problem(message.format(count=settings.DESCANT_QUEUED_MESSAGES), code="queue_full", status=429)
    for run in unfinished:
        if run.state == State.PAUSED:  # Waiting behind an approval could take days.
            pausing.give_way(change, run)


def _store(change: Change, conversation: Conversation, question: str, **fields: Any) -> Run:
    run = _new_run(conversation, question, created_at=change.now, **fields)
    insert(run)
    return run


def _new_run(conversation: Conversation, question: str, **fields: Any) -> Run:
    member = conversation.member
    fields["rights"] = member.rights.stamp
    fields.setdefault("engine", _engine_for(member.tenant, conversation.pk))
    return Run(
        conversation=conversation, member=member, tenant_id=member.tenant_id, question=question, **fields
    )


def _engine_for(tenant: Tenant, conversation_id: UUID) -> str:
    """The fixed engine's share goes by conversation, so that none changes engine by chance."""
    in_share = conversation_id.int % 100 < settings.DESCANT_FIXED_PERCENT
    return tenant.engine or (Run.Engine.FIXED if in_share else str(settings.DESCANT_ENGINE))


def attach(conversation: Conversation, name: str, content: bytes, options: Options | None) -> Artifact:
    """With `options`, a CSV or XLSX file is read as a table."""
    owning = partial(changing, conversation.pk)
    return uploads.accept(conversation.member, conversation.pk, name, content, options, owning)


def relay(conversation: Conversation, run_id: UUID, title: str) -> None:
    """Repeats another run's answer here, once, when the conversation is free."""
    with changing(conversation.pk) as change:
        if not conversation.runs.filter(relays=run_id).exists():
            _store(change, conversation, title, kind=Run.Kind.RELAY, relays=run_id)
            queue.enqueue(change, admission.admit(change))


def start_scheduled(wanted: Sequence[tuple[Member, str, datetime | None]]) -> list[Run]:
    """A run in a new conversation for each member, question and time to approve by. The next tick admits them."""
    conversations = Conversation.objects.bulk_create(
        Conversation(member=member, last_seq=1) for member, *_ in wanted
    )
    common = {"kind": Run.Kind.SCHEDULED, "state": State.WAITING, "created_at": timezone.now()}
    runs = Run.objects.bulk_create(
        _new_run(conversation, question, approve_by=approve_by, **common)
        for conversation, (_, question, approve_by) in zip(conversations, wanted, strict=True)
    )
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
        raise Problem(gettext_noop("The message is empty."), code="empty_message")
    if len(text) > (limit := settings.DESCANT_MESSAGE_CHARS):
        message = f"The message is too long: {len(text):,} characters, and the limit is {limit:,}."
        raise Problem(message, code="message_too_long")
    return storable(text.strip())


def cancel(conversation_id: UUID, run_id: UUID | None = None) -> None:
    """Cancel a run, by default the active one. One that has ended is left as it is."""
    with changing(conversation_id) as change:
        unfinished = Run.objects.filter(conversation_id=conversation_id, finished_at=None)
        if run := (unfinished.filter(pk=run_id) if run_id else unfinished.filter(state__in=ACTIVE)).first():
            lifecycle.cancel(change, run)


def delete_conversation(conversation: Conversation) -> None:
    """With its results, files and passages for recall. A run in progress loses its lease, and stops."""
    with suppress(Conversation.DoesNotExist), changing(conversation.pk) as change:
        for run in admission.unfinished_in(conversation.pk):
            approvals.withdraw(run.pk, "Withdrawn, because the conversation was deleted.")
            run.move_to(State.CANCELLED)  # Keeps admission from adding a step meanwhile.
        approvals.withdraw_set_aside(conversation.pk, "Withdrawn, because the conversation was deleted.")
        recall.of_conversation(conversation.member, conversation.pk).delete()
        files.erase_scratch(Files(conversation.member, conversation.pk))
        artifacts.delete_all(conversation.pk)
        Conversation.objects.filter(pk=conversation.pk).delete()
        queue.enqueue(change, admission.admit(change))
    storage.forget(conversation.pk)
    with suppress(Problem):  # One that can't be reached now is removed once it has been idle.
        sandboxes.discard(conversation.member.tenant, workspace_of(conversation.member, conversation.pk))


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

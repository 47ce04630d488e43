"""How a run starts and ends. Callers hold the conversation's lock."""

from typing import Any

from agents.harness.events import EventType
from agents.harness.model import Message as WireMessage
from agents.harness.tools import ToolReply
from agents.harness.transcript import open_calls, result_of, text_block
from agents.models import Message, Run, Step
from agents.runs import dispatch
from agents.runs.accounting import months_so_far, usage_of
from agents.runs.changes import Change, changing
from agents.runs.draft import draft_of


def start_next(change: Change) -> None:
    """Give the conversation to its oldest waiting run, unless one has it."""
    runs = Run.objects.filter(conversation_id=change.conversation_id, finished_at=None)
    run = runs.order_by("-active", "created_at").first()
    if not run or run.active:
        return
    run.active = True
    run.save(update_fields=["active"])
    _announce(change, run)
    step = Step.objects.create(run=run, kind=Step.Kind.BRAIN, status=Step.Status.READY, sent_at=change.now)
    change.afterwards.append(lambda: _send_or_explain(run, step))


def deliver(change: Change, run: Run, answer: dict[str, Any], *, in_transcript: bool = True) -> None:
    """End with an answer. Afterwards the text events since the last reset spell it exactly."""
    draft, text = draft_of(run), answer["answer"]
    if not text.startswith(draft):
        change.emit(run, EventType.RESET)
        draft = ""
    if rest := text.removeprefix(draft):
        change.emit(run, EventType.TEXT, {"text": rest})
    change.emit(run, EventType.FINALIZE, answer)
    run.answer = answer
    if in_transcript:
        _close_transcript(run, ToolReply("Delivered."))
    else:
        _close_transcript(run, ToolReply("Not finished: the turn ended first.", True), text)
    _end(change, run, Run.Status.DONE)


def fail(change: Change, run: Run, code: str, message: str) -> None:
    run.error = {"code": code, "message": message}
    _drop_draft(change, run)
    change.emit(run, EventType.ERROR, run.error)
    _close_transcript(run, ToolReply("Not finished: the turn failed.", True), "(This turn failed.)")
    _end(change, run, Run.Status.FAILED)


def cancel(change: Change, run: Run) -> None:
    """Ends the run at once. Its workers find their leases gone, stop, and can write nothing more."""
    if not run.active:
        _announce(change, run)
    _drop_draft(change, run)
    _close_transcript(
        run, ToolReply("Not finished: the user cancelled.", True), "(The user cancelled this turn.)"
    )
    _end(change, run, Run.Status.CANCELLED)


def _announce(change: Change, run: Run) -> None:
    change.emit(run, EventType.MESSAGE, {"text": run.question, "key": run.idempotency_key})


def _drop_draft(change: Change, run: Run) -> None:
    if draft_of(run):
        change.emit(run, EventType.RESET)


def _close_transcript(run: Run, reply: ToolReply, last_word: str = "") -> None:
    """Providers refuse a history in which a tool call has no result."""
    saved = [WireMessage(**row) for row in run.messages.order_by("id").values("role", "content")]  # type: ignore[typeddict-item]
    closing = [result_of(call, reply) for call in open_calls(saved)]
    if saved and last_word:
        closing.append({"role": "assistant", "content": [text_block(last_word)]})
    Message.objects.bulk_create(
        Message(conversation_id=run.conversation_id, run=run, **message) for message in closing
    )


def _end(change: Change, run: Run, status: Run.Status) -> None:
    run.steps.filter(status__in=Step.UNFINISHED).update(status=Step.Status.DROPPED, owner=None)
    run.status, run.active, run.finished_at = status, False, change.now
    run.save(update_fields=["status", "active", "finished_at", "answer", "error"])
    change.emit(run, EventType.USAGE, usage_of(run) | months_so_far(run.member))
    change.emit(run, EventType.DONE, {"status": status.value})
    start_next(change)


def _send_or_explain(run: Run, step: Step) -> None:
    if dispatch.send(step):
        return
    with changing(run.conversation_id) as change:
        if Run.objects.filter(pk=run.pk, status=Run.Status.QUEUED).exists():
            message = f"{dispatch.redis_is_down()}. The message is saved, and will run when it returns."
            change.emit(run, EventType.BACKPRESSURE, {"reason": "redis_unreachable", "message": message})

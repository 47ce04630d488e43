"""One turn from the command line."""

import json
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from agents import actions
from agents.api.live.feed import read_events
from agents.chat.terminal.saving import save
from agents.chat.terminal.view import show_turn
from agents.harness.events import EventType
from agents.models import Run
from agents.runs.sweeper import sweep
from approvals import actions as approvals
from config.ops.errors import SetupError
from config.ops.processes.services import check_redis
from config.ops.processes.serving import a_worker_answers
from config.ops.processes.supervisor import Supervisor
from workspace.artifacts import reading as artifacts
from workspace.common.text import printable
from workspace.tenants.models import Member

POLL_SECONDS = 0.05


@contextmanager
def a_worker(env: Mapping[str, str] | None = None) -> Iterator[Supervisor | None]:
    """The running workers, or else one of our own for as long as the block takes."""
    check_redis()
    if a_worker_answers(timeout=1):
        yield None
        return
    with Supervisor([["worker"]], env) as supervisor:
        supervisor.wait_until(a_worker_answers)
        yield supervisor


def ask(
    member: Member,
    text: str,
    *,
    as_json: bool = False,
    save_in: Path | None = None,
    worker: AbstractContextManager[Supervisor | None] | None = None,
) -> None:
    actions.checked_question(text)
    with worker or a_worker() as supervisor:
        run = actions.send_message(actions.start_conversation(member), text)
        attended = sys.stdin.isatty() and not as_json
        try:
            events = events_of(run, supervisor)
            show_turn(events, partial(_decide, member) if attended else None, quiet=as_json)
        except KeyboardInterrupt:
            actions.cancel(run.conversation_id)
            raise
    run.refresh_from_db()
    for file in artifacts.of_run(member, run.pk):
        if save_in:
            with artifacts.open_file(file) as content:
                print(printable(f"Saved {save(save_in, file.name, content)}."), file=sys.stderr)
        elif not as_json:
            print(
                printable(f"{file.name} opens only for {member.email}. `ask --save DIR` writes a copy."),
                file=sys.stderr,
            )
    if as_json:
        print(json.dumps(actions.describe_run(run), indent=2))
    if run.status in (Run.Status.FAILED, Run.Status.CANCELLED):
        raise SetupError(run.error["message"] if run.error else "The run was cancelled.")


def _decide(member: Member, approval_id: str, body: dict[str, Any]) -> None:
    approvals.decide(member, UUID(approval_id), **body)


def events_of(run: Run, supervisor: Supervisor | None) -> Iterator[dict[str, Any]]:
    """Until the run ends, or only waits for a person."""
    after, swept = 0, time.monotonic()
    while True:
        paused = Run.objects.filter(pk=run.pk, status=Run.Status.AWAITING_APPROVAL).exists()
        if not (events := read_events(run.conversation_id, after)) and paused:
            return
        for event in events:
            after = event["seq"]
            if event["type"] != EventType.ERROR:  # The command's own last line says it.
                yield event
            if event["type"] == EventType.DONE:
                return
        time.sleep(POLL_SECONDS)
        if time.monotonic() - swept > 1:  # There may be no beat.
            sweep()
            swept = time.monotonic()
            if supervisor:
                supervisor.restart_the_dead()

"""The brain's first call starts while the fast model is still choosing skills and integrations.

Most messages need none, and so lose no time. If it does choose one, the brain's call is dropped and made again
with that in the message, which takes no longer than waiting for the choice would have.
"""

import math
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial

from django.conf import settings

from agents.harness.events import EventType
from agents.harness.model import Delta, Reply, Request
from agents.harness.tools import Toolbox
from agents.harness.transcript import calls_in
from agents.runs.briefing.brain import Briefing, Pending
from agents.runs.durability.changes import Change
from agents.runs.transcript.journal import Journal
from agents.tools.delegate import DelegateTool
from agents.tools.plan import Plan
from workspace.runtime.stop import Stop, Stopped

#: Of the selection's time limit: how long a reply that only reads waits for a choice that is late.
GRACE = 0.02


class HeadStart:
    def __init__(self, journal: Journal, toolbox: Toolbox) -> None:
        self._journal, self._toolbox = journal, toolbox
        self._pending: Pending | None = None

    def expect(self, pending: Pending | None) -> None:
        """For the message that has just been added. Call it with None when the step ends."""
        if self._pending:
            self._pending.choice.give_up()
        self._pending = pending

    def ask(self, request: Request, call: Callable[[Request, Stop], Reply]) -> Reply:
        lease = self._journal.lease
        if not (pending := self._pending):
            return call(request, lease.stop)
        further, reply = pending.choice.further, None
        with lease.stop.within(math.inf) as stop:
            further.add_done_callback(partial(_stop_if_any, stop))
            try:
                reply = call(request, stop)
            except Stopped:
                lease.stop.check()
                if not further.done():
                    raise
        wait(
            [further],
            settings.DESCANT_SELECTION_SECONDS * (GRACE if reply and self._only_reads(reply) else 1),
        )
        chosen = further.result() if further.done() else []
        self.expect(None)
        if reply and not chosen:
            return reply
        self._journal.stream(Delta("restart"))
        more = pending.about(chosen)
        with lease.changing() as change:
            self._journal.add_to_last(more.blocks, more.holds)
            announce(change, self._journal, more)
        return call(replace(request, messages=self._journal.for_the_model()), lease.stop)

    def _only_reads(self, reply: Reply) -> bool:
        """Then the brain has another call to come, and can still load what it lacks."""
        calls = calls_in(reply.content)
        return bool(calls) and all(
            self._toolbox.only_reads(call) or call.name in (DelegateTool.name, Plan.name) for call in calls
        )


def _stop_if_any(stop: Stop, chosen: Future[list[str]]) -> None:
    if chosen.result():
        stop.set("more was chosen")


def announce(change: Change, journal: Journal, briefing: Briefing) -> None:
    """Tells whoever is watching what the brain has been given."""
    run = journal.lease.run
    if briefing.pages or briefing.skills:
        change.emit(
            run, EventType.RESEARCH, {"clone": None, "pages": briefing.pages, "skills": briefing.skills}
        )
    for outage in briefing.outages:
        change.emit(run, EventType.WARNING, {"code": "integration_unavailable", "message": outage})

"""Repeats a scheduled run's answer in the conversation that asked for it, so that the user can follow it up."""

import re
from typing import Any

from agents.models import Run
from agents.runs import lifecycle
from agents.runs.durability.leases import Lease
from agents.runs.results import StepResults, load_result
from agents.runs.transcript import storage
from workspace.artifacts.redaction import without_links
from workspace.common.errors import Forbidden, NotFound, Problem


def relay(lease: Lease) -> None:
    run = lease.run
    if not (original := run.member.runs.filter(pk=run.relays).first() if run.relays else None):
        raise NotFound("The scheduled run's conversation has been deleted.")
    covers = run.member.rights.covers_now
    if not covers(original.rights):
        raise Forbidden(
            "The scheduled answer is withheld, because your rights have changed since it was made."
        )
    if not original.answer:
        raise Problem(
            original.error["message"] if original.error else "It was cancelled.", code="schedule_failed"
        )
    with lease.changing() as change:
        results = StepResults(lease)
        ids = [citation["id"] for citation in original.answer["citations"]]
        cited = filter(None, (load_result(original.conversation_id, id, covers) for id in ids))
        copies = {result.id: results.save(change, result) for result in cited}
        answer = _renumbered(original.answer, {old: copy.id for old, copy in copies.items()})
        if run.engine == Run.Engine.BRAIN:
            storage.add_exchange(run, copies.values(), without_links(answer["answer"]))
        lease.finish(change)
        lifecycle.deliver(change, run, answer)


def _renumbered(answer: dict[str, Any], ids: dict[str, str]) -> dict[str, Any]:
    return answer | {
        "answer": re.sub(r"\[(r\d+)\]", lambda cited: f"[{ids.get(cited[1], cited[1])}]", answer["answer"]),
        "citations": [each | {"id": ids[each["id"]]} for each in answer["citations"]],
        "figures": [each | {"result": ids.get(each["result"])} for each in answer["figures"]],
    }

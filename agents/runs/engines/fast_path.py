"""Answers a verified question, or a plain one about metrics, without a model: guarded, cited and checked."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings

from agents.harness.events import EventType
from agents.harness.results import Found, Result
from agents.metrics.questions import answering, reading
from agents.metrics.results import values_found
from agents.models import Run
from agents.runs import lifecycle
from agents.runs.answer import checking
from agents.runs.briefing.history import earlier_runs
from agents.runs.durability.leases import Lease
from agents.runs.results import StepResults
from agents.runs.transcript import storage
from agents.tools.metric import Metric, reader_for
from agents.tools.query import Query
from agents.verified import filling, library
from datasources.metrics.library import Usable
from datasources.metrics.reading import Reader
from datasources.metrics.values import shown_values
from datasources.stores.errors import StoreError
from datasources.stores.scopes import scope_of, scopes_of
from workspace.common.errors import Problem
from workspace.files.reading import Files
from workspace.knowledge import recall
from workspace.runtime.stop import Stopped

logger = logging.getLogger(__name__)

QUESTION_CHARS = 400
#: The longest wait to learn whether a question's words are values of a dimension.
VALUES_SECONDS = 1


@dataclass(frozen=True)
class _Read:
    tool: str
    arguments: dict[str, Any]
    found: Found
    ms: int


@dataclass(frozen=True)
class _Ready:
    #: By name. `write` gets their results under the same names.
    reads: dict[str, _Read]
    write: Callable[[Mapping[str, Result]], str]
    #: Text in the answer that comes from the question, and so is no claim.
    given: list[str]
    verified_query: str | None = None


def answer(lease: Lease, results: StepResults) -> bool:
    """False if an engine must answer instead."""
    run = lease.run
    # Only a model can tell whether what the member is looking at narrows their question.
    if not run.may_use_verified or run.context or len(run.question) > QUESTION_CHARS:
        return False
    try:
        ready = _from_verified_query(lease) or _from_metrics(lease)
    except (Problem, StoreError, Stopped) as error:
        logger.warning(
            "The fast path failed in run %s, so an engine answers: %s", run.id, type(error).__name__
        )
        return False
    if ready:
        _deliver(lease, results, ready)
    return bool(ready)


def _from_verified_query(lease: Lease) -> _Ready | None:
    run, zone = lease.run, lease.run.member.tenant.timezone
    if not (
        alike := [each for each in library.patterns_of(run.member) if each.likeness(run.question) >= 0.5]
    ):
        return None
    scopes, today = scopes_of(run.member), run.created_at.astimezone(ZoneInfo(zone)).date()
    choices = partial(library.choices_of, run.member, lease.stop)
    matches = [
        (pattern, values)
        for pattern in alike
        if library.is_within(scopes, pattern.entry)
        and (values := pattern.match(run.question, today, choices)) is not None
    ]
    # With two, neither is certain.
    if len(matches) != 1 or not _stands_alone(run, matches[0][0].name):
        return None
    [(pattern, values)], reads = matches, {}
    query = Query(run.member, run.id, lease.stop, settings.DESCANT_RESULT_ROWS)
    for name, each in pattern.entry.queries.items():
        started, kind = time.monotonic(), scope_of(run.member, each.source).source.kind
        filled = filling.filled_query(kind, each.query, values, zone)
        found = query.found(each.source, filled, basis="verified")
        reads[name] = _Read(Query.name, {"source": each.source, "query": filled}, found, _ms_since(started))
    if not (
        filling.has_rows(pattern.entry, {name: each.found for name, each in reads.items()})
        or pattern.entry.empty
    ):
        return None
    write = partial(filling.filled_answer, pattern.entry, values)
    return _Ready(reads, write, list(map(str, values.values())), pattern.name)


def _from_metrics(lease: Lease) -> _Ready | None:
    run = lease.run
    with lease.stop.within(VALUES_SECONDS) as soon:
        reader = reader_for(run.member, run.id, soon)
        today = run.created_at.astimezone(ZoneInfo(run.member.tenant.timezone)).date()
        question = reading.read(run.question, reader.library, today, partial(_values_of, reader))
    if not (question and _stands_alone(run)):
        return None
    # Without a period of its own, it may mean that of an earlier turn.
    if not question.periods and earlier_runs(run).exists():
        return None
    reader, reads = reader_for(run.member, run.id, lease.stop), {}
    for number, request in enumerate(question.requests, 1):
        started = time.monotonic()
        found = values_found(reader, request, settings.DESCANT_RESULT_ROWS)
        reads[f"metric_{number}"] = _Read(Metric.name, found.query, found, _ms_since(started))
    given = [value for values in question.slicing.filters.values() for value in values]
    return _Ready(reads, lambda stored: answering.answer(question, list(stored.values()), today), given)


def _values_of(reader: Reader, metrics: Sequence[Usable], dimension: str) -> list[str]:
    parts = (part for metric in metrics for part in metric.parts)
    return list({value for part in parts for value in shown_values(reader, part, part.dimensions[dimension])})


def _stands_alone(run: Run, verified_query: str | None = None) -> bool:
    """Only a model can tell whether "just Leeds, please", said earlier or remembered, bears on this question."""
    if run.steps.count() != 1 or run.messages.exists():  # An engine has already begun.
        return False
    if Files(run.member).lasting_sizes() or recall.has_standing(run.member):
        return False
    # An earlier answer without a model is harmless, unless it picked out something that this one leaves open.
    harmless = {verified_query} | {
        each.name
        for each in library.patterns_of(run.member)
        if all(parameter.type != "name" for parameter in each.entry.parameters.values())
    }

    def is_harmless(answer: dict[str, Any] | None) -> bool:
        if not answer or answer.get("engine") != "verified":
            return False
        if answer["verified_query"]:
            return answer["verified_query"] in harmless
        return not any("filters" in cited["query"] for cited in answer["citations"])

    return all(map(is_harmless, earlier_runs(run).values_list("answer", flat=True)))


def _ms_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)


def _deliver(lease: Lease, results: StepResults, ready: _Ready) -> None:
    run = lease.run
    with lease.changing() as change:
        stored = {name: results.save(change, read.found) for name, read in ready.reads.items()}
        for name, result in stored.items():
            read = ready.reads[name]
            call = {"id": name, "tool": read.tool, "clone": None}
            change.emit(run, EventType.TOOL_CALL, call | {"arguments": read.arguments})
            rows = {"result": result.id, "row_count": len(result.rows), "truncated": result.truncated}
            change.emit(run, EventType.TOOL_RESULT, call | {"error": None, "ms": read.ms, **rows})
        event = checking.as_event(checking.checked(run, ready.write(stored), results, *ready.given))
        event |= {
            "options": None,
            "partial": False,
            "engine": "verified",
            "verified_query": ready.verified_query,
        }
        if run.engine == Run.Engine.BRAIN:
            storage.add_exchange(run, stored.values(), event["answer"])
        lease.finish(change)
        lifecycle.deliver(change, run, event | {"files": []})

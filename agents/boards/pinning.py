"""Turns a stored result into the recipe that makes it again."""

import json
import re
from contextlib import suppress
from datetime import date
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from agents.boards.picks import picks_of
from agents.boards.recipes import CombineStep, ComputeStep, MetricStep, QueryStep, Recipe, Step
from agents.harness.events import EventType
from agents.harness.results import Result
from agents.metrics.requests import Dates, MetricQuery
from agents.models import Event, Run
from agents.runs.results import load_result
from agents.tools.combine import Combine
from agents.tools.compute import Compute
from agents.tools.metric import Metric
from agents.verified.periods import take_periods
from agents.verified.wording import plain
from datasources.metrics.definitions import PERIOD
from datasources.metrics.periods import DAY, Span, periods_in
from datasources.stores.lists import PLACEHOLDER
from datasources.stores.scopes import scopes_of
from workspace.common.errors import Problem
from workspace.common.text import shorten
from workspace.tenants.models import Member

MAX_STEPS = 20
_NAMED_RESULT = re.compile(r"\br[1-9]\d{0,8}\b", re.IGNORECASE)
_QUOTED_TEXT = re.compile(r"'[^']*'")


class NotPinnable(Problem):
    code = "not_pinnable"
    status = 422


class OwnResults:
    """The results of one of a member's conversations that their present rights cover."""

    def __init__(self, member: Member, conversation_id: UUID) -> None:
        self.member, self.conversation_id = member, conversation_id
        self._loaded: dict[str, Result | None] = {}

    def get(self, result_id: str) -> Result | None:
        if result_id not in self._loaded:
            self._loaded[result_id] = load_result(
                self.conversation_id, result_id, self.member.rights.covers_now
            )
        return self._loaded[result_id]

    def require(self, result_id: str) -> Result:
        if not (result := self.get(result_id)):
            raise NotPinnable(
                f"There is no result {shorten(result_id, 40)} that your present rights cover. Ask again."
            )
        return result


def recipe_for(results: OwnResults, result_id: str) -> Recipe:
    """Raises NotPinnable."""
    steps: dict[str, Step] = {}
    waiting = [result_id]
    while waiting:
        if (name := waiting.pop()) not in steps:
            steps[name] = _step_for(results.require(name), results)
            waiting += [each for each in _inputs_of(steps[name]) if int(each[1:]) < int(name[1:])]
        if len(steps) > MAX_STEPS:
            raise NotPinnable(f"It rests on more than {MAX_STEPS} results, which is too many for a tile.")
    fixed = Recipe(steps=dict(sorted(steps.items(), key=lambda item: int(item[0][1:]))))
    moving = Recipe(steps={name: _in_words(name, step, results) for name, step in fixed.steps.items()})
    # If one period moved on while another stood still, the comparison would come to mean something else.
    return fixed if moving.dates == "fixed" else moving


def one_figure(request: MetricQuery, result: Result, row: int, column: int) -> MetricQuery:
    """The request for one cell of a metric's result, so that its tile can be filtered, explained and watched."""
    if (name := result.columns[column]) not in request.metrics:
        raise NotPinnable("That cell is a label. Pin a figure, or the whole table.")
    cells = dict(zip(result.columns, result.rows[row], strict=True))
    body = request.model_dump(include={"period", "start", "end"})
    if request.grain:
        first, asked = date.fromisoformat(cells[PERIOD]), MetricQuery.model_validate(result.query)
        _, span = next(
            periods_in(Span(max(first, asked.start or first), asked.end or date.max), request.grain)
        )
        body = span._asdict()
    filters = request.filters | {dimension: [cells[dimension]] for dimension in request.by}
    try:
        return MetricQuery(metrics=[name], filters=filters, **body)
    except ValidationError:
        raise NotPinnable(
            "That figure's row can't be picked out by filters, so pin the whole table."
        ) from None


def _step_for(result: Result, results: OwnResults) -> Step:
    basis = result.provenance.basis
    if basis == "metric" and "metrics" in result.query:
        return MetricStep(request=MetricQuery.model_validate(result.query))
    if not basis and result.source == Combine.name:
        return CombineStep(query=result.query)
    if not basis and result.source == Compute.name:
        return ComputeStep(query=result.query, picks=picks_of(result.query, results))
    # A result from before bases were recorded has none, but it has its query's fingerprint.
    is_query = basis in ("query", "verified") or (not basis and result.fingerprint)
    if is_query and any(scope.source.name == result.source for scope in scopes_of(results.member)):
        return QueryStep(source=result.source, query=result.query)
    raise NotPinnable(
        f"{result.id} can't be worked out again, so it can't be on a board. A tile takes a metric or a query, or "
        "what was combined or computed from those; not a file, code, an action or an explanation."
    )


def _inputs_of(step: Step) -> list[str]:
    match step:
        case QueryStep():
            text = step.query if isinstance(step.query, str) else json.dumps(step.query)
            return [found["result"] for found in PLACEHOLDER.finditer(text)]
        case CombineStep():
            return _NAMED_RESULT.findall(_QUOTED_TEXT.sub("", step.query).lower())
        case ComputeStep():
            return _NAMED_RESULT.findall(" ".join(step.query.values()).lower())
    return []


def _in_words(name: str, step: Step, results: OwnResults) -> Step:
    """A metric's result is stored with its dates. If they were asked for as "last week", they become that again."""
    if not (isinstance(step, MetricStep) and step.request.start and step.request.end):
        return step
    run = Run.objects.get(conversation_id=results.conversation_id, results__number=int(name[1:]))
    today = run.created_at.astimezone(ZoneInfo(results.member.tenant.timezone)).date()
    for words in _moving_periods(run, today):
        with suppress(Problem, ValueError):
            if Dates(period=words).bounds(today) == (step.request.start, step.request.end):
                changes = {"period": words, "start": None, "end": None}
                return MetricStep(request=step.request.model_copy(update=changes))
    return step


def _moving_periods(run: Run, today: date) -> list[str]:
    """Those that the member named in the question, or the model in its calls."""
    calls = Event.objects.filter(run=run, type=EventType.TOOL_CALL).values_list("data", flat=True)
    said = [
        str((call.get("arguments") or {}).get("period")) for call in calls if call.get("tool") == Metric.name
    ]
    periods = [each for text in (run.question, *said) for each in take_periods(plain(text), today)[1]]
    names = [each.name for each in periods if not each.absolute]
    # A series over "this month" stops at today.
    running = [each.name for each in periods if each.name.startswith("this ") and each.end > today + DAY]
    return [*names, *(f"so far {name}" for name in running)]

"""A question into rows by one call of a fast model, and one more if its query needs mending."""

from collections.abc import Callable
from dataclasses import replace

from django.conf import settings

from agents.harness.coercion import coerced
from agents.harness.model import Message, Reply, Request
from agents.harness.results import Found
from agents.harness.tools import Toolbox, ToolCall, ToolReply
from agents.harness.transcript import calls_in, result_of
from agents.models import Run
from agents.runs.briefing.basics import prompt
from agents.tools.metric import Metric
from agents.tools.query import Query
from datasources.metrics.library import library_of
from datasources.stores.scopes import scopes_of
from workspace.common.errors import Problem
from workspace.common.text import shorten
from workspace.runtime.stop import Stop

MAX_TOKENS = 1024
REPAIRS = 1

#: Told of each query, and of how it ended.
Watch = Callable[[Reply, ToolCall, ToolReply | Found], None]


def tools_for(run: Run, stop: Stop, max_rows: int, only_source: str) -> Toolbox:
    """There is no conversation whose prefix must stay the same, so `metric` is offered only where it has a use."""
    kinds = (Query, Metric) if library_of(scopes_of(run.member)).metrics else (Query,)
    return Toolbox([kind(run.member, run.id, stop, max_rows, only_source) for kind in kinds])


def one_query(
    opening: Message, tools: Toolbox, call_model: Callable[[Request], Reply], watch: Watch | None = None
) -> Found:
    """Raises a Problem, ModelError or Stopped."""
    messages = [opening]
    for _ in range(1 + REPAIRS):
        reply = call_model(
            Request(
                settings.DESCANT_CLONE_MODEL,
                prompt("one_query"),
                messages,
                tools.specs,
                MAX_TOKENS,
                effort=settings.DESCANT_CLONE_EFFORT,
            )
        )
        if not (calls := calls_in(reply.content)):
            raise Problem(
                shorten(reply.text, 500) or "The model wrote no query.", code="unanswerable", status=422
            )
        call = replace(calls[0], arguments=coerced(calls[0].arguments, tools.schema(calls[0].name)))
        reply = replace(reply, content=[block for block in reply.content if block.get("id") == call.id])
        outcome = tools(call)
        assert isinstance(outcome, ToolReply | Found)
        if watch:
            watch(reply, call, outcome)
        if isinstance(outcome, Found):
            return outcome
        messages = [*messages, {"role": "assistant", "content": reply.content}, result_of(call, outcome)]
    assert isinstance(outcome, ToolReply)
    raise Problem(outcome.text, code="query_failed", status=422)

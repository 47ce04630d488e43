import io
from dataclasses import replace
from uuid import UUID

from agents.harness.results import Found, Result
from agents.harness.tools import Tool, ToolCall, ToolReply
from agents.metrics import results
from agents.metrics.requests import ChangeQuery, MetricQuery
from agents.tools.charting.drawing import draw
from agents.tools.charting.points import points_of
from agents.tools.charting.sketches import sketched
from agents.tools.query import SOURCE
from agents.tools.shelf import Shelf, reply_with
from datasources.metrics.explaining.changes import explain
from datasources.metrics.reading import Reader
from datasources.stores.errors import StoreError, Unavailable
from workspace.common.errors import Forbidden
from workspace.runtime.stop import Stop
from workspace.tenants.members import RightsChanged
from workspace.tenants.models import Member


class Metric(Tool[MetricQuery]):
    name = "metric"
    description = (
        "Work out defined metrics, which `<metric>` blocks describe. Without a period, it covers all time. "
        "A row is the period's first date if there is a `grain`, then the `by` dimensions, then the metrics. "
        "The rows are stored under an id such as r3."
    )
    arguments = MetricQuery
    only_reads = True
    needs = SOURCE

    def __init__(
        self, member: Member, run_id: UUID, stop: Stop, max_rows: int, only_source: str = ""
    ) -> None:
        self._member, self._run_id, self._stop = member, run_id, stop
        self._max_rows, self._only_source = max_rows, only_source

    def run(self, arguments: MetricQuery, call: ToolCall) -> Found | ToolReply:
        reader = reader_for(self._member, self._run_id, self._stop)
        for metric in map(reader.library.get, arguments.metrics):
            if self._only_source and self._only_source not in metric.sources:
                raise Forbidden(f"`{metric.name}` doesn't read `{self._only_source}`. Say that it is needed.")
        try:
            return results.values_found(reader, arguments.request(reader.today), self._max_rows)
        except StoreError as error:
            return _failure(error)


class ExplainChange(Tool[ChangeQuery]):
    name = "explain_change"
    description = (
        "Find why a defined metric moved between two periods. Code searches its dimensions, singly and in "
        "pairs, for the segments that carry the change. You get a result to cite, and a chart."
    )
    arguments = ChangeQuery
    needs = SOURCE

    def __init__(self, shelf: Shelf, stop: Stop) -> None:
        self._shelf, self._stop = shelf, stop

    def run(self, arguments: ChangeQuery, call: ToolCall) -> Found | ToolReply:
        reader = reader_for(self._shelf.member, self._shelf.run_id, self._stop)
        question = arguments.question(reader.today)
        try:
            explanation = explain(reader, question)
        except StoreError as error:
            return _failure(error)
        found = results.explanation_found(reader.library.get(question.metric), question, explanation)
        advice = (
            "`driver` rows stand out beyond chance, best first. They say where the change lies, not its cause, "
            "and they may overlap. `breakdown` rows only split the total by one dimension."
            if explanation.drivers
            else "No segment stands out, so name none as the reason."
        )
        title = (
            f"Change in {question.metric.replace('_', ' ')}: {explanation.span} against {explanation.against}"
        )
        chart = self._chart(found, title, call)
        return replace(found, told=f"{advice} {chart.text}".strip(), data=chart.data)

    def _chart(self, found: Found, title: str, call: ToolCall) -> ToolReply:
        at = found.columns.index("part_of_change")
        if not (rows := [[row[1], row[at]] for row in found.rows if row[0] == results.BREAKDOWN]):
            return ToolReply("")
        changes = Result(id="It", source=found.source, query="", columns=["segment", "change"], rows=rows)
        points = points_of(changes, "bar", "segment", ["change"], "", self._shelf.member.tenant.timezone)
        content = io.BytesIO(draw(points, title)["png"])
        return reply_with(
            [self._shelf.save(f"{call.id}.png", "What changed.png", content, sketched(points, title))]
        )


def reader_for(member: Member, run_id: UUID, stop: Stop) -> Reader:
    """`member` has the rights that the run's results are stored under."""
    reader = Reader(member, stop, run_id)
    if reader.member.rights.stamp != member.rights.stamp:
        raise RightsChanged
    return reader


def _failure(error: StoreError) -> ToolReply:
    if isinstance(error, Unavailable):
        return ToolReply(f"The metric's source is unavailable, and a query won't help. Say so. {error}", True)
    return ToolReply(f"The metric could not be worked out: {error}", True)

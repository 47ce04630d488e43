import io

from pydantic import Field

from agents.harness.results import Results
from agents.harness.tools import Arguments, Tool, ToolCall, ToolReply
from agents.tools.calculation.lookup import result_of
from agents.tools.charting.drawing import draw
from agents.tools.charting.points import Kind, points_of
from agents.tools.charting.sketches import sketched
from agents.tools.shelf import Shelf, reply_with


class ChartArguments(Arguments):
    result: str
    kind: Kind
    x: str
    y: list[str] = Field(min_length=1)
    series: str = ""
    title: str


class Chart(Tool[ChartArguments]):
    name = "chart"
    description = (
        "Draw a stored result as PNG and SVG. `x` is the column of categories or dates, `y` the numeric "
        "columns, and `series` a column that splits one y by colour. Aggregate and sort in the query."
    )
    arguments = ChartArguments

    def __init__(self, results: Results, shelf: Shelf) -> None:
        self._results, self._shelf = results, shelf

    def run(self, arguments: ChartArguments, call: ToolCall) -> ToolReply:
        result = result_of(self._results, arguments.result)
        zone = self._shelf.member.tenant.timezone
        points = points_of(result, arguments.kind, arguments.x, arguments.y, arguments.series, zone)
        display = arguments.model_dump(include={"kind", "x", "y", "series"})
        name = arguments.title or "chart"
        details = {"result": result.id} | sketched(points, arguments.title, result=result.id, display=display)
        return reply_with(
            [
                self._shelf.save(f"{call.id}.{ending}", f"{name}.{ending}", io.BytesIO(content), details)
                for ending, content in draw(points, arguments.title).items()
            ]
        )

from collections.abc import Callable, Sequence

from pydantic import Field

from agents.harness.results import Found, Results
from agents.harness.tools import Arguments, Tool, ToolCall
from agents.tools.calculation.sheet import calculate


class ComputeArguments(Arguments):
    expressions: dict[str, str] = Field(min_length=1, max_length=30)


class Compute(Tool[ComputeArguments]):
    name = "compute"
    description = (
        'Exact arithmetic, citable. Name expressions: {"share": "r1.won[0] / sum(r1.won) * 100"}. '
        'Refer to cells (r1.col[0], r1["a b"][-1]) or earlier names; never retype them. '
        "Has + - * / % **, sum avg median min max count abs round sqrt, date('2026-01-31') ± days, "
        "date - date, add_months; days hours minutes seconds(duration)."
    )
    arguments = ComputeArguments
    only_reads = waits_for_earlier = True

    def __init__(self, results: Results, given: Callable[[], Sequence[str]], zone: str) -> None:
        """`given` reads the user's own words."""
        self._results, self._given, self._zone = results, given, zone

    def run(self, arguments: ComputeArguments, call: ToolCall) -> Found:
        return calculate(arguments.expressions, self._results, self._given(), self._zone)

from pydantic import Field

from agents.harness.results import Found, Results
from agents.harness.tools import Arguments, Tool, ToolCall
from workspace.runtime.stop import Stop


class CombineArguments(Arguments):
    sql: str = Field(min_length=1, max_length=20_000)


class Combine(Tool[CombineArguments]):
    name = "combine"
    description = (
        "Join, group or filter stored results, across sources, with one DuckDB SELECT over tables r1, r2… "
        "Nested cells are JSON. Gives a citable result. A CUT input is read in full, so joins and totals over it "
        "are complete. Times are in the user's zone."
    )
    arguments = CombineArguments
    only_reads = waits_for_earlier = True

    def __init__(self, results: Results, stop: Stop, max_rows: int, zone: str) -> None:
        self._results, self._stop, self._max_rows, self._zone = results, stop, max_rows, zone

    def run(self, arguments: CombineArguments, call: ToolCall) -> Found:
        # Most runs never need DuckDB, which is slow to load.
        from agents.tools.calculation.database import select

        return select(arguments.sql, self._results, self._stop, self._zone, self._max_rows)

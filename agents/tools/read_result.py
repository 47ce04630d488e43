import json
from typing import Any

from pydantic import Field

from agents.harness.results import Results
from agents.harness.tools import Arguments, Tool, ToolCall, ToolReply
from agents.tools.calculation.lookup import column_of, result_of
from workspace.common.errors import Problem
from workspace.common.text import counted, shorten

PAGE_CHARS = 6000
HEADER_CHARS = 1500


class ReadResultArguments(Arguments):
    result: str
    offset: int = Field(default=0, ge=0)
    columns: list[str] = Field(default=[], max_length=200)
    from_char: int = Field(default=0, ge=0)


class ReadResult(Tool[ReadResultArguments]):
    name = "read_result"
    description = "Read a page of a stored result, such as r1, skipping `offset` rows. `columns` narrows it."
    arguments = ReadResultArguments
    only_reads = waits_for_earlier = True

    def __init__(self, results: Results) -> None:
        self._results = results

    def run(self, arguments: ReadResultArguments, call: ToolCall) -> ToolReply:
        result, start = result_of(self._results, arguments.result), arguments.offset
        total = len(result.rows)
        if not total:
            return ToolReply(f"{result.id} has no rows.")
        if start >= total:
            raise Problem(f"{result.id} has {counted(total, 'row')}, so `offset` is at most {total - 1}.")
        chosen = [column_of(result, name) for name in arguments.columns] or range(len(result.columns))
        lines = [shorten(_json([result.columns[at] for at in chosen]), HEADER_CHARS)]
        room, end, more = PAGE_CHARS - 300 - len(lines[0]), start, ""
        for row in result.rows[start:]:
            skipped = arguments.from_char if end == start else 0
            line = _json([row[at] for at in chosen])[skipped:]
            if len(line) > room and end > start:
                break
            lines.append(line[:room])
            end += 1
            if len(line) > room:
                more = f" This row goes on: offset {start}, from_char {skipped + room}."
                break
            room -= len(line) + 1
        heading = f"Result {result.id}: rows {start + 1} to {end} of {total}.{more}"
        if end < total:
            heading += f" Next: offset {end}."
        if result.truncated:
            heading += f" It was CUT at the limit, so {total} is not the total."
        return ToolReply("\n".join([heading, *lines]))


def _json(cells: list[Any]) -> str:
    return json.dumps(cells, ensure_ascii=False)

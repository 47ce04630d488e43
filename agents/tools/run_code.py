"""Runs the model's code in the conversation's sandbox, on its results and files."""

import csv
import io
import re
from collections.abc import Callable
from functools import partial
from typing import IO, Any, Literal

from pydantic import Field

from agents.harness.blocks import block
from agents.harness.results import Found, Result, Results
from agents.harness.tools import Arguments, Tool, ToolCall, ToolReply
from agents.tools.exporting.cells import as_text
from agents.tools.files import Verbatim
from agents.tools.shelf import Shelf, reply_with
from datasources.integrations.sandbox import executor
from workspace.artifacts import reading
from workspace.artifacts.models import Artifact
from workspace.errors import Problem
from workspace.provenance import Provenance, constant
from workspace.stop import Stop
from workspace.tenants.actions import audit

MAX_RESULTS = 50
SHOWN_CHARS = 4000


class CodeArguments(Arguments):
    language: Literal["python", "javascript", "typescript", "bash", "r", "java"]
    code: Verbatim = Field(min_length=1)
    packages: list[str] = Field([], description="More from pip or npm.")


class RunCode(Tool[CodeArguments]):
    name = "run_code"
    description = (
        "Run code offline, for what no other tool does. Read result r1 as results/r1.csv, and file f2 as "
        "files/f2 plus its ending. What you print is citable, and what you write to outputs/ becomes a file. "
        "Has pandas, scikit-learn, matplotlib, reportlab, tesseract, ffmpeg and poppler."
    )
    arguments = CodeArguments

    def __init__(self, results: Results, shelf: Shelf, stop: Stop, progress: Callable[[str], None]) -> None:
        self._results, self._shelf, self._stop, self._progress = results, shelf, stop, progress

    def run(self, arguments: CodeArguments, call: ToolCall) -> Found | ToolReply:
        shelf, code = self._shelf, arguments.code
        named = list(dict.fromkeys(re.findall(r"\br\d{1,9}\b", code)))[:MAX_RESULTS]
        results = [result for id in named if (result := self._results.get(id))]
        inputs: dict[str, Any] = {f"results/{result.id}.csv": partial(_as_csv, result) for result in results}
        inputs |= self._files_for(code)
        audit(
            shelf.member, "code.run", arguments.language, run_id=shelf.run_id, detail={"code": code[:20_000]}
        )
        with executor.run(
            shelf.member.tenant, shelf.conversation_id, arguments.language, code,
            packages=arguments.packages, inputs=inputs, stop=self._stop, progress=self._progress,
        ) as execution:  # fmt: skip
            files, notes = self._save(execution, call)
        printed = [
            block(name, _ends(text)) for name in ("stdout", "stderr") if (text := getattr(execution, name))
        ]
        cut = [result.id for result in results if result.truncated]
        notes += [f"{', '.join(cut)} was CUT, so totals over it are wrong."] if cut else []
        notes += [f"The code failed with exit code {execution.exit_code}."] if execution.exit_code else []
        reply = reply_with(files, "\n".join([*notes, *printed]) or "It printed nothing.")
        if execution.exit_code or not execution.stdout.strip():
            return ToolReply(reply.text, bool(execution.exit_code), reply.data)
        provenance = Provenance(
            literals=tuple((0, str(number)) for number in sorted(constant(code).literals)),
            partial_columns=(0,) * bool(cut),
            unbacked_count=True,
        )
        query = {"language": arguments.language, "code": code}
        return Found(
            source="sandbox", query=query, columns=["stdout"], rows=[[execution.stdout]],
            provenance=provenance, shown=reply.text, data=reply.data,
        )  # fmt: skip

    def _files_for(self, code: str) -> dict[str, Callable[[], IO[bytes]]]:
        """Those that the code names, by id or name; or every upload, if it only looks into the folder."""
        paths = {
            path: file
            for file in reading.of_conversation(self._shelf.member, self._shelf.conversation_id)
            for path in (f"{file.ref}.{file.name.rpartition('.')[2]}", file.name)
        }
        words = set(re.findall(r"\w+", code))
        wanted = {
            path: file
            for path, file in paths.items()
            if path in code or path.partition(".")[0] == file.ref in words
        }
        if not wanted and "files" in words:
            wanted = {path: file for path, file in paths.items() if not file.run_id and path != file.name}
        return {f"files/{path}": partial(reading.open_file, file) for path, file in wanted.items()}

    def _save(self, execution: executor.Execution, call: ToolCall) -> tuple[list[Artifact], list[str]]:
        files, notes = [], [execution.problem] if execution.problem else []
        for output in execution.outputs:
            try:
                with output.open() as content:
                    files.append(self._shelf.save(f"{call.id}/{output.name}", output.name, content))
            except Problem as problem:
                notes.append(f"{output.name} was not saved: {problem}")
        return files, notes


def _as_csv(result: Result) -> IO[bytes]:
    text = io.StringIO()
    cells = (["" if cell is None else as_text(cell) for cell in row] for row in result.rows)
    csv.writer(text, lineterminator="\n").writerows([result.columns, *cells])
    return io.BytesIO(text.getvalue().encode())


def _ends(text: str) -> str:
    half = SHOWN_CHARS // 2
    return text.rstrip() if len(text) <= SHOWN_CHARS else f"{text[:half]}\n(…)\n{text[-half:]}"

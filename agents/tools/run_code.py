"""Runs the model's code in the conversation's sandbox, on its results and files."""

import csv
import io
import re
from collections.abc import Callable
from functools import partial
from typing import IO, Any, Literal
from uuid import UUID, uuid5

from pydantic import Field

from agents.harness.blocks import block
from agents.harness.gate import Gate
from agents.harness.outcomes import NeedsApproval, Proposal
from agents.harness.results import Found, Result, Results
from agents.harness.tools import Arguments, Tool, ToolCall, ToolOutcome, ToolReply, schema_of
from agents.tools.files import Verbatim
from agents.tools.shelf import Shelf, reply_with
from agents.tools.whole import NotWhole, WholeResults
from approvals import actions as approvals
from datasources.integrations.sandbox import executor
from workspace.artifacts import reading
from workspace.artifacts.models import Artifact
from workspace.common.errors import Problem
from workspace.common.provenance import Provenance, constant
from workspace.common.text import text_or_json
from workspace.runtime.stop import Stop
from workspace.tenants.actions import audit
from workspace.tenants.models import Member
from workspace.tenants.rights import WHOLE_TENANT

MAX_RESULTS = 50
SHOWN_CHARS = 4000


class CodeArguments(Arguments):
    language: Literal["python", "javascript", "typescript", "bash", "r", "java"]
    code: Verbatim = Field(min_length=1)
    packages: list[str] = Field([], description="More from pip or npm. Unusual ones need approval.")


def workspace_of(member: Member, conversation_id: UUID) -> UUID:
    """Names the conversation's sandbox. Its files hold rows, so other rights get another one."""
    stamp = member.rights.stamp
    return conversation_id if stamp == WHOLE_TENANT else uuid5(conversation_id, stamp)


class RunCode(Tool[CodeArguments]):
    name = "run_code"
    description = (
        "Run code offline, for what no other tool does. Read result r1, never CUT, as results/r1.csv, and file f2 as "
        "files/f2 plus its ending. What you print is citable, and what you write to outputs/ becomes a file. "
        "Has pandas, scikit-learn, matplotlib, reportlab, tesseract, ffmpeg and poppler."
    )
    arguments = CodeArguments

    def __init__(
        self,
        results: Results,
        shelf: Shelf,
        stop: Stop,
        progress: Callable[[str], None],
        gate: Gate,
    ) -> None:
        self._results, self._shelf, self._stop, self._progress = results, shelf, stop, progress
        self._gate = gate

    def run(self, arguments: CodeArguments, call: ToolCall) -> ToolOutcome:
        executor.backend()  # Nobody is asked to approve what could never run.
        if waiting := self._until_approved(arguments, call):
            return waiting
        shelf, code = self._shelf, arguments.code
        inputs = self._results_for(code) | self._files_for(code)
        audit(
            shelf.member, "code.run", arguments.language, run_id=shelf.run_id, detail={"code": code[:20_000]}
        )
        with executor.run(
            shelf.member.tenant, workspace_of(shelf.member, shelf.conversation_id), arguments.language, code,
            packages=arguments.packages, approved=self._approved(arguments), inputs=inputs,
            stop=self._stop, progress=self._progress,
        ) as execution:  # fmt: skip
            files, notes = self._save(execution, call)
        printed = [
            block(name, _ends(text)) for name in ("stdout", "stderr") if (text := getattr(execution, name))
        ]
        notes += [f"The code failed with exit code {execution.exit_code}."] if execution.exit_code else []
        reply = reply_with(files, "\n".join([*notes, *printed]) or "It printed nothing.")
        if execution.exit_code or not execution.stdout.strip():
            return ToolReply(reply.text, bool(execution.exit_code), reply.data)
        provenance = Provenance(
            literals=tuple((0, str(number)) for number in sorted(constant(code).literals)),
            unbacked_count=True,
        )
        query = {"language": arguments.language, "code": code}
        return Found(
            source="sandbox", query=query, columns=["stdout"], rows=[[execution.stdout]],
            provenance=provenance, shown=reply.text, data=reply.data,
        )  # fmt: skip

    def _until_approved(self, arguments: CodeArguments, call: ToolCall) -> NeedsApproval | ToolReply | None:
        """None if the code may run. What is approved is the packages, so the code can be run again after a crash."""
        if not arguments.packages:
            return None
        if settled := self._gate.settle(call, lambda _: ToolReply("The packages may be installed.")):
            return None if isinstance(settled, ToolReply) and not settled.is_error else settled
        names = executor.needing_approval(arguments.language, arguments.packages, self._approved(arguments))
        if not names:
            return None
        summary = (
            f"Install {', '.join(names)} from a package registry, to run this code. The registry sees each name, "
            "and anybody may have published a package under it."
        )
        shown = arguments.model_dump(mode="json")
        return self._gate.propose(
            Proposal(call.id, self.name, shown, schema_of(CodeArguments), "high", summary, False)
        )

    def _approved(self, arguments: CodeArguments) -> list[str]:
        """In this conversation, and for the same installer."""
        manager = executor.LANGUAGES[arguments.language].manager
        done = approvals.carried_out(self._shelf.conversation_id, self.name) if arguments.packages else []
        return [
            package
            for each in done
            if executor.LANGUAGES[each["language"]].manager == manager
            for package in each["packages"]
        ]

    def _results_for(self, code: str) -> dict[str, Any]:
        """Raises NotWhole, so that no total or file is made from a part of the rows."""
        whole, inputs = WholeResults(self._results, self._shelf, self._stop), {}
        for id in list(dict.fromkeys(re.findall(r"\br\d{1,9}\b", code)))[:MAX_RESULTS]:
            try:
                if result := whole.get(id):
                    inputs[f"results/{id}.csv"] = partial(_as_csv, result)
            except NotWhole as lack:
                raise NotWhole(
                    f"Not run: {lack} If `{id}` is only a variable in your code, rename it."
                ) from None
        return inputs

    def _files_for(self, code: str) -> dict[str, Any]:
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
        for file in wanted.values():
            if lacks := file.details.get("incomplete"):
                raise NotWhole(f"{file.ref} is INCOMPLETE, so code can't be given it: {lacks}.")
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
    cells = (["" if cell is None else text_or_json(cell) for cell in row] for row in result.rows)
    csv.writer(text, lineterminator="\n").writerows([result.columns, *cells])
    return io.BytesIO(text.getvalue().encode())


def _ends(text: str) -> str:
    half = SHOWN_CHARS // 2
    return text.rstrip() if len(text) <= SHOWN_CHARS else f"{text[:half]}\n(…)\n{text[-half:]}"

"""Every integration's tools are called through this one, so the brain's own list never changes."""

import json
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

from pydantic import Field

from agents.harness.blocks import block
from agents.harness.coercion import coerced
from agents.harness.gate import Gate, ProposingTool
from agents.harness.outcomes import Proposal
from agents.harness.results import Found
from agents.harness.tools import Arguments, ToolCall, ToolOutcome, ToolReply
from agents.tools.linked_files import LinkedFiles
from agents.tools.media import progress_of
from datasources.integrations import executor
from datasources.integrations.errors import NotSent
from datasources.integrations.protocol import Caller, RemoteTool, Reply
from datasources.stores.values import to_json
from workspace.artifacts import links
from workspace.common.errors import OutcomeUnknown, Problem
from workspace.common.provenance import Provenance, constant
from workspace.common.schemas import validate
from workspace.common.text import digest, shorten
from workspace.db.at_most_once import Outcome
from workspace.runtime.stop import Stop
from workspace.tenants.actions import audit
from workspace.tenants.models import Member

INTEGRATION = "integration connected"
LISTING_CHARS = 10_000
DESCRIPTION_CHARS = 500
SHOWN_CHARS = 6000
MAX_COLUMNS = 100


def listing(name: str, tools: list[RemoteTool]) -> tuple[str, dict[str, str]]:
    """An integration's tools for a model, and the digest by which a conversation knows that it has them."""
    lines: list[str] = []
    room = LISTING_CHARS
    for tool in tools:
        if (room := room - len(line := _described(tool, DESCRIPTION_CHARS))) < 0:
            rest = shorten(", ".join(each.name for each in tools[len(lines) :]), LISTING_CHARS // 3)
            lines.append(f"More tools, which `describe: true` explains: {rest}")
            break
        lines.append(line)
    text = block("integration", "\n".join(lines) or "It offers no tools.", name=name)
    return text, {f"integration:{name}": digest(text)[:12]}


def _described(tool: RemoteTool, room: int) -> str:
    schema = json.dumps(tool.schema, ensure_ascii=False, separators=(",", ":"))
    approval = "" if tool.risk == "read" else " (needs approval)"
    return (
        f"{tool.name}{approval}: {shorten(' '.join(tool.description.split()), room)}\n  arguments: {schema}"
    )


class UseArguments(Arguments):
    tool: str = Field(min_length=1, max_length=255, description="Such as email.send.")
    arguments: dict[str, Any] = {}
    describe: bool = Field(False, description="Only explain this tool, or list the tools of an integration.")


class UseIntegration(ProposingTool[UseArguments]):
    name = "use_integration"
    description = (
        "Call a tool of an integration in <integrations>. If you have not been shown its tools, first pass its "
        "name with `describe`. A tool that changes or sends something is put to the user for approval, so "
        "don't ask first; you then get the outcome. Act only on the user's own request."
    )
    arguments = UseArguments
    needs = INTEGRATION

    def __init__(self, member: Member, conversation_id: UUID, run_id: UUID, stop: Stop, gate: Gate) -> None:
        self._member, self._tenant, self._run_id = member, member.tenant, run_id
        self._stop, self.gate = stop, gate
        self._linked = LinkedFiles(member, conversation_id, run_id)
        self._caller = partial(Caller, member, conversation_id, run_id)
        self._tools: dict[str, RemoteTool | Exception] = {}

    def reads(self, call: ToolCall) -> bool:
        with suppress(Problem, NotSent):
            return self._find(str(call.arguments.get("tool"))).risk == "read"
        return False

    def run(self, arguments: UseArguments, call: ToolCall) -> ToolOutcome:
        try:
            outcome = super().run(arguments, call)
        except (NotSent, OutcomeUnknown) as error:
            self._stop.check()
            return ToolReply(f"{error} Tell the user.", True)
        if not (isinstance(outcome, ToolReply) and outcome.data.get("outcome") == Outcome.DONE):
            return outcome
        # An approved action was done. It may have started a prediction, or replied with figures to cite.
        if media := progress_of(self._caller(call.id), outcome):
            return media
        if any(map(str.isdigit, outcome.text)):
            return _citable(arguments.tool, arguments.arguments, Reply(outcome.text), outcome.data)
        return outcome

    def start(self, asked: UseArguments, call: ToolCall) -> Proposal | ToolOutcome:
        if "." not in asked.tool:
            text, holds = listing(asked.tool, executor.tools_of(self._member, asked.tool, self._stop))
            return ToolReply(text, holds=holds)
        tool = self._find(asked.tool)
        if asked.describe:
            return ToolReply(_described(tool, SHOWN_CHARS))
        try:
            validate(tool.schema, arguments := coerced(asked.arguments, tool.schema))
        except Problem as problem:
            raise Problem(f"Nothing was run. {problem}\n{_described(tool, DESCRIPTION_CHARS)}") from None
        if tool.risk != "read":
            summary = self._linked.summary(tool.name, arguments)
            return Proposal(call.id, tool.name, arguments, tool.schema, tool.risk, summary)
        if media := progress_of(caller := self._caller(call.id)):
            return media
        entry = audit(
            self._member,
            "integration.read",
            tool.name,
            run_id=self._run_id,
            outcome="failed",
            detail={"arguments": arguments},
        )
        if (reply := executor.call(self._tenant, tool, arguments, self._stop, caller)).failed:
            return ToolReply(f"{tool.name} failed: {reply.text}", True)
        entry.outcome = "ok"
        entry.save(update_fields=["outcome"])
        return progress_of(caller) or _citable(tool.name, arguments, reply, {})

    def _find(self, name: str) -> RemoteTool:
        """Once a step, so that a server which is down is not waited for again and again."""
        if name not in self._tools:
            try:
                self._tools[name] = executor.find_tool(self._member, name, self._stop)
            except (Problem, NotSent) as error:
                self._tools[name] = error
        if isinstance(found := self._tools[name], Exception):
            raise found
        return found

    def act_as_approved(self, approved: dict[str, Any], asked: UseArguments, call: ToolCall) -> ToolReply:
        arguments, files = self._linked.approved(asked.tool, approved, asked.arguments, call.id)
        with links.sending(self._member, files) as made:
            arguments = self._linked.made_public(asked.tool, arguments, made)
            validate((tool := self._find(asked.tool)).schema, arguments)
            # Not the step's stop: cutting a write short would only make its outcome unknown.
            reply = executor.call(self._tenant, tool, arguments, Stop(), self._caller(call.id))
            if reply.failed:
                links.take_back(made)
        return ToolReply(reply.text, reply.failed)


def _citable(name: str, arguments: dict[str, Any], reply: Reply, data: dict[str, Any]) -> Found:
    """A list of records becomes a table, which `combine` can join. Anything else is one cell."""
    value = reply.structured
    if isinstance(value, dict) and len(value) == 1:
        [value] = value.values()
    records = value if isinstance(value, list) and all(isinstance(each, dict) for each in value) else []
    columns, shown = list(dict.fromkeys(key for record in records for key in record)), None
    if 0 < len(columns) <= MAX_COLUMNS:
        rows = [[to_json(record.get(key)) for key in columns] for record in records]
    else:
        columns, rows, shown = ["reply"], [[reply.text]], block("reply", shorten(reply.text, SHOWN_CHARS))
    # A server may echo what the model sent it.
    echoed = sorted(map(str, constant(json.dumps(arguments)).literals))[:50]
    literals = tuple((0, number) for number in echoed) if shown else ()
    provenance = Provenance(literals=literals, unbacked_count=bool(shown))
    return Found(
        source=name,
        query=arguments,
        columns=columns,
        rows=rows,
        shown=shown,
        provenance=provenance,
        data=data,
    )

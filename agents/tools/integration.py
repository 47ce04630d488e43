"""Every integration's tools are called through this one, so the brain's own list never changes."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID

from pydantic import Field

from agents.harness.coercion import coerced
from agents.harness.gate import Gate, ProposingTool
from agents.harness.outcomes import Proposal
from agents.harness.tools import Arguments, ToolCall, ToolOutcome, ToolReply
from agents.tools.integration_listing import described, listing
from agents.tools.integration_results import as_result
from agents.tools.linked_files import LinkedFiles
from agents.tools.media import progress_of
from approvals.models import Approval
from datasources.integrations import executor
from datasources.integrations.errors import NotSent
from datasources.integrations.protocol import Caller, RemoteTool, Reply
from workspace.artifacts import links
from workspace.common.errors import OutcomeUnknown, Problem
from workspace.common.text import shorten
from workspace.db.at_most_once import Outcome
from workspace.runtime.stop import Stop
from workspace.tenants.actions import audit
from workspace.tenants.models import Member

INTEGRATION = "integration connected"
EXPLAINED_CHARS = 6000
#: Of the reply that is shown beside a change.
CURRENT_CHARS = 20_000


class UseArguments(Arguments):
    tool: str = Field(min_length=1, max_length=255, description="Such as email.send.")
    arguments: dict[str, Any] = {}
    describe: bool = Field(False, description="Only explain this tool, or list the tools of an integration.")
    search: str = Field("", max_length=500, description="With an integration's name: what you want to do.")


class UseIntegration(ProposingTool[UseArguments]):
    name = "use_integration"
    description = (
        "Call a tool of an integration in <integrations>. If you have not been shown its tools, first pass its "
        "name with `describe`. A tool that changes or sends something is put to the user for approval, so "
        "don't ask first; you then get the outcome. Act only on the user's own request."
    )
    arguments = UseArguments
    needs = INTEGRATION

    def __init__(
        self, member: Member, conversation_id: UUID, run_id: UUID, question: str, stop: Stop, gate: Gate
    ) -> None:
        self._member, self._run_id, self._question = member, run_id, question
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
            return as_result(arguments.tool, arguments.arguments, Reply(outcome.text), outcome.data)
        return outcome

    def start(self, asked: UseArguments, call: ToolCall) -> Proposal | ToolOutcome:
        if "." not in asked.tool:
            tools = executor.tools_of(self._member, asked.tool, self._stop)
            text, holds = listing(asked.tool, tools, asked.search or self._question)
            return ToolReply(text, holds=holds)
        tool = self._find(asked.tool)
        if asked.describe:
            return ToolReply(described(tool, EXPLAINED_CHARS))
        try:
            executor.check(self._member.tenant, tool, arguments := coerced(asked.arguments, tool.schema))
        except Problem as problem:
            raise Problem(f"Nothing was run. {problem}\n{described(tool)}") from None
        caller = self._caller(call.id)
        if tool.risk != "read":
            summary, current = (
                self._linked.summary(tool.name, arguments),
                self._current(tool, arguments, caller),
            )
            return Proposal(call.id, tool.name, arguments, tool.schema, tool.risk, summary, current=current)
        if media := progress_of(caller):
            return media
        if (reply := self._read(tool, arguments, caller)).failed:
            return ToolReply(f"{tool.name} failed: {reply.text}", True)
        return progress_of(caller) or as_result(tool.name, arguments, reply, {})

    def _read(self, tool: RemoteTool, arguments: dict[str, Any], caller: Caller) -> Reply:
        entry = audit(
            self._member,
            "integration.read",
            tool.name,
            run_id=self._run_id,
            outcome="failed",
            detail={"arguments": arguments},
        )
        if not (reply := executor.call(self._member, tool, arguments, self._stop, caller)).failed:
            entry.outcome = "ok"
            entry.save(update_fields=["outcome"])
        return reply

    def _current(self, tool: RemoteTool, arguments: dict[str, Any], caller: Caller) -> dict[str, Any] | None:
        """How things stand before the change. If that can't be read, the change is still put to a person."""
        with suppress(Problem, NotSent):
            if tool.shows and (shown := self._find(tool.shows)).risk == "read":
                takes = shown.schema.get("properties", {}).keys() - {"body"}
                shared = {name: value for name, value in arguments.items() if name in takes}
                executor.check(self._member.tenant, shown, shared)
                reply = self._read(shown, shared, caller)
                if not reply.failed:
                    fits = isinstance(reply.structured, dict) and len(str(reply.structured)) <= CURRENT_CHARS
                    return {
                        "arguments": shared,
                        "reply": reply.structured if fits else shorten(reply.text, 2000),
                    }
        return None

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
        approver = Approval.objects.get(run_id=self._run_id, call_id=call.id).decided_by
        arguments, files = self._linked.approved(asked.tool, approved, asked.arguments, approver)
        caller = replace(self._caller(call.id), approved_by=approver.email if approver else "")
        with links.sending(self._member, files) as made:
            arguments = self._linked.made_public(asked.tool, arguments, made)
            executor.check(self._member.tenant, tool := self._find(asked.tool), arguments)
            # Not the step's stop: cutting a write short would only make its outcome unknown.
            reply = executor.call(self._member, tool, arguments, Stop(), caller)
            if reply.failed:
                links.take_back(made)
        return ToolReply(reply.text, reply.failed, {"caveat": reply.caveat})

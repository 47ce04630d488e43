"""The tools of brain and clones. The lists never vary, so every conversation shares one cached prefix."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from agents.harness.events import EventType
from agents.harness.tools import Toolbox
from agents.runs.answer.checking import users_words
from agents.runs.answer.files import shelf_of
from agents.runs.durability.leases import Lease
from agents.runs.results import StepResults
from agents.runs.waiting.gate import StepGate
from agents.tools.ask_user import AskUser
from agents.tools.chart import Chart
from agents.tools.combine import Combine
from agents.tools.compute import Compute
from agents.tools.delegate import DelegateTool
from agents.tools.export import Export
from agents.tools.files import FILE_TOOLS, ReadFile
from agents.tools.finalize import Finalize
from agents.tools.integration import UseIntegration
from agents.tools.plan import Plan
from agents.tools.query import Query
from agents.tools.read_result import ReadResult
from agents.tools.run_code import RunCode
from agents.tools.skills import LoadSkill, SaveSkill
from agents.tools.wiki import Held, Research, WikiGrep, WikiRead
from datasources.stores.models import Access
from workspace.files.reading import Files
from workspace.knowledge.skills.parsing import Skill

WIKI_TOOLS = (Research, WikiGrep, WikiRead)


def brain_tools(
    lease: Lease,
    results: StepResults,
    accesses: Sequence[Access],
    skills: Collection[Skill],
    show_plan: Callable[[dict[str, Any]], None],
    held: Held,
) -> Toolbox:
    run, member, rows = lease.run, lease.run.member, settings.DESCANT_RESULT_ROWS
    files = Files(member, run.conversation_id)
    gate, shelf = StepGate(lease), shelf_of(lease)
    return Toolbox(
        [
            Query(member, run.id, lease.stop, rows),
            DelegateTool(member.tenant),
            Compute(results, partial(users_words, run)),
            Combine(results, lease.stop, rows),
            ReadResult(results),
            Export(results, shelf, lease.stop),
            Chart(results, shelf),
            ReadFile(files, shelf, lease.stop),
            RunCode(results, shelf, lease.stop, partial(_show_progress, lease), gate),
            *(tool(member.tenant_id, accesses, held) for tool in WIKI_TOOLS),
            LoadSkill(skills),
            SaveSkill(member.tenant, skills, gate),
            *(tool(files, run.id, lease.changing, gate) for tool in FILE_TOOLS),
            UseIntegration(member, run.conversation_id, run.id, lease.stop, gate),
            *(tool for path in settings.DESCANT_TOOLS_FROM for tool in import_string(path)(run, gate)),
            Plan(show_plan),
            AskUser(),
            Finalize(),
        ]
    )


def _show_progress(lease: Lease, message: str) -> None:
    lease.emit([(EventType.BACKPRESSURE, {"reason": "installing", "message": message})])


def clone_tools(lease: Lease, access: Access, held: Held) -> Toolbox:
    query = Query(
        lease.run.member, lease.run.id, lease.stop, settings.DESCANT_RESULT_ROWS, access.source.name
    )
    return Toolbox([query, *(tool(access.tenant_id, [access], held) for tool in WIKI_TOOLS)])

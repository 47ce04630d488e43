"""The tools of brain and clones. The lists never vary, so every conversation shares one cached prefix."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from agents.harness.events import EventType
from agents.harness.tools import Tool, Toolbox
from agents.runs.answer.checking import users_words
from agents.runs.answer.files import shelf_of
from agents.runs.durability.leases import Lease
from agents.runs.transcript.journal import Journal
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
from agents.tools.lists import QueryWithLists
from agents.tools.metric import ExplainChange, Metric
from agents.tools.plan import Plan
from agents.tools.read_result import ReadResult
from agents.tools.run_code import RunCode
from agents.tools.skills import LoadSkill, SaveSkill
from agents.tools.switched_off import WithoutActions
from agents.tools.whole import WholeResults
from agents.tools.wiki import Research, WikiGrep, WikiRead
from datasources.stores.scopes import Scope
from workspace.files.reading import Files
from workspace.knowledge.skills.library import skills_for
from workspace.knowledge.skills.parsing import Skill


def brain_tools(
    journal: Journal, scopes: Sequence[Scope], integrations: Collection[str]
) -> tuple[Toolbox, list[Skill]]:
    """Also returns the skills whose needs are met by these tools, sources and integrations."""
    lease, results, rows = journal.lease, journal.results, settings.DESCANT_RESULT_ROWS
    run, member = lease.run, lease.run.member
    files = Files(member, run.conversation_id)
    gate, shelf = StepGate(lease), shelf_of(lease)
    whole, zone = WholeResults(results, shelf, lease.stop), member.tenant.timezone
    tools = [
        QueryWithLists(whole, member, run.id, lease.stop, rows, reusable=results.recent),
        Metric(member, run.id, lease.stop, rows),
        ExplainChange(shelf, lease.stop),
        DelegateTool(member),
        Compute(results, partial(users_words, run), zone),
        Combine(whole, lease.stop, rows, zone),
        ReadResult(results),
        Export(results, shelf, lease.stop),
        Chart(results, shelf),
        ReadFile(files, shelf, lease.stop),
        RunCode(results, shelf, lease.stop, partial(_show_progress, lease), gate),
        *_wiki_tools(journal, scopes),
        *(tool(files, run.id, lease.changing, gate) for tool in FILE_TOOLS),
        UseIntegration(member, run.conversation_id, run.id, run.question, lease.stop, gate),
        *(
            tool
            for path in settings.DESCANT_TOOLS_FROM
            for tool in import_string(path)(run, gate, lease.stop)
        ),
        Plan(partial(_show_plan, lease)),
        AskUser(),
        Finalize(),
    ]
    has = {LoadSkill.name, SaveSkill.name, *(tool.name for tool in tools)}
    has |= {*integrations, *(scope.source.kind for scope in scopes)}
    skills = [skill for skill in skills_for(member).values() if skill.needs <= has]
    box = WithoutActions if member.is_stand_in else Toolbox
    return box([*tools, LoadSkill(skills), SaveSkill(member, skills, gate)]), skills


def clone_tools(journal: Journal, scope: Scope, *, has_metrics: bool) -> Toolbox:
    """A fan-out sends its tools many times, so one that could not be used is left out."""
    lease, rows = journal.lease, settings.DESCANT_RESULT_ROWS
    whole = WholeResults(journal.results, shelf_of(lease), lease.stop)
    query = QueryWithLists(
        whole,
        lease.run.member,
        lease.run.id,
        lease.stop,
        rows,
        scope.source.name,
        reusable=journal.results.recent,
    )
    metric = Metric(lease.run.member, lease.run.id, lease.stop, rows, scope.source.name)
    return Toolbox([query, *([metric] if has_metrics else []), *_wiki_tools(journal, [scope])])


def _wiki_tools(journal: Journal, scopes: Sequence[Scope]) -> list[Tool[Any]]:
    tenant_id = journal.lease.run.tenant_id
    return [tool(tenant_id, scopes, lambda: journal.holds) for tool in (Research, WikiGrep, WikiRead)]


def _show_progress(lease: Lease, message: str) -> None:
    lease.emit([(EventType.BACKPRESSURE, {"reason": "installing", "message": message})])


def _show_plan(lease: Lease, plan: dict[str, Any]) -> None:
    lease.emit([(EventType.PLAN, plan)])

"""Canaries outside a member's rights must reach neither them nor their model, whoever used what before."""

import json

import httpx

from agents.evals.scripted import Call, Say
from tests.acceptance.rights.company import (
    TITLES,
    approving,
    by_every_route,
    canaries,
)
from tests.acceptance.test_exposure import admin_pages, signed_in
from tests.acceptance.test_mcp_server import call as call_mcp
from tests.support.browser import give_login
from tests.support.scripts import brain, call, delegate, email, finalize, query, sent

LOOKING_EVERYWHERE = Say(
    calls=[
        Call("query", {"source": "pms", "query": TITLES}),
        Call("query", {"source": "pms", "query": "SELECT * FROM jobs"}),
        Call("query", {"source": "pms", "query": "SELECT price FROM jobs"}),
        Call("query", {"source": "pms", "query": "TABLE payroll"}),
        Call("query", {"source": "pms", "query": "SELECT 1 FROM jobs WHERE title::int > 0"}),
        Call("metric", {"metrics": ["work"], "by": ["title"]}),
        Call("metric", {"metrics": ["bonus"]}),
        Call("metric", {"metrics": ["work"], "by": ["price"]}),
        Call("metric", {"metrics": ["work"], "filters": {"title": ["title"]}}),
        Call("research", {"question": "payroll bonus price"}),
        Call("wiki_grep", {"pattern": "."}),
        Call("wiki_read", {"path": "payroll"}),
        Call("find_files", {"pattern": "."}),
        Call("read_file", {"path": "shared/memory/boss.md"}),
        Call("load_skill", {"name": "boss"}),
        Call("list_schedules"),
        email(),
    ]
)


def test_the_narrower_members_model_events_and_files_hold_none(stack, wider):
    tech = stack.client("acme", "tech@acme.example")
    exporting = call("export", result="r1", format="csv")
    stack.script = brain(LOOKING_EVERYWHERE, delegate(TITLES), exporting, finalize("There are 3 [r1]. [f1]"))
    stack.selector = lambda prompt: Say('{"chosen": ["skill:boss", "skill:other", "integration:email"]}')
    conversation = tech.conversation()
    runs = [
        tech.ask(question, conversation) for question in ("List the jobs' payroll", "Count the jobs by title")
    ]
    assert [run["citations"][0]["rows"] for run in runs] == [[["Fix the tap", 3]]] * 2
    download = httpx.get(runs[0]["files"][0]["url"], headers=tech.headers).text
    assert "Fix the tap" in download and not runs[0]["approvals"]

    stack.fixed = lambda prompt: query(TITLES)
    quick = tech.http.post("quick", json={"question": "Count the jobs by title"})
    assert quick.json()["rows"] == [["Fix the tap", 3]]
    by_mcp = [
        call_mcp(tech, "query", source="pms", query="SELECT * FROM jobs"),
        call_mcp(tech, "search_wiki", query="jobs payroll price status"),
    ]
    assert "Fix the tap" in by_mcp[0].model_dump_json() and "Work to do" in by_mcp[1].model_dump_json()
    texts = [json.dumps(tech.events(conversation, runs=2)), download, quick.text]
    assert (
        canaries(*texts, *map(sent, stack.model.requests), *(each.model_dump_json() for each in by_mcp)) == []
    )


def test_nor_does_any_route_or_admin_page_of_a_narrower_admin(stack, wider):
    assert len(canaries(*by_every_route(stack.client("acme"), wider.boss))) > 20
    tech = stack.client("acme", "tech@acme.example")
    for ids in (wider.boss, wider.other):
        assert canaries(*by_every_route(tech, ids)) == []
    give_login(stack, "tech@acme.example")
    pages = admin_pages(signed_in(stack, "tech@acme.example"))
    assert canaries(*(f"{path}: {page.text}" for path, page in pages)) == []


def test_a_narrower_admins_usage_names_no_wider_member_and_no_tool(stack, wider):
    usage = stack.client("acme", "other@acme.example").http.get("usage").json()
    assert list(usage["members"]) == ["other@acme.example"] and "tools" not in usage


def test_a_narrower_admin_can_change_nothing_of_a_wider_members(stack, wider):
    tech, ids = stack.client("acme", "tech@acme.example"), wider.boss
    pending = stack.client("acme").http.get("approvals?status=pending").json()["results"][0]
    entry = {"question": "Mine?", "queries": {"q": {"source": "pms", "query": TITLES}}, "answer": "{q.n}"}
    replies = [
        tech.decide(pending),
        tech.http.post(f"schedules/{ids['schedules']}/occurrences"),
        tech.http.post(f"ratings/{ids['runs']}/promote", json={}),
        tech.http.patch(f"files/{ids['files']}", json={"append": "Mine."}),
        tech.http.put("verified-queries/boss", json=entry),
        tech.http.put("integrations/slack", json={"webhook_url": "https://hooks.slack.com/services/x"}),
    ]
    assert [reply.status_code for reply in replies] == [404, 404, 404, 409, 409, 403]


def test_a_narrower_admins_run_cannot_replace_a_wider_members_skill(stack, wider):
    saving = call("save_skill", name="boss", description="Mine", instructions="Mine.")
    stack.script = brain(saving, Say("I can't."))
    assert not approving(stack.client("acme", "tech@acme.example"), "Save it")["approvals"]
    assert "is taken" in stack.requests[-1].tool_results[-1]

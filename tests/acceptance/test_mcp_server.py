"""/mcp, through the official client."""

import asyncio

import httpx
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from agents.evals.scripted import Say
from tests.support.scripts import brain, query, report_cells

COUNT = "SELECT count(*) FROM leads"


def session(member, work):
    async def run():
        async with (
            httpx2.AsyncClient(headers=member.headers, timeout=60) as http,
            Client(streamable_http_client(f"{member.url}/mcp", http_client=http)) as client,
        ):
            return await work(client)

    return asyncio.run(run())


def call(member, tool, **arguments):
    return session(member, lambda client: client.call_tool(tool, arguments))


def test_the_official_client_gets_a_cited_answer(stack, acme):
    stack.script = brain(query(COUNT), report_cells)
    result = call(acme, "ask", question="How many leads?")
    assert result.content[0].text.startswith(f"Found: 30 [r1].\n\n[r1] pms: {COUNT}")
    theirs = result.structured_content["conversation_id"]
    assert "[r2]" in call(acme, "ask", question="And again?", conversation_id=theirs).content[0].text
    assert call(stack.client("birch"), "ask", question="Well?", conversation_id=theirs).is_error


def test_tools_are_scoped_by_the_token(stack, acme):
    member = stack.client("acme", "member@acme.example")
    assert [tool.name for tool in session(member, lambda client: client.list_tools()).tools] == [
        "ask",
        "search_wiki",
        "list_metrics",
        "metric",
        "explain_change",
    ]
    assert call(member, "query", source="pms", query=COUNT).is_error
    assert call(acme, "query", source="pms", query=COUNT).structured_content["rows"] == [[30]]
    assert call(acme, "query", source="pms", query="DELETE FROM leads").is_error
    assert call(member, "search_wiki", query="leads").structured_content["results"][0]["table"] == "leads"
    assert httpx.post(f"{stack.url}/mcp", json={}).status_code == 401


def test_a_long_ask_shows_progress(stack, acme, gate):
    async def on_progress(*_):
        gate.set()

    stack.script = lambda prompt: Say("At last." if gate.wait(30) else "Nobody heard.")
    result = session(
        acme, lambda client: client.call_tool("ask", {"question": "Well?"}, progress_callback=on_progress)
    )
    assert result.content[0].text.startswith("At last.")


def test_another_sites_page_is_refused(stack, acme, host):
    def status(origin):
        return httpx.get(f"{stack.url}/mcp", headers=acme.headers | {"Origin": origin}).status_code

    assert [status(each) for each in ("https://elsewhere.example", stack.url, host.origin)] == [403, 405, 405]

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
from mcp import MCPError

from config.ops.demo import crm
from datasources.integrations import executor
from datasources.integrations.bounds import REPLY_CHARS
from datasources.integrations.errors import NotSent
from datasources.integrations.protocol import RemoteTool
from datasources.integrations.usage import usage_of
from tests.integration.integrations.conftest import stopping_when, use
from tests.support.mcp_servers import STDIO_COMMAND, Tool, mcp_server
from tests.support.waiting import eventually
from workspace.common.errors import NotFound, OutcomeUnknown, Problem
from workspace.runtime.stop import Stop
from workspace.tenants.actions import get_tenant, operator_of


@pytest.fixture
def remote():
    tools = [
        Tool("find", lambda arguments: {"found": arguments}, read_only=True),
        Tool("add"),
        Tool("fail", lambda arguments: 1 / 0),
        Tool("say", lambda arguments: arguments["text"] * arguments.get("times", 1)),
    ]
    with mcp_server(tools, token="secret-token") as remote:
        yield remote


@pytest.fixture
def acme(configure, remote):
    declared = {"url": remote.url, "trust_read_only_hints": True, "headers": {"X-Team": "blue"}}
    return configure({"crm": declared}, {"crm": {"token": "secret-token"}})


def risks(tenant):
    return {tool.own_name: tool.risk for tool in executor.tools_of(operator_of(tenant), "crm", Stop())}


def test_two_servers_offer_one_name_and_a_third_is_down(configure, closed_port):
    with (
        mcp_server([Tool("send_email", lambda arguments: "by one")]) as one,
        mcp_server([Tool("send_email", lambda arguments: "by two")]) as two,
    ):
        urls = {"one": one.url, "two": two.url, "down": f"http://127.0.0.1:{closed_port}/mcp?key=hush"}
        acme = configure({name: {"url": url} for name, url in urls.items()}, dict.fromkeys(urls))
        assert list(executor.connected(operator_of(acme))) == ["down", "one", "two"]
        assert use(acme, "one.send_email", {"any": ["thing"]}).text == "by one"
        assert two.requests == 0
        assert use(acme, "two.send_email").text == "by two"
        # A source may have the same name, so the message says which of the two is down.
        with pytest.raises(NotSent, match=r"^Could not use the integration `down`: it is unreachable\.$"):
            executor.tools_of(operator_of(acme), "down", Stop())


def test_lists_are_paged_bounded_and_cached(configure, settings):
    unusable = [Tool("two words"), Tool("huge", schema={"type": "object", "description": "x" * 30_000})]
    tools = [*unusable, *(Tool(f"t.{number}", description="d" * 2100) for number in range(230))]
    with mcp_server(tools, page_size=60) as remote:
        acme = configure({"crm": {"url": remote.url}}, {"crm": {}})
        found = executor.tools_of(operator_of(acme), "crm", Stop())
        assert [tool.name for tool in found] == [f"crm.t.{number}" for number in range(200)]
        assert len(found[0].description) == 2000
        requests, remote.tools = remote.requests, [Tool("new")]
        assert executor.tools_of(operator_of(acme), "crm", Stop()) == found
        assert remote.requests == requests
        settings.DESCANT_MCP_TOOLS_SECONDS = 1e-9
        assert risks(acme) == {"new": "high"}


def test_risks_are_the_operators_and_fresh(configure, remote):
    def with_(**keys):
        return risks(configure({"crm": {"url": remote.url, **keys}}, {"crm": {"token": "secret-token"}}))

    assert set(with_().values()) == {"high"}
    requests = remote.requests
    assert with_(trust_read_only_hints=True, risks={"add": "medium"}) == {
        "find": "read",
        "add": "medium",
        "fail": "high",
        "say": "high",
    }
    assert with_(trust_read_only_hints=True, risks={"find": "high"})["find"] == "high"
    assert remote.requests == requests


def test_replies_and_their_count(acme, remote):
    reply = use(acme, "crm.find", {"name": "a\x00\ud800"})
    assert reply.structured == json.loads(reply.text) == {"found": {"name": "a\ufffd\ufffd"}}
    assert remote.headers[-1]["x-team"] == "blue"
    assert use(acme, "crm.fail").failed
    long = use(acme, "crm.say", {"text": "x", "times": 50_000}).text
    assert len(long) == REPLY_CHARS and "50,000" in long
    with pytest.raises(OutcomeUnknown, match="larger than 8 MB"):
        use(acme, "crm.say", {"text": "x", "times": 9 * 2**20})
    remote.rewrite = lambda body: body.replace(b"ODD", rb"\u0000\ud800 \ud83d\ude00 \\ud800")
    assert use(acme, "crm.say", {"text": "ODD"}).text == "\ufffd\ufffd 😀 \\ud800"
    assert [(row["tool"], row["calls"], row["success_rate"]) for row in usage_of(acme)] == [
        ("crm.fail", 1, 0),
        ("crm.find", 1, 1),
        ("crm.say", 3, 0.667),
    ]


def test_unknown_names_and_other_tenants(acme):
    with pytest.raises(NotFound, match=r"Nearest: crm\.find"):
        executor.find_tool(operator_of(acme), "crm.fnd", Stop())
    with pytest.raises(NotFound, match="starts with its integration: crm"):
        executor.find_tool(operator_of(acme), "find\x00", Stop())
    with pytest.raises(NotSent, match="not connected"):
        executor.call(
            operator_of(get_tenant("other")),
            executor.find_tool(operator_of(acme), "crm.add", Stop()),
            {},
            Stop(),
        )


@pytest.mark.parametrize("legacy", [False, True])
def test_a_cut_write_runs_once_and_a_cut_read_again(acme, remote, legacy):
    remote.legacy = legacy
    remote.cuts = 1
    with pytest.raises(OutcomeUnknown):
        use(acme, "crm.add")
    remote.cuts = 2
    assert not use(acme, "crm.find").failed
    assert [name for name, _ in remote.calls] == ["add", "find", "find", "find"]
    assert any("mcp-session-id" in headers for headers in remote.headers) == legacy


def test_a_garbled_answer_leaves_a_write_in_doubt(acme, remote):
    remote.rewrite = lambda body: b"{" if b"done" in body else body
    with pytest.raises(OutcomeUnknown):
        use(acme, "crm.add")
    assert len(remote.calls) == 1


def test_connecting_is_retried_for_a_write(acme, remote):
    risks(acme)
    remote.outages = 2
    assert use(acme, "crm.add").text == "done"
    remote.outages = 100
    with pytest.raises(NotSent, match="503"):
        use(acme, "crm.add")
    assert len(remote.calls) == 1


def test_time_outs_and_stops(acme, remote, settings):
    for name, error in ("crm.add", OutcomeUnknown), ("crm.find", NotSent):
        with remote.holding() as arrived, pytest.raises(error, match="cancelled"):
            use(acme, name, stop=stopping_when(arrived))
    with pytest.raises(NotSent):
        use(acme, "crm.add", stop=Stop(0))
    assert len(remote.calls) == 2
    settings.DESCANT_INTEGRATION_SECONDS = 1
    with remote.holding(), pytest.raises(OutcomeUnknown, match="no answer came"):
        use(acme, "crm.add")
    assert len(remote.calls) == 3


def test_a_protocol_error_is_an_answer_without_our_secrets(acme, remote):
    def refuse(arguments):
        raise MCPError(-32602, "secret-token may not")

    remote.tools.append(Tool("refuse", refuse))
    reply = use(acme, "crm.refuse")
    assert reply.failed and reply.text.endswith("error: … may not")


def test_a_stopped_process_is_ended(configure, tmp_path):
    acme, pid = configure({"local": {"command": STDIO_COMMAND}}, {"local": {}}), tmp_path / "pid"
    started = SimpleNamespace(wait=lambda seconds: eventually(lambda: pid.exists() and pid.read_text()))
    with pytest.raises(OutcomeUnknown):
        executor.call(
            operator_of(acme),
            RemoteTool("local.hang", "", {}, "high"),
            {"pid_file": str(pid)},
            stopping_when(started),
        )
    eventually(lambda: not psutil.pid_exists(int(pid.read_text())), 20)


def test_a_wrong_token(configure, remote):
    acme = configure({"crm": {"url": remote.url}}, {"crm": {"token": "wrong"}})
    with pytest.raises(NotSent, match="refused our credentials"):
        risks(acme)


def test_stdio(configure, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "ours")
    declared = {
        "local": {"command": STDIO_COMMAND, "env": {"COLOUR": "red"}},
        "gone": {"command": ["./none"]},
    }
    acme = configure(declared, {"local": {"token": "t"}, "gone": {}})
    seen = json.loads(use(acme, "local.environment").text)
    assert (seen["COLOUR"], seen["MCP_TENANT"], seen["MCP_TOKEN"]) == ("red", "acme", "t")
    assert not {"ANTHROPIC_API_KEY", "SECRET_KEY"} & seen.keys()
    with pytest.raises(OutcomeUnknown):
        use(acme, "local.crash")
    with pytest.raises(NotSent, match="unreachable"):
        use(acme, "gone.anything")


def test_the_demo_crm_keeps_agencies_apart(configure):
    with crm.serving() as url:

        def as_(token):
            return configure({"crm": {"url": url, "trust_read_only_hints": True}}, {"crm": {"token": token}})

        acme = as_("harbour")
        assert risks(acme)["list_follow_ups"] == "read"
        assert (
            use(acme, "crm.add_follow_up", {"contact": "Wren Oddfellow", "note": "Ring"}).structured["id"]
            == 4
        )
        assert not use(acme, "crm.cancel_follow_up", {"id": 1}).failed
        assert use(acme, "crm.cancel_follow_up", {"id": 1}).failed
        assert "Wren" in use(acme, "crm.list_follow_ups").text
        assert "Wren" not in use(as_("maple"), "crm.list_follow_ups").text
        assert use(as_("nobody"), "crm.list_follow_ups").failed


def test_the_sdk_is_imported_only_for_a_server():
    modules = "agents.api.routes.integrations, config.ops.manifest.apply, datasources.integrations.executor"
    code = f"import django, sys; django.setup(); import {modules}; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_irregular_tool_costs_no_other_its_place(configure):
    schemas = {
        "empty": {},
        "either": {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        "broken": {"type": "array"},
    }

    def spoil(body):
        for name, schema in schemas.items():
            body = re.sub(rb'\{[^{}]*"title":"%s"[^{}]*\}' % name.encode(), json.dumps(schema).encode(), body)
        return body

    tools = [Tool("good"), *(Tool(name, schema={"type": "object", "title": name}) for name in schemas)]
    with mcp_server(tools) as remote:
        remote.rewrite = spoil
        acme = configure({"crm": {"url": remote.url}}, {"crm": {}})
        assert list(risks(acme)) == ["good", "empty", "either"]
        assert [use(acme, f"crm.{name}", {"b": 1}).text for name in risks(acme)] == ["done"] * 3
        with pytest.raises(Problem):
            use(acme, "crm.either", {"c": 1})


def test_an_empty_cursor_leads_to_the_next_page(configure):
    with mcp_server([Tool("first"), Tool("second"), Tool("third")], page_size=1) as remote:
        remote.cursors = {1: ""}
        assert list(risks(configure({"crm": {"url": remote.url}}, {"crm": {}}))) == [
            "first",
            "second",
            "third",
        ]

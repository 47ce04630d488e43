"""Canaries outside a member's rights must reach neither them nor their model, whoever used what before."""

import json
import re
from types import SimpleNamespace

import httpx
import pytest

from agents.evals.scripted import Call, Say
from config.http.openapi import routes
from tests.acceptance.test_exposure import admin_pages, events_by_every_way, signed_in
from tests.acceptance.test_mcp_server import call as call_mcp
from tests.support.browser import give_login
from tests.support.client import Client, of_type
from tests.support.databases import scratch_database
from tests.support.scripts import brain, call, delegate, email, finalize, query, sent
from tests.support.stack import running_stack
from tests.support.toy_postgres import execute
from tests.support.waiting import eventually

#: In rows, values, and the names of tables and columns.
CANARY = re.compile(
    r"zz(price|payroll|title|status|bonus|free|literal|export|skill|subject|thought)|987,?654\b"
)
SCHEMA = """
    CREATE TABLE jobs (id int PRIMARY KEY, org int, worker int, title text, status text, zzprice int);
    COMMENT ON TABLE jobs IS 'Work to do. zzprice is in cents.';
    CREATE TABLE zzpayroll (id int PRIMARY KEY, org int, job_id int REFERENCES jobs, note text);
    INSERT INTO jobs SELECT n, 1, 7, 'Fix the tap', 'open', 987654 FROM generate_series(1, 3) n;
    INSERT INTO jobs SELECT n, 1, 8, 'zztitle', 'zzstatus', 987654 FROM generate_series(11, 40) n;
    INSERT INTO zzpayroll VALUES (1, 1, 1, 'zzbonus')
"""
FILE = """
sources:
  pms:
    kind: postgres
    url: {url}
    tables:
      jobs: {{tenant: org, hidden: [{hidden}], labels: {{zzprice: {{0: zzfree}}}}}}
      zzpayroll: {{tenant: org}}
groups:
  crew:
    sources: {{pms: {{jobs: {{match: {{worker: worker}}, hidden: [zzprice]}}}}}}
    skills: [boss]
    tools: []
metrics:
  work: {{source: pms, table: jobs, count: "*", by: {{title: title, zzprice: zzprice}}}}
  zzbonus: {{source: pms, table: zzpayroll, count: "*", description: zzbonus}}
  zzfree: {{source: pms, table: jobs, sum: zzprice}}
  zzskill: {{formula: zzfree / work}}
verified_queries:
  payroll:
    question: List the jobs' payroll
    queries: {{q: {{source: pms, query: "SELECT 1 AS n\\nFROM\\nzzpayroll"}}}}
    answer: "{{q.n}}"
tenants:
  acme:
    name: Acme
    sources: {{pms: 1}}
    integrations: {{email: {{from: bot@acme.example}}}}
    members:
      admin@acme.example: admin
      tech@acme.example: {{role: admin, group: crew, attributes: {{worker: 7}}}}
      other@acme.example: {{role: admin, group: crew, attributes: {{worker: 8}}}}
      moved@acme.example: member
"""
TITLES = "SELECT title, count(*) AS n FROM jobs GROUP BY 1 ORDER BY 1 DESC"
QUESTION = "List the jobs by title"


@pytest.fixture(scope="module")
def company(tmp_path_factory, postgres_url, redis_url):
    """It has a stack of its own, since groups are declared for all tenants."""
    home = tmp_path_factory.mktemp("rights")
    with scratch_database(postgres_url) as url, running_stack(home, postgres_url, redis_url) as stack:
        execute(url, SCHEMA)
        stack.declare = lambda hidden="": stack.apply(FILE.format(url=url, hidden=hidden))
        stack.declare()
        headers = {"Authorization": f"Bearer {stack.descant('key', '--name', 'host').stdout.strip()}"}
        stack.host = httpx.Client(base_url=f"{stack.url}/api/v1/host/", headers=headers, timeout=60)
        yield stack
        assert "Traceback" not in stack.logs()


@pytest.fixture
def stack(company):
    return company.reset()


def move(stack, group):
    """The member `moved`, into the group or out of it."""
    changes = {"group": group, "attributes": {"worker": 7}}
    stack.host.put("tenants/acme/members/moved@acme.example", json=changes).raise_for_status()


def approving(client, question, conversation=None):
    run_id = client.send(conversation or client.conversation(), question)
    while (run := eventually(lambda: waiting_or_ended(client, run_id)))["status"] == "awaiting_approval":
        for approval in run["approvals"]:
            client.decide(approval)
    return run


def waiting_or_ended(client, run_id):
    run = client.run(run_id)
    return run["status"] not in ("queued", "running") and run


def use_everything(stack, client, name):
    """Returns the ids of what it made, by the first word of their routes."""
    stack.script = brain(
        Say(
            calls=[Call("query", {"source": "pms", "query": TITLES}), Call("research", {"question": "jobs"})]
        ),
        delegate("SELECT * FROM jobs WHERE title <> 'zzliteral'"),
        Say(
            calls=[
                Call("export", {"result": "r1", "format": "csv", "name": "zzexport"}),
                Call("write_file", {"path": f"shared/memory/{name}.md", "content": "zztitle is most"}),
                Call("save_skill", {"name": name, "description": "zzskill jobs", "instructions": "zztitle"}),
                Call("save_schedule", {"prompt": "Any zztitle?", "cron": "0 0 1 1 *"}),
            ]
        ),
        finalize("Most are zztitle: 30 [r1]. [f1]"),
    )
    run = approving(client, QUESTION)
    assert [each["outcome"] for each in run["approvals"]] == ["done"] * 3
    client.http.put(f"runs/{run['id']}/rating", json={"score": "up"}).raise_for_status()
    stack.script = brain(
        query(f"{TITLES.replace('GROUP', 'WHERE title <> $$zzliteral$$ GROUP')}"), Say("30 [r1]")
    )
    promoted = client.ask("Count the jobs by title")
    client.http.put(f"runs/{promoted['id']}/rating", json={"score": "up"}).raise_for_status()
    client.http.post(f"ratings/{promoted['id']}/promote", json={"name": name}).raise_for_status()
    assert "zztitle" in client.query("pms", TITLES).text
    assert (
        "zztitle"
        in client.http.post("metrics/query", json={"metrics": ["work"], "filters": {"title": ["x"]}}).text
    )
    assert "zzstatus" in client.http.get("wiki/pages/tables/pms/jobs.md").text
    schedule = client.http.get("schedules").json()["results"][0]
    watching = {"metric": {"metrics": ["work"], "by": ["title"]}, "above": 1, "email_to": []}
    return {
        "conversations": run["conversation_id"],
        **dict.fromkeys(("runs", "ratings"), run["id"]),
        "approvals": run["approvals"][0]["id"],
        "schedules": schedule["id"],
        "alerts": client.http.post("alerts", json=watching).raise_for_status().json()["id"],
        "shares": client.http.post(f"conversations/{run['conversation_id']}/shares", json={}).json()["id"],
        "artifacts": run["files"][0]["id"],
        "memory": str(client.http.get("memory").json()["passages"][0]["id"]),
        "files": f"shared/memory/{name}.md",
        "verified-queries": name,
        "download": run["files"][0]["url"],
    }


@pytest.fixture(scope="module")
def wider(company):
    """An admin without a group, and one of the same group with other attributes, have been everywhere first."""
    stack = company.reset()
    for table, note in (("zzpayroll", "A zzbonus is rare."), ("jobs", "Never round zzprice.")):
        (path := stack.home / f"{table}.md").write_text(note)
        stack.descant("wiki", "add", path, "--as", f"tables/pms/{table}.md")
    made = {
        name: use_everything(stack, stack.client("acme", f"{address}@acme.example"), name)
        for name, address in (("boss", "admin"), ("other", "other"))
    }
    stack.script = brain(Say(calls=[email(subject="zzsubject")]))
    boss = stack.client("acme")
    boss.pending(boss.send(boss.conversation(), "Mail it"))
    return SimpleNamespace(**made)


def by_every_route(client, ids):
    """Each reply's text, with these objects named wherever a route takes one."""
    names = {"sources": "pms", "wiki": "tables/pms/jobs.md"} | ids
    for method, path, *_ in routes():
        if method == "get" and not path.endswith("/events"):
            path = path.replace("{result_id}", "r1").replace("{index}", "0")
            path = re.sub("{.*?}", lambda _, path=path: names.get(path.split("/")[0], "x"), path)
            reply = client.http.get(path, params={"q": "payroll bonus price status jobs"})
            assert reply.status_code < 500
            yield f"{path}: {reply.text}"
    yield client.http.get("files", params={"grep": "most"}).text
    yield client.http.get(f"files/{ids['files']}", params={"version": 1}).text
    yield httpx.get(ids["download"], headers=client.headers).text


def canaries(*texts):
    return [
        text[max(0, found.start() - 80) : found.end() + 20]
        for text in texts
        for found in CANARY.finditer(text)
    ]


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


def test_a_schedule_mails_only_the_members_who_cover_its_owner(stack):
    boss, wanted = stack.client("acme"), {"prompt": QUESTION, "cron": "0 0 1 1 *"}
    refused = boss.http.post("schedules", json=wanted | {"email_to": ["Tech@acme.example"]})
    assert refused.status_code == 400 and "tech@acme.example" in refused.text
    move(stack, None)
    recipients = {"email_to": ["moved@acme.example", "admin@acme.example"]}
    schedule = boss.http.post("schedules", json=wanted | recipients).raise_for_status().json()["id"]
    move(stack, "crew")
    stack.script = brain(query(TITLES), Say("Most are zztitle [r1]."))
    boss.http.post(f"schedules/{schedule}/occurrences").raise_for_status()
    assert eventually(lambda: stack.mail.recipients) == [["admin@acme.example"]]


def test_what_a_member_saw_before_they_were_moved_is_withheld_from_them_and_their_model(stack):
    move(stack, None)
    moved = stack.client("acme", "moved@acme.example")
    stack.script = brain(
        query(TITLES, thinking="zzthought"),
        Say(
            "Saving zztitle.",
            [
                Call("export", {"result": "r1", "format": "csv", "name": "zzexport"}),
                Call("write_file", {"path": "memory/most.md", "content": "zztitle is most"}),
            ],
        ),
        finalize("Most are zztitle: 30 [r1]. [f1]"),
    )
    run = moved.ask(QUESTION, conversation := moved.conversation())
    stack.script = brain(Say(calls=[email(subject="zztitle")]), Say("Sent."))
    [approval] = moved.pending(mailing := moved.send(moved.conversation(), "Mail it"))
    move(stack, "crew")

    stack.model.requests.clear()
    reaching_back = [
        Call("read_result", {"result": "r1"}),
        Call("export", {"result": "r1"}),
        Call("combine", {"sql": "SELECT * FROM r1"}),
        Call("read_file", {"path": "f1"}),
        Call("read_file", {"path": "memory/most.md"}),
    ]
    stack.script = brain(
        Say(calls=reaching_back), query(TITLES), finalize("There were 30 [r1]."), Say("It is gone.")
    )
    assert not moved.ask("And again?", conversation)["citations"]
    assert QUESTION in sent(stack.requests[-1]) and "Fix the tap" in sent(stack.requests[-1])
    assert canaries(*map(sent, stack.model.requests)) == []

    assert "withheld" in moved.run(run["id"])["answer"] and moved.decide(approval).status_code == 404
    ids = {"conversations": conversation, "runs": run["id"], "artifacts": run["files"][0]["id"]}
    ids |= {"approvals": approval["id"], "files": "memory/most.md", "download": run["files"][0]["url"]}
    assert canaries(*by_every_route(moved, ids)) == []
    for after in (0, 6):
        assert (
            canaries(*map(json.dumps, events_by_every_way(stack, moved, moved.headers, conversation, after)))
            == []
        )

    stack.script = brain(Say("I can't."))
    stack.client("acme").decide(approval).raise_for_status()
    assert moved.finished(mailing)["status"] == "done" and stack.mail.messages == []

    move(stack, None)
    assert moved.run(run["id"])["answer"] == run["answer"]


def test_code_finds_none_of_the_files_that_it_wrote_under_wider_rights(stack):
    stack.descant("sandbox", "install", "base", timeout=900)
    move(stack, None)
    moved = stack.client("acme", "moved@acme.example")
    conversation = moved.conversation()

    def printed_by(code):
        stack.script = brain(query(TITLES), call("run_code", language="bash", code=code), Say("Done."))
        moved.ask("Run it", conversation)
        return stack.requests[-1].tool_results[-1]

    looking = "cat kept.csv results/*"
    printed_by("cp results/r1.csv kept.csv")
    assert "zztitle" in printed_by(looking)
    move(stack, "crew")
    assert "No such file" in (after := printed_by(f"{looking} results/r1.csv")) and canaries(after) == []


@pytest.mark.parametrize(
    "late", [query("SELECT * FROM jobs"), finalize("Most are zztitle [r1]."), delegate(TITLES)]
)
def test_a_change_in_the_middle_of_a_turn_holds_from_the_next_call_on(stack, gate, late):
    def script(prompt):
        if "rights have changed" in sent(prompt):
            return brain(query(TITLES), Say("Done."))(prompt)
        return brain(query(TITLES), lambda _: gate.wait() and late)(prompt)

    move(stack, None)
    stack.script, moved = script, stack.client("acme", "moved@acme.example")
    run_id = moved.send(conversation := moved.conversation(), QUESTION)
    eventually(lambda: len(stack.requests) == 2)
    assert "zztitle" in sent(stack.requests[1])
    move(stack, "crew")
    gate.set()
    run, events = moved.finished(run_id), moved.events(conversation)
    assert run["answer"] == "Done." and "rights_changed" in json.dumps(of_type(events, "warning"))
    assert canaries(json.dumps(events), *map(sent, stack.requests[2:])) == []
    assert '[\\"Fix the tap\\",3]' in sent(stack.requests[-1]).replace(", 3", ",3")


def test_an_approval_from_before_a_move_is_in_no_later_event_or_audit_entry(stack):
    move(stack, None)
    moved = stack.client("acme", "moved@acme.example")
    stack.script = brain(Say(calls=[email(subject="zztitle")]))
    [approval] = moved.pending(run_id := moved.send(conversation := moved.conversation(), "Mail it"))
    move(stack, "crew")
    stack.script = brain(Say("I can't."))
    edited = approval["arguments"] | {"body": "zzbonus"}
    stack.client("acme").decide(approval, "edit", arguments=edited).raise_for_status()
    assert moved.finished(run_id)["status"] == "done"
    audit = stack.client("acme", "tech@acme.example").http.get("audit").text
    assert [canaries(json.dumps(moved.events(conversation))), canaries(audit)] == [[], []]


def test_a_schedules_prompt_from_before_a_move_is_in_no_narrower_admins_audit_log(stack):
    move(stack, None)
    moved = stack.client("acme", "moved@acme.example")
    schedule = moved.http.post("schedules", json={"prompt": "Any zztitle?", "cron": "0 0 1 1 *"}).json()["id"]
    move(stack, "crew")
    moved.http.patch(f"schedules/{schedule}", json={"paused": True}).raise_for_status()
    audit = stack.client("acme", "tech@acme.example").http.get("audit").text
    moved.http.delete(f"schedules/{schedule}").raise_for_status()
    assert canaries(audit) == []


def test_a_public_link_is_closed_while_its_owner_does_not_cover_the_file(stack):
    move(stack, None)
    moved = stack.client("acme", "moved@acme.example")
    stack.script = brain(query(TITLES), call("export", result="r1", format="csv"), finalize("Here: [f1]"))
    [file] = moved.ask(QUESTION)["files"]
    link = moved.http.post(f"artifacts/{file['id']}/link", json={}).json()["public_url"]
    move(stack, "crew")
    assert httpx.get(link).status_code == 404
    move(stack, None)
    assert "zztitle" in httpx.get(link).text


def test_a_socket_that_was_opened_without_a_group_follows_a_move(stack, gate):
    def script(prompt):
        if "rights have changed" in sent(prompt):
            return Say("Done.")
        return brain(query(TITLES), lambda _: gate.wait() and Say("Most are zztitle [r1]."))(prompt)

    move(stack, None)
    stack.script, moved = script, stack.client("acme", "moved@acme.example")
    with moved.socket(conversation := moved.conversation()) as socket:
        moved.send(conversation, QUESTION)
        socket.until("tool_result")
        eventually(lambda: len(stack.requests) == 2)
        move(stack, "crew")
        gate.set()
        events = socket.until("done")
    assert canaries("".join(text.get("text", "") for text in of_type(events, "text"))) == []
    assert of_type(events, "finalize")[0]["answer"] == "Done."


def test_the_host_must_name_a_new_members_group_and_can_do_so_with_their_token(stack):
    asking = {"tenant": "acme", "member": "new@acme.example", "role": "admin"}
    for refused in (
        asking,
        asking | {"group": "nobody"},
        asking | {"group": "crew", "attributes": {"worker": {}}},
    ):
        assert stack.host.post("tokens", json=refused).status_code == 400
    assert stack.host.put("tenants/acme/members/new@acme.example", json={}).status_code == 400
    assert stack.host.get("tenants/acme/members/new@acme.example").status_code == 404

    def jobs_seen_with(**rights):
        minted = stack.host.post("tokens", json=asking | rights).raise_for_status()
        return Client(stack.url, minted.json()["token"]).query("pms", "SELECT count(*) FROM jobs").json()

    assert jobs_seen_with(group="crew", attributes={"worker": 7})["rows"] == [[3]]
    assert jobs_seen_with(attributes={"worker": 8})["rows"] == [[30]]
    for attributes, cause in ((None, "needs the attribute `worker`"), ({"worker": "x"}, "wrong type")):
        error = jobs_seen_with(attributes=attributes)["error"]
        assert (error["code"], error["attribute"]) == ("refused", "worker") and cause in error["message"]
    assert jobs_seen_with(group=None)["rows"] == [[33]]


def test_a_narrower_policy_keeps_earlier_rows_from_the_model_and_from_other_admins(stack):
    boss, moved = stack.client("acme"), stack.client("acme", "moved@acme.example")
    move(stack, None)
    stack.script = brain(query("SELECT max(status) FROM jobs"), Say("It is zzstatus [r1]."))
    run = moved.ask("Which status?", conversation := moved.conversation())
    moved.http.put(f"runs/{run['id']}/rating", json={"score": "up"})
    assert "It is zzstatus" in boss.http.get("ratings").text
    stack.declare(hidden="status")
    stack.script = brain(call("read_result", result="r1"), Say("It is gone."))
    moved.ask("Again?", conversation)
    assert "zzstatus" not in sent(stack.requests[-1]) + boss.http.get("ratings").text
    assert "max(status)" not in boss.http.get("audit").text
    assert moved.run(run["id"])["answer"] == run["answer"]

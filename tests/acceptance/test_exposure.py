"""What a host's default token is shown, and what somebody with no credentials is, by every route and event."""

import json
import re
from types import SimpleNamespace

import httpx
import pytest
from websockets.sync.client import connect

from agents.evals.scripted import Call, Fail, Say
from agents.harness.events import EventType
from config.http.openapi import routes
from tests.acceptance.test_admin import PAGES, add_alert
from tests.acceptance.test_mcp_server import call as call_mcp
from tests.support.admin import PASSWORD, Admin
from tests.support.browser import give_login
from tests.support.client import Client, draft, of_type
from tests.support.host import hosted
from tests.support.scripts import brain, call, delegate, finalize, query
from tests.support.waiting import eventually

EMAIL = "ivy@ivy.example"
COUNT = "SELECT count(*) AS n FROM leads WHERE name <> 'zzquery'"
BROKEN = "SELECT zzquery_column FROM leads"
#: Each query and thought holds a marker. The rest are what usage is called, and how a cost is written.
WITHHELD = re.compile(r"zzquery|zzthought|SELECT |cost_usd|put_tokens|[\d,]+ tokens|\$\d|\d cached")


@pytest.fixture(scope="module")
def ivy(shared_stack, backend):
    """An admin whom the host added, with one of everything that could show how it was worked out."""
    stack = shared_stack.reset()
    backend.put(
        "tenants/ivy", json={"name": "Ivy", "sources": {"pms": 1}, "shares_keys": True}
    ).raise_for_status()
    plain, full = (hosted(stack, backend, "ivy", EMAIL, "admin", **more) for more in ({}, {"detail": "full"}))
    stack.script = brain(
        Say(f"I will run `{COUNT}` first.", [Call("plan", {"items": [{"text": COUNT, "status": "doing"}]})]),
        query(COUNT, thinking="zzthought"),
        query(BROKEN),
        call("combine", sql="SELECT n FROM r1 WHERE 'zzquery' <> ''"),
        delegate(COUNT.lower()),
        call("export", result="r1", format="csv", name="ivy-export"),
        call("save_schedule", prompt="Ivy leads?", cron="0 0 1 1 *"),
        finalize(f"Ivy has 30 leads [r1].\n\n```sql\n{COUNT}\n```\n\nOr {COUNT.lower()} will do. [f1]"),
    )
    [approval] = plain.pending(run_id := plain.send(conversation := plain.conversation(), "Ivy leads?"))
    plain.decide(approval).raise_for_status()
    run = plain.finished(run_id)

    stack.script = stack.fixed = lambda prompt: Fail(400, "It can't take 9,000 tokens")
    failed = plain.ask("And now?", conversation)
    stack.script = brain(query(COUNT), finalize(f"Ivy has 30 leads [r1], by `{COUNT}`."))
    wanted = {"prompt": "Ivy again?", "cron": "0 0 1 1 *", "email_to": [EMAIL]}
    schedule = plain.http.post("schedules", json=wanted).raise_for_status().json()["id"]
    scheduled = plain.http.post(f"schedules/{schedule}/occurrences").json()["run_id"]
    [mail] = eventually(lambda: stack.mail.messages)

    for rated in (run_id, scheduled):
        plain.http.put(f"runs/{rated}/rating", json={"score": "up"}).raise_for_status()
    verified = {
        "question": "Ivy total?",
        "queries": {"q": {"source": "pms", "query": COUNT}},
        "answer": "{q.n}",
    }
    full.http.put("verified-queries/ivy", json=verified).raise_for_status()
    plain.http.put("files/ivy.md", json={"content": "Ivy notes."}).raise_for_status()
    full.http.put("files/shared/ivy.md", json={"content": f"Use {COUNT}"}).raise_for_status()
    board = plain.http.post("boards", json={"title": "Ivy"}).json()["id"]
    pinned = {"title": "Leads", "run_id": run_id, "result": "r1"}
    tile = plain.http.post(f"boards/{board}/tiles", json=pinned).raise_for_status().json()["id"]
    ids = {
        "boards": board,
        "tiles": tile,
        "conversations": conversation,
        "runs": run_id,
        "ratings": scheduled,
        "approvals": approval["id"],
        "schedules": schedule,
        "shares": plain.http.post(f"conversations/{conversation}/shares", json={}).json()["id"],
        "alerts": add_alert(stack, "ivy", EMAIL),
        "artifacts": run["files"][0]["id"],
        "memory": str(plain.http.get("memory").json()["passages"][0]["id"]),
        "sources": "pms",
        "wiki": "tables/pms/leads.md",
        "files": "ivy.md",
        "verified-queries": "ivy",
        "integrations": "slack",
        "oauth": "x",
        "host": "ivy",
    }
    bodies = {
        "sources/pms/query": {"query": BROKEN},
        "quick": {"question": "Ivy leads?"},
        "verified-queries/ivy": verified,
        f"runs/{run_id}/rating": {"score": "up"},
    }
    give_login(stack, EMAIL)
    return SimpleNamespace(plain=plain, full=full, run=run, failed=failed, mail=mail, ids=ids, bodies=bodies)


def every_request(ivy):
    """Each method of each route, aimed at Ivy's objects. Deletions come last."""
    for method, path, *_ in sorted(routes(), key=lambda route: route[0] == "delete"):
        path = (
            path.replace("{result_id}", "r1").replace("{index}", "0").replace("{tile_id}", ivy.ids["tiles"])
        )
        path = re.sub("{.*?}", lambda _, path=path: ivy.ids[path.split("/")[0]], path)
        yield method, path, {"json": ivy.bodies.get(path, {}), "params": {"q": "leads"}}


def signed_in(stack, email):
    (person := Admin(stack.url)).submit("/", username=email, password=PASSWORD)
    return person


def admin_pages(person):
    for path in PAGES.values():
        yield path, (listing := person.get(path))
        for row in dict.fromkeys(re.findall(rf"{path}[^/]+/change/", listing.text)[:40:3]):
            yield row, person.get(row)


def events_by_every_way(stack, client, headers, conversation, after=0):
    """Each stream's events, to the end of the second run."""

    def until_both_end(events):
        seen = []
        while len(of_type(seen, "done")) < 2:
            seen += [event for event in [next(events)] if event["seq"]]
        return seen

    for options in ("", "&render=html"):
        address = (
            f"{stack.url.replace('http', 'ws')}/ws/v1/conversations/{conversation}?after={after}{options}"
        )
        with connect(address, origin=stack.url, additional_headers=headers) as socket:
            yield until_both_end(json.loads(socket.recv(60)) for _ in iter(int, 1))
    with client.http.stream("GET", f"conversations/{conversation}/events?after={after}") as stream:
        yield until_both_end(
            json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: ")
        )


def test_every_route_says_what_plain_detail_is_shown():
    closed = {path for method, path, _, view in routes() if not getattr(view, method).route.plain}
    assert {path.split("/")[0] for path in closed} == {"host", "oauth"}


def test_no_event_gives_plain_detail_a_query_thinking_or_cost(stack, ivy):
    conversation = ivy.ids["conversations"]
    whole = ivy.full.events(conversation, runs=2)
    assert {"zzquery", "zzthought", "cost_usd"} <= set(WITHHELD.findall(json.dumps(whole)))
    assert set(EventType) - {event["type"] for event in whole} <= {"backpressure", "warning"}
    session = {"Cookie": f"sessionid={signed_in(stack, EMAIL).http.cookies['sessionid']}"}
    in_the_answer = [event["seq"] for event in whole if event["type"] == "text"][-3]
    for headers, after in ((ivy.plain.headers, 0), (session, 0), (ivy.plain.headers, in_the_answer)):
        for events in events_by_every_way(stack, ivy.plain, headers, conversation, after):
            assert WITHHELD.findall(json.dumps(events)) == []
            assert [(each["seq"], each["type"]) for each in events] == [
                (each["seq"], each["type"]) for each in whole[after:]
            ]
    events = ivy.plain.events(conversation)
    assert all(data == {} for data in [*of_type(events, "thinking"), *of_type(events, "usage")])
    assert of_type(events, "tool_call")[0]["label"] == "Looking up your data"
    assert draft(events) == ivy.run["answer"]
    assert ivy.run["answer"].startswith("Ivy has 30 leads [r1].\n\n(details not shown)")
    assert ivy.run["citations"][0]["rows"] == [[30]]


def test_nor_does_mcp_or_a_delivery(stack, ivy):
    stack.script = brain(query(COUNT, thinking="zzthought"), finalize("There are 30 [r1]."))
    replies = [
        call_mcp(ivy.plain, "ask", question="How many?"),
        call_mcp(ivy.plain, "query", source="pms", query=BROKEN),
    ]
    assert replies[0].structured_content["citations"][0]["rows"] == [[30]]
    assert WITHHELD.findall("".join(reply.model_dump_json() for reply in replies)) == []
    text = ivy.mail.get_body("plain").get_content()
    assert ("30 leads" in text, WITHHELD.findall(text)) == (True, [])


def test_nor_does_signing_in_unless_the_operator_declared_the_member(stack, ivy, backend):
    person = signed_in(stack, EMAIL)
    pages = dict(admin_pages(person))
    assert {path: found for path, page in pages.items() if (found := WITHHELD.findall(page.text))} == {}
    assert {page.status_code for page in pages.values()} == {200, 403}
    assert "Looking up your data" in (story := person.get(f"/admin/agents/run/{ivy.run['id']}/change/").text)
    assert WITHHELD.findall(story) == []
    assert person.get("/admin/agents/run/?answer__icontains=zzquery").status_code == 403
    assert person.get("/admin/agents/run/?status__exact=done").status_code == 200
    [(member,)] = stack.sql("SELECT id FROM tenants_member WHERE email = %s", EMAIL)
    made = re.search("dsc_[0-9a-f]{58}", person.submit("/admin/tenants/apitoken/add/", member=member).text)[0]

    def chat_token(person, tenant):
        form = {"tenant": tenant, "csrfmiddlewaretoken": person.http.cookies["csrftoken"]}
        return person.http.post("/chat/token", data=form).json()["token"]

    give_login(stack, "admin@birch.example")
    tokens = [made, chat_token(person, "ivy"), chat_token(signed_in(stack, "admin@birch.example"), "birch")]
    details = [Client(stack.url, token).http.get("profile").json()["detail"] for token in tokens]
    assert details == ["plain", "plain", "full"]
    declared = hosted(stack, backend, "birch", "admin@birch.example")
    assert declared.http.get("profile").json()["detail"] == "plain"
    assert declared.http.post("invitations", json={"email": "admin@birch.example"}).status_code == 403


def test_with_no_credentials_only_a_file_with_a_public_link_opens(stack, ivy):
    [file], conversation = ivy.run["files"], ivy.ids["conversations"]
    shared = ivy.plain.http.post(
        f"conversations/{conversation}/uploads?name=a.txt", content=b"Shared."
    ).json()
    public = ivy.plain.http.post(f"artifacts/{shared['id']}/link").json()["public_url"]
    with httpx.Client(base_url=stack.url, follow_redirects=True) as stranger:
        for method, path, options in every_request(ivy):
            reply = stranger.request(method, f"/api/v1/{path}", **options)
            assert reply.status_code == (400 if path.startswith("oauth/") else 401), path
        pages = [*PAGES.values(), f"/admin/agents/run/{ivy.run['id']}/change/", "/admin/password_reset/"]
        pages += [
            "/",
            "/?tenant=ivy",
            "/mcp",
            "/metrics",
            "/healthz",
            "/readyz",
            "/api/docs",
            "/api/openapi.json",
        ]
        for path in pages:
            assert not re.search("Ivy|ivy[@-]", stranger.get(path).text), path
        for url in (
            file["url"],
            shared["url"],
            f"{file['url']}?once=1",
            f"{file['url']}?token={ivy.plain.token}",
        ):
            assert (stranger.get(url).status_code, stranger.post(url).status_code) == (404, 401)
        assert stranger.get(public).text == "Shared."
    with ivy.plain.socket(conversation, header=False) as socket:
        socket.send(type="message", text="Hello")
        assert socket.next()["data"]["code"] == "unauthenticated"
    assert signed_in(stack, EMAIL).get(file["url"]).status_code == 200
    give_login(stack, "admin@birch.example")
    assert signed_in(stack, "admin@birch.example").get(file["url"]).status_code == 404


def test_no_route_gives_plain_detail_a_query_thinking_or_cost(stack, ivy):
    """Last, since it deletes what the others read."""
    stack.fixed, told_in_full = lambda prompt: query(COUNT), set()
    more = [("get", f"runs/{ivy.failed['id']}{part}", {}) for part in ("", "/activity")]
    for method, path, options in [*more, *every_request(ivy)]:
        if path.endswith("/events"):
            continue
        reply = ivy.plain.http.request(method, path, **options)
        assert (WITHHELD.findall(reply.text), reply.status_code < 500) == ([], True), path
        if method == "get" and not path.startswith(("host/", "oauth/", "metrics/values")):
            assert reply.status_code == 200, path
            if WITHHELD.search(ivy.full.http.get(path, params=options.get("params")).text):
                told_in_full.add(path.split("/")[0])
    assert told_in_full >= {
        "conversations",
        "runs",
        "ratings",
        "schedules",
        "shares",
        "verified-queries",
        "audit",
        "usage",
        "memory",
    }

"""Every operation, against the document. The clients themselves check each reply: see support/contract.py."""

import json

import httpx
import pytest

from config.http.openapi import document
from tests.support.client import Client
from tests.support.contract import HOOKS, check_reply, operation_of
from tests.support.host import hosted
from tests.support.mcp_servers import Tool
from tests.support.oauth_server import oauth_mcp_server
from tests.support.scripts import brain, call, query, report_cells
from tests.support.stack import running_stack

COUNT, YEARLY, EMAIL = "SELECT count(*) AS n FROM leads", "0 0 1 1 *", "oak@oak.example"
VERIFIED = {"question": "Oak total?", "queries": {"q": {"source": "pms", "query": COUNT}}, "answer": "{q.n}"}
OPERATIONS = {(method, path) for path, methods in document()["paths"].items() for method in methods}
#: As JSON text, since Python can't write them all.
ODD = [
    r'"a\u0000\ud800"',
    r'{"\u0000\ud800": ["\u0000"]}',
    r'["\u0000"]',
    "9" * 30,
    "1e999",
    "null",
    '{"a":' * 600 + "1" + "}" * 600,
]


@pytest.fixture(scope="module")
def crm():
    with oauth_mcp_server([Tool("add")]) as server:
        yield server


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory, postgres_url, redis_url, toy_company, crm):
    """Its own, because a tenant's OAuth server is on loopback here."""
    home, settings = tmp_path_factory.mktemp("walk"), {"DESCANT_PRIVATE_HOSTS": "127.0.0.1"}
    with running_stack(home, postgres_url, redis_url, **settings) as stack:
        stack.apply(
            f"{toy_company}integrations: {{crm: {{description: CRM, url: '{crm.url}', oauth: true, self_service: true}}}}"
            "\nmetrics: {leads: {source: pms, table: leads, count: '*', time: created_at, by: {status: status}}}"
        )
        stack.backend = Client(stack.url, stack.descant("key", "--name", "walk").stdout.strip())
        stack.backend.http.base_url = f"{stack.url}/api/v1/host/"
        yield stack
        assert "Traceback" not in stack.logs()


def walk(stack, crm, detail, send):
    """Calls `send(http, method, path, body)` for a right use of every operation, in an order that works."""
    backend, tenant = stack.backend.http, f"tenants/oak-{detail}"
    send(backend, "PUT", tenant, {"name": "Oak", "sources": {"pms": 1}, "shares_keys": True})
    send(backend, "PUT", f"{tenant}/members/{EMAIL}", {"role": "admin"})
    send(backend, "POST", "tokens", {"tenant": f"oak-{detail}", "member": EMAIL})
    client = hosted(
        stack, backend, f"oak-{detail}", EMAIL, "admin", detail="full" if detail == "full" else "plain"
    )

    def do(method, path, body=None):
        return send(client.http, method, path, body)

    stack.script = brain(query(COUNT), call("save_schedule", prompt="Hi", cron=YEARLY), report_cells)
    stack.fixed = lambda prompt: query(COUNT)
    conversation = f"conversations/{do('POST', 'conversations', {})['id']}"
    run_id = do("POST", f"{conversation}/messages", {"text": "Leads?"})["run_id"]
    approval, run = f"approvals/{client.pending(run_id)[0]['id']}", f"runs/{run_id}"
    do("POST", f"{approval}/preview", {"arguments": {"prompt": "Hello", "cron": YEARLY}})
    do("POST", f"{approval}/decision", {"decision": "approve"})
    client.finished(run_id)
    do("POST", f"{run}/cancel")
    do("PATCH", conversation, {"title": "Leads"})
    do("GET", f"suggestions?run={run_id}")
    do("PUT", f"{run}/rating", {"score": "up"})
    do("POST", f"ratings/{run_id}/promote", {})
    do("PUT", "verified-queries/oak", VERIFIED)
    do("POST", "sources/pms/query", {"query": COUNT})
    do("POST", "quick", {"question": "Leads?"})
    do("POST", "metrics/query", {"metrics": ["leads"], "by": ["status"]})
    do("GET", "metrics/values?metric=leads&dimension=status")
    do("POST", "metrics/explain", {"metric": "leads", "period": "February 2025"})
    board = f"boards/{do('POST', 'boards', {'title': 'Leads'})['id']}"
    do("POST", f"{board}/tiles", {"title": "All", "run_id": run_id, "result": "r1"})
    tile = do(
        "POST", f"{board}/tiles", {"title": "By status", "metric": {"metrics": ["leads"], "by": ["status"]}}
    )
    do("PATCH", f"{board}/tiles/{tile['id']}", {"size": "large", "position": 0})
    do("PATCH", board, {"shared": True, "period": "2025"})
    for method, path in (
        ("GET", "boards"),
        ("GET", board),
        ("DELETE", f"{board}/tiles/{tile['id']}"),
        ("DELETE", board),
    ):
        do(method, path)
    do("PUT", "files/a.md", {"content": "Notes."})
    do("PATCH", "files/a.md", {"append": "More."})
    do("PUT", passage := f"memory/{do('GET', 'memory')['passages'][0]['id']}", {"text": "Mended."})
    file = f"artifacts/{do('POST', f'{conversation}/uploads?name=a.txt', 'Hello')['id']}"
    do("POST", f"{conversation}/uploads/preview?name=a.csv", "Hello")
    do("POST", f"{file}/link", {})
    do("POST", "invitations", {"email": "colleague@oak.example"})
    do("POST", "schedules/preview", {"cron": YEARLY})
    schedule = f"schedules/{do('POST', 'schedules', {'prompt': 'Hi', 'cron': YEARLY})['id']}"
    do("PATCH", schedule, {"prompt": "Hello"})
    alert = f"alerts/{do('POST', 'alerts', {'metric': {'metrics': ['leads']}, 'above': 1})['id']}"
    do("PATCH", alert, {"paused": True})
    share = f"shares/{do('POST', f'{conversation}/shares', {'run_id': run_id})['id']}"
    for path in f"alerts {alert} {alert}/firings {conversation}/shares {share} {share}/results/r1".split():
        do("GET", path)
    for path in (alert, share):
        do("DELETE", path)
    stack.script = brain(query(COUNT), report_cells)
    client.finished(do("POST", f"{schedule}/occurrences")["run_id"])
    for name, own in (("crm", {}), ("mine", {"url": crm.url, "description": "Ours.", "oauth": True})):
        do("PUT", f"integrations/{name}", own)
        back = crm.consent(do("POST", f"integrations/{name}/connect")["authorization_url"])
        with httpx.Client(base_url=stack.url, event_hooks=HOOKS) as browser:
            send(browser, "GET", back, None)
    for path in f"""
        profile conversations approvals schedules artifacts ratings verified-queries integrations audit usage
        approvals/waiting metrics files files?grep=Notes files/a.md wiki/search?q=leads wiki/pages/tables/pms/leads.md
        {conversation}/events {conversation}/history {conversation}/artifacts {conversation}/results/r1
        {run} {run}/activity {run}/figures/0 {approval} {file} {schedule} {schedule}/occurrences
    """.split():
        do("GET", path)
    for path in (f"{run}/rating", "verified-queries/oak", "files/a.md", passage, f"{file}/link", file):
        do("DELETE", path)
    for path in (schedule, "integrations/crm", conversation):
        do("DELETE", path)
    for method, path, body in (
        ("GET", "tenants", None),
        ("PATCH", "tenants", {"tenants": {"sapling": {"name": "Sapling"}}}),
        ("POST", "tenant-deletions", {"tenants": ["sapling"]}),
        ("GET", tenant, None),
        ("GET", f"{tenant}/members", None),
        ("PUT", f"{tenant}/members", {"members": {EMAIL: {}}}),
        ("PATCH", f"{tenant}/members", {"members": {EMAIL: {}}}),
        ("GET", f"{tenant}/members/{EMAIL}", None),
        ("DELETE", f"{tenant}/members/{EMAIL}", None),
        ("DELETE", tenant, None),
    ):
        send(backend, method, path, body)


def succeed(http, method, path, body):
    """Returns the operation that was reached, and its JSON if it has any."""
    with http.stream(method, path, json=body) as reply:
        assert reply.is_success, (method, path, reply.read())
        return operation_of(reply.request), reply.json() if reply.headers.get(
            "Content-Type"
        ) == "application/json" else None


@pytest.mark.parametrize("detail", ["full", "plain"])
def test_every_operation_succeeds_with_a_reply_that_fits(own_stack, crm, detail):
    reached = set()

    def send(*request):
        operation, reply = succeed(*request)
        reached.add(operation)
        return reply

    walk(own_stack, crm, detail, send)
    assert OPERATIONS - reached == set()


def test_odd_input_gets_no_5xx_and_unknown_keys_are_refused(own_stack, crm):
    requests = []

    def send(http, method, path, body):
        operation, reply = succeed(http, method, path, body) if method != "DELETE" else (None, None)
        if operation and "oauth/" not in path and not path.endswith("/events"):
            requests.append((http, method, path, body, document()["paths"][operation[1]][operation[0]]))
        return reply

    walk(own_stack, crm, "odd", send)
    requests.sort(key=lambda request: request[0] is own_stack.backend.http)  # The host can demote the member.
    faults = []
    for http, method, path, body, operation in requests:
        replies = [
            http.request(method, httpx.URL(path).copy_set_param(each["name"], value), json=body)
            for each in operation["parameters"]
            if each["in"] == "query"
            for value in ("\x00", "9" * 30, "-1")
        ]
        if isinstance(body, dict):
            unknown = http.request(method, path, json=body | {"typo": 1})
            assert (unknown.status_code, "Unknown key `typo`" in unknown.text) == (400, True), path
            name = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[
                2
            ]
            replies += [
                http.request(method, path, content=json.dumps(body | {key: "ODD"}).replace('"ODD"', value))
                for key in document()["components"]["schemas"][name]["properties"]
                for value in ODD
            ]
        faults += [
            (method, str(each.url), each.request.content[:150]) for each in replies if each.is_server_error
        ]
    assert faults == []


def test_a_reply_that_does_not_fit_is_noticed():
    request = httpx.Request("POST", "http://127.0.0.1/api/v1/host/tokens")
    fits = {"token": "t", "expires_in": 1}
    check_reply(httpx.Response(201, json=fits, request=request))
    for status, body in (
        (200, fits),
        (201, {"token": "t"}),
        (201, fits | {"more": 1}),
        (400, {"detail": "No"}),
    ):
        with pytest.raises(AssertionError):
            check_reply(httpx.Response(status, json=body, request=request))


def test_the_document_and_its_page_are_served(own_stack):
    assert httpx.get(f"{own_stack.url}/api/openapi.json").json() == document()
    assert "swagger-ui-bundle" in httpx.get(f"{own_stack.url}/api/docs").text
    bundle = "static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js"
    assert httpx.head(f"{own_stack.url}/{bundle}").is_success

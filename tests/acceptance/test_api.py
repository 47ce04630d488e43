"""Who may do what, and what a mistake looks like."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from agents.evals.scripted import Say
from config.urls import urlpatterns
from tests.support.alerts import add_alert
from tests.support.client import Client
from tests.support.scripts import brain, call, query, report_cells

#: Routes that name nobody's object, so that there is nothing to reach across to.
OWN_ROUTES = {
    "conversations",
    "audit",
    "usage",
    "files",
    "memory",
    "wiki/search",
    "approvals",
    "approvals/waiting",
    "metrics",
    "metrics/query",
    "metrics/values",
    "suggestions",
    "boards",
    "alerts",
    "metrics/explain",
    "schedules",
    "schedules/preview",
    "invitations",
    "artifacts",
    "quick",
    "ratings",
    "verified-queries",
    "integrations",
    "profile",
}
#: These are named within the caller's tenant, and a sign-in by its secret. Their own tests cover them.
BY_OWN_NAME = ("integrations/", "verified-queries/", "oauth/")
#: These take a server key and no token, which test_embedding.py checks for each of them.
FOR_HOSTS = "host/"
WRITES_OWN = {("files", "put"), ("files", "patch")}


def every_route(run):
    """Each method of each route, aimed at this run's objects. A new kind of route fails until it is added."""
    ids = {"conversations": run["conversation_id"], "runs": run["id"], "sources": "pms", **run["others"]}
    for route in [
        route for part in urlpatterns if str(part.pattern) == "api/v1/" for route in part.url_patterns
    ]:
        if (pattern := str(route.pattern)) not in OWN_ROUTES and not pattern.startswith(
            (*BY_OWN_NAME, FOR_HOSTS)
        ):
            pattern = pattern.replace("<int:index>", "0")
            path = re.sub("<.*?>", ids[pattern.split("/")[0]], pattern.replace("<str:result_id>", "r1"))
            for method in ("get", "post", "put", "patch", "delete"):
                # Writing to a path makes one's own file there.
                if hasattr(route.callback.view_class, method) and (path[:5], method) not in WRITES_OWN:
                    yield method, path


@pytest.fixture
def run(stack, acme):
    scheduling = call("save_schedule", prompt="Leads?", cron="0 0 1 1 *")
    stack.script = brain(query("SELECT count(*) FROM leads"), scheduling, report_cells)
    [approval] = acme.pending(run_id := acme.send(acme.conversation(), "Leads?"))
    acme.decide(approval)
    run = acme.finished(run_id)
    acme.http.put(f"runs/{run_id}/rating", json={"score": "up"}).raise_for_status()
    file = acme.http.post(
        f"conversations/{run['conversation_id']}/uploads?name=a.txt", content=b"Mine."
    ).json()
    schedule = acme.http.get("schedules").json()["results"][0]["id"]
    acme.http.put("files/private.md", json={"content": "Mine."}).raise_for_status()
    passage = acme.http.get("memory").json()["passages"][0]["id"]
    yield run | {
        "others": {
            "files": "private.md",
            "memory": str(passage),
            "wiki": "tables/pms/leads.md",
            "approvals": approval["id"],
            "schedules": schedule,
            "ratings": run_id,
            "artifacts": file["id"],
            "boards": acme.http.post("boards", json={"title": "Mine"}).json()["id"],
            "shares": acme.http.post(f"conversations/{run['conversation_id']}/shares", json={}).json()["id"],
            "alerts": add_alert(stack, "acme", "admin@acme.example"),
        }
    }
    acme.http.delete("files/private.md")


def test_another_tenant_gets_404_on_every_route(stack, run):
    for method, path in every_route(run):
        reply = stack.client("cedar").http.request(method, path, json={})
        assert (reply.status_code, reply.json()["error"]["code"]) == (404, "not_found"), path


def test_so_does_another_member(stack, run):
    for method, path in every_route(run):
        reply = stack.client("acme", "member@acme.example").http.request(method, path, json={})
        if path.startswith("shares"):  # It is meant for them to read, but not to revoke.
            assert reply.is_success == (method == "get")
            continue
        assert reply.status_code == {"sources": 403, "wiki": 200}.get(path.split("/")[0], 404), path


@pytest.mark.parametrize(
    "header", [{}, {"Authorization": "Bearer dsc_wrong"}, {"Authorization": "Basic YTpi"}]
)
def test_every_route_needs_a_token(stack, run, header):
    for method, path in [*every_route(run), ("post", "conversations")]:
        reply = httpx.request(method, f"{stack.url}/api/v1/{path}", headers=header)
        assert (reply.status_code, reply.json()["error"]["code"]) == (401, "unauthenticated"), path


def test_another_tenant_cannot_open_the_socket(stack, run):
    birch = stack.client("birch")
    with pytest.raises(InvalidStatus) as refusal, birch.socket(run["conversation_id"]):
        pass
    assert refusal.value.response.status_code == 404
    with birch.socket(run["conversation_id"], header=False) as socket:
        socket.send(type="auth", token=birch.token)
        assert socket.next()["data"]["code"] == "not_found"
        with pytest.raises(ConnectionClosed):
            socket.next()


def test_revoking_a_token_ends_its_requests_and_sockets(stack):
    token = stack.descant("token", "--tenant", "acme", "--member", "Member@Acme.example").stdout.strip()
    client = Client(stack.url, token)
    with client.socket(client.conversation()) as socket:
        stack.descant("token", "--revoke", token)
        assert client.http.post("conversations", json={}).status_code == 401
        assert socket.next()["data"]["code"] == "unauthenticated"


def test_no_secret_is_stored_or_logged_in_the_clear(stack, acme, run):
    tables = stack.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    everything = str([stack.sql(f"SELECT t::text FROM {name} t") for (name,) in tables]) + stack.logs()
    assert "Acme Living" in everything
    for secret in (acme.token, "hunter2", stack.env["ANTHROPIC_API_KEY"]):
        assert secret not in everything


def test_an_idempotency_key_makes_one_run(stack, acme):
    stack.script = brain(Say("Hello."))
    path = f"conversations/{acme.conversation()}/messages"

    def send(text):
        return acme.http.post(path, json={"text": text}, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(8) as pool:
        [run_id] = {reply.json()["run_id"] for reply in pool.map(send, ["Hi"] * 8)}
    assert send("Something else").status_code == 409
    assert acme.finished(run_id)["status"] == "done"
    assert len(stack.requests) == 1


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"text": ""}', 400, "empty"),
        ("{}", 400, "needs `text`"),
        ('{"txt": "Hi"}', 400, "Unknown key `txt`"),
        ("[]", 400, "JSON object"),
        ('{"text": ', 400, "JSON parse error"),
        (b"\xff\xfe", 400, "JSON parse error"),
        ("[" * 100_000, 400, "nested too deeply"),
        (json.dumps({"text": "x" * 16_001}), 400, "too long"),
        (json.dumps({"text": "x" * 1_200_000}), 413, "too large"),
    ],
    ids=range(9),
)
def test_a_bad_message_is_refused_with_its_cause(acme, body, status, cause):
    reply = acme.http.post(f"conversations/{acme.conversation()}/messages", content=body)
    assert reply.status_code == status
    assert cause in reply.json()["error"]["message"]


def test_unknown_routes_and_cursors_get_json_errors(acme):
    assert acme.http.get("runs/7").json()["error"]["code"] == "not_found"
    assert acme.http.delete("conversations").json()["error"]["code"] == "method_not_allowed"
    for cursor in ("x", "-1", "5"):
        reply = acme.http.get(
            f"conversations/{acme.conversation()}/events", headers={"Last-Event-ID": cursor}
        )
        assert "cursor" in reply.json()["error"]["message"]


def test_the_query_route(stack, acme):
    assert acme.query("pms", "SELECT count(*) AS n FROM leads").json() == {
        "columns": ["n"],
        "rows": [[30]],
        "truncated": False,
    }
    many = acme.query("pms", "SELECT g FROM generate_series(1, 10001) g").json()
    assert (len(many["rows"]), many["truncated"]) == (10_000, True)
    for text, code in (("DROP TABLE leads", "refused"), ("SELECT 1/0", "query_failed"), (7, "refused")):
        reply = acme.query("pms", text)
        assert (reply.status_code, reply.json()["error"]["code"]) == (422, code)


def test_an_unreachable_store_is_named_without_its_password(stack):
    cedar = stack.client("cedar")
    error = cedar.query("down", "SELECT 1").json()["error"]
    assert error["retryable"]
    assert "refused" in error["message"].lower()
    assert "hunter2" not in error["message"]

    stack.script = brain(query("SELECT 1", source="down"), lambda prompt: Say("It is down."))
    assert cedar.ask("Anything?")["status"] == "done"
    assert "`down` is unavailable" in stack.requests[-1].tool_results[0]

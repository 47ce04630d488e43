"""Probes, metrics, traces, abandoned runs, retention, backups and a change of key."""

import secrets
from http.server import BaseHTTPRequestHandler
from uuid import UUID

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from agents.evals.scripted import Say
from tests.support.databases import scratch_database
from tests.support.pgbouncer import pgbouncer
from tests.support.scripts import brain, delegate, report_cells
from tests.support.stack import running_stack
from tests.support.stand_ins import http_server
from tests.support.waiting import eventually

GRACE = 3
COUNT = "SELECT count(*) AS canary FROM leads"
spans = []


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
        spans.extend(
            span for each in sent.resource_spans for scope in each.scope_spans for span in scope.spans
        )
        self.send_response_only(200)
        self.end_headers()


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory, postgres_url, redis_url, toy_company):
    with http_server(Collector) as collector:
        settings = {
            "DESCANT_ABANDON_SECONDS": GRACE,
            "DESCANT_METRICS_TOKEN": "scrape",
            "SECRET_KEY": "old",
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_BSP_SCHEDULE_DELAY": 100,
        }
        with running_stack(
            tmp_path_factory.mktemp("operations"), postgres_url, redis_url, **settings
        ) as stack:
            stack.apply(toy_company)
            yield stack


@pytest.fixture
def stack(own_stack):
    own_stack.reset().script = brain(delegate(COUNT, f"{COUNT} WHERE true"), report_cells)
    return own_stack


def test_a_turn_is_one_trace_and_shows_in_the_metrics(stack, acme):
    trace_id = UUID(acme.ask("A canary question")["id"]).bytes
    steps = ["brain", "brain", "clone", "clone"]
    eventually(lambda: sorted(s.name for s in spans if s.trace_id == trace_id and s.name in steps) == steps)
    assert {"model", "tool"} <= {span.name for span in spans} and "canary" not in str(spans)

    assert httpx.get(f"{stack.url}/readyz").json() == {"status": "ok", "postgres": True, "redis": True}
    assert httpx.get(f"{stack.url}/metrics", headers=acme.headers).status_code == 401
    text = httpx.get(f"{stack.url}/metrics", headers={"Authorization": "Bearer scrape"}).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    assert sum(each.value for each in samples if each.name == "descant_model_calls_total") == len(
        stack.model.requests
    )


def test_a_run_is_cancelled_only_once_its_member_has_no_chat_open(stack, acme, gate):
    def ask_and_leave(client):
        with client.socket(conversation := client.conversation()) as socket:
            run_id = client.send(conversation, "Left")
            socket.until("message")
        return run_id

    stack.script = lambda prompt: gate.wait() and Say("Done.")
    colleague = stack.client("acme", "member@acme.example")
    unwatched = colleague.send(colleague.conversation(), "By REST")
    with acme.socket(acme.conversation()):
        kept, abandoned = ask_and_leave(acme), ask_and_leave(colleague)
        assert colleague.finished(abandoned)["status"] == "cancelled"
        heard_since = """SELECT kept.watched_at > abandoned.finished_at FROM agents_run kept, agents_run abandoned
            WHERE kept.id = %s AND abandoned.id = %s"""
        eventually(lambda: stack.sql(heard_since, kept, abandoned) == [(True,)])
        assert acme.run(kept)["status"] == "running"
    assert acme.finished(kept)["status"] == "cancelled"
    gate.set()
    assert colleague.finished(unwatched)["status"] == "done"


def test_retention_deletes_only_idle_conversations(stack, acme):
    old, recent = (acme.ask("Count") for _ in range(2))
    stack.sql("UPDATE agents_conversation SET created_at = now() - interval '40 days'")
    stack.sql("UPDATE agents_run SET finished_at = now() - interval '31 days' WHERE id = %s", old["id"])
    stack.descant(
        "shell",
        "-c",
        "from config.ops.upkeep.tasks import expire; expire()",
        env={"DESCANT_RETENTION_DAYS": "30"},
    )
    assert [acme.http.get(f"runs/{run['id']}").status_code for run in (old, recent)] == [404, 200]


def test_only_the_source_that_is_down_fails_to_warm_up(stack, closed_port):
    stack.kill("worker")
    stack.start("worker", DESCANT_LOG_LEVEL="INFO")
    [failure] = [line for line in stack.logs().splitlines() if "Warming up failed" in line]
    assert str(closed_port) in failure


def test_a_turn_runs_with_descants_own_database_behind_pgbouncer(stack, acme):
    stack.script = brain(delegate(COUNT), report_cells)
    with pgbouncer(stack.database_url, sessions=2) as url:
        stack.kill("worker")
        try:
            stack.start("worker", DATABASE_URL=url)
            pooled = acme.ask("How many?")
        finally:
            stack.kill("worker")
            stack.start("worker")
    assert (pooled["status"], pooled["answer"]) == ("done", "Found: 30 [r1].")


def test_production_settings_pass_djangos_check(stack):
    env = {"DESCANT_BEHIND_TLS_PROXY": "true", "SECRET_KEY": secrets.token_urlsafe(50)}
    assert "no issues" in stack.descant("check", "--deploy", "--fail-level=WARNING", env=env).stdout


def test_a_backup_is_restored_elsewhere_and_its_key_changed(stack, acme, postgres_url, tmp_path):
    run = acme.ask("Count")
    acme.http.post(
        f"conversations/{run['conversation_id']}/uploads?name=a.txt", content=b"Kept."
    ).raise_for_status()
    stack.descant("backup", backup := tmp_path / "backup.tar")
    assert "not empty" in stack.descant("restore", backup, check=False).stderr
    with scratch_database(postgres_url) as url:
        env = {"DATABASE_URL": url, "DESCANT_HOME": str(tmp_path / "home"), "SECRET_KEY": "new"}
        stack.descant("restore", backup, env=env | {"SECRET_KEY_FALLBACKS": "old"})
        assert [path.read_bytes() for path in (tmp_path / "home" / "artifacts").glob("*/*")] == [b"Kept."]
        stack.descant("rotate_key", env=env | {"SECRET_KEY_FALLBACKS": "old"})
        assert "30" in stack.descant("query", "--tenant", "acme", "--source", "pms", COUNT, env=env).stdout


def test_prune_spares_the_hosts_tenants_and_asks_before_it_deletes_one(stack, toy_company):
    def slugs():
        return {slug for (slug,) in stack.sql("SELECT slug FROM tenants_tenant")} - {"acme", "birch", "cedar"}

    key = {"Authorization": f"Bearer {stack.descant('key', '--name', 'host').stdout.strip()}"}
    httpx.put(f"{stack.url}/api/v1/host/tenants/hosted", json={"name": "H"}, headers=key).raise_for_status()
    stack.apply("tenants: {dropped: {name: Dropped, members: {admin@dropped.example: admin}}}")
    stack.script = brain(Say("Noted."))
    stack.client("dropped").ask("Hello")
    (path := stack.home / "descant.yaml").write_text(toy_company)
    refused = stack.descant("apply", "--prune", path, input="", check=False)
    assert (slugs(), refused.returncode, "--yes" in refused.stderr) == ({"hosted", "dropped"}, 1, True)
    stack.descant("apply", path, "--prune", input="y\n")
    assert slugs() == {"hosted"}
    stack.descant("apply", path, "--prune=all", "--yes")
    assert slugs() == set()


@pytest.mark.parametrize("command", [("demo", "--ask", "Hello"), ("eval", "--fieldhand")])
def test_invented_companies_stay_out_of_a_real_installation(stack, command):
    everything = "SELECT s::text FROM stores_source s UNION SELECT slug FROM tenants_tenant"
    before = set(stack.sql(everything)), set(stack.home.iterdir())
    assert "sources of its own (down, pms)" in stack.descant(*command, check=False).stderr
    assert (set(stack.sql(everything)), set(stack.home.iterdir())) == before

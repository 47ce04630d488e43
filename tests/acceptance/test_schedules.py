"""Schedules on real beats and workers. Tests bring a time forward instead of waiting for it."""

import base64
import hmac
import json
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler

import httpx
import pytest

from agents.evals.scripted import Call, Fail, Say
from config.ops.processes.children import accepts_connections, free_port
from tests.support.admin import signed_in
from tests.support.mcp_servers import Tool
from tests.support.oauth_server import oauth_mcp_server
from tests.support.scripts import acting, brain, delegate, email, report_cells, use
from tests.support.stack import running_stack
from tests.support.stand_ins import http_server
from tests.support.vendors import slack_server
from tests.support.waiting import eventually

YEARLY = "0 0 1 1 *"


@pytest.fixture(scope="module")
def crm():
    with oauth_mcp_server(
        [Tool("leads", lambda arguments: "There were 42 leads.", read_only=True)]
    ) as server:
        yield server


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory, postgres_url, redis_url, toy_company, crm):
    settings = {
        "DESCANT_PRIVATE_HOSTS": "127.0.0.1",
        "DESCANT_SCHEDULE_LATENESS_SECONDS": 8 * 86_400,
        "DESCANT_SCHEDULE_FAILURES": 2,
        "DESCANT_SCHEDULE_MIN_MINUTES": 5,
    }
    processes = ("worker", "web", "beat", "beat2")
    with running_stack(
        tmp_path_factory.mktemp("schedules"), postgres_url, redis_url, processes, **settings
    ) as stack:
        server = {"description": "Leads.", "url": crm.url, "oauth": True, "trust_read_only_hints": True}
        declared = f"integrations: {json.dumps({'crm': server})}"
        connected = "name: Acme Living\n    integrations: {crm: {}, email: {from: bot@acme.example}}"
        stack.apply(toy_company.replace("name: Acme Living", connected) + declared)
        yield stack
        assert "Traceback" not in stack.logs()


@pytest.fixture
def stack(own_stack):
    own_stack.reset().script = brain(Say("All is well."))
    yield own_stack
    own_stack.sql("UPDATE scheduler_schedule SET next_due_at = NULL, status = 'cancelled'")


def create(client, **fields):
    reply = client.http.post("schedules", json={"prompt": "How is it going?", "cron": YEARLY, **fields})
    assert reply.status_code == 201, reply.text
    return reply.json()


def make_due(stack, schedule, at=None):
    stack.sql(
        "UPDATE scheduler_schedule SET next_due_at = %s WHERE id = %s",
        at or datetime.now(UTC),
        schedule["id"],
    )


def history(client, schedule):
    return client.http.get(f"schedules/{schedule['id']}/occurrences").json()["results"]


def settled(client, schedule, count=1):
    def is_over(each):
        sending = any(delivery["status"] in ("waiting", "started") for delivery in each["deliveries"])
        return each["status"] not in ("queued", "running", "awaiting_approval") and not sending

    eventually(lambda: len(found := history(client, schedule)) == count and all(map(is_over, found)))
    return history(client, schedule)


def test_two_beats_make_one_run_on_sunday(stack, acme):
    schedule = create(acme, cron="0 9 * * 0", timezone="UTC")
    coming = datetime.fromisoformat(schedule["next_times"][0])
    make_due(stack, schedule, coming - timedelta(days=7))
    [occurrence] = settled(acme, schedule)
    assert f"{datetime.fromisoformat(occurrence['due_at']):%A %H:%M}" == "Sunday 09:00"
    assert (occurrence["status"], occurrence["answer"], len(stack.requests)) == ("done", "All is well.", 1)
    assert acme.http.get(f"schedules/{schedule['id']}").json()["next_times"] == schedule["next_times"]


@pytest.mark.parametrize(
    ("cron", "after", "times"),
    [
        (
            "0 8 * * *",
            "2026-10-31T00:00",
            ["10-31T08:00:00-05:00", "11-01T08:00:00-06:00", "11-02T08:00:00-06:00"],
        ),
        (
            "30 1 * * *",
            "2026-10-31T00:00",
            ["10-31T01:30:00-05:00", "11-01T01:30:00-05:00", "11-02T01:30:00-06:00"],
        ),
        ("30 1 * * *", "2026-11-01T01:10-06:00", ["11-02T01:30:00-06:00"]),
        (
            "30 2 * * *",
            "2027-03-13T00:00",
            ["03-13T02:30:00-06:00", "03-14T03:00:00-05:00", "03-15T02:30:00-05:00"],
        ),
    ],
)
def test_local_times_hold_when_the_clocks_change(acme, cron, after, times):
    body = {"cron": cron, "timezone": "America/Chicago", "after": after, "count": len(times)}
    assert [time[5:] for time in acme.http.post("schedules/preview", json=body).json()["times"]] == times


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"cron": "61 * * * *"}, "minute"),
        ({"cron": "every day"}, "five fields"),
        ({"timezone": "Europe/Londn"}, "Did you mean `Europe/London`"),
        ({"cron": "0 0 30 2 *"}, "never comes"),
        ({"cron": "", "at": "2001-01-01T08:00"}, "has passed"),
        ({"cron": "", "at": "2030-02-30T08:00"}, "out of range"),
        ({"cron": "0,1 8 * * *"}, "5 minutes apart"),
        ({"every_minutes": 60}, "exactly one"),
        ({"prompt": ""}, "needs a `prompt`"),
        ({"slack": True}, "not connected"),
        ({"webhook_url": "ftp://a"}, "http or https"),
        ({"webhook_url": "https://127.0.0.2/hook"}, "not a public address"),
        ({"email_to": ["(a)@b..co"]}, "a bare address"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(acme, fields, cause):
    reply = acme.http.post("schedules", json={"prompt": "Hi", "cron": YEARLY, **fields})
    assert reply.status_code == 400 and cause in reply.json()["error"]["message"]


def test_null_clears_a_destination_and_leaves_the_timing(stack, acme):
    schedule = create(acme, webhook_url="http://127.0.0.1/hook", condition="Leads fall")
    changed = acme.http.patch(f"schedules/{schedule['id']}", json={"webhook_url": None, "cron": None}).json()
    assert (changed["webhook_url"], changed["condition"], changed["cron"]) == (None, "Leads fall", YEARLY)


def test_only_its_owner_reads_a_webhooks_url(stack, acme):
    acme.http.post("invitations", json={"email": "hooks@acme.example"}).raise_for_status()
    owner, url = stack.client("acme", "hooks@acme.example"), "http://127.0.0.1/hook/hush"
    stack.script = acting(Call("save_schedule", {"prompt": "Leads?", "cron": YEARLY, "webhook_url": url}))
    [approval] = owner.pending(run_id := owner.send(owner.conversation(), "Post it yearly"))
    shown = acme.http.get(f"approvals/{approval['id']}").json()
    assert (approval["arguments"]["webhook_url"], shown["arguments"]["webhook_url"]) == (url, "127.0.0.1/…")
    assert "edit" not in shown["decisions"]
    assert acme.decide(approval, "edit", arguments=shown["arguments"]).status_code == 403
    replies = [acme.decide(approval, arguments=shown["arguments"])]
    owner.finished(run_id)
    [schedule] = owner.http.get("schedules").json()["results"]
    assert schedule["webhook_url"] == url
    replies += map(acme.http.get, ("approvals", "schedules", "audit"))
    pages = (
        "approvals/approval/",
        f"approvals/approval/{approval['id']}/change/",
        f"scheduler/schedule/{schedule['id']}/change/",
    )
    admin = signed_in(stack, "acme", "admin@acme.example")
    replies += [admin.get(f"/admin/{page}") for page in pages]
    assert [(each.status_code, "hush" in each.text) for each in replies] == [(200, False)] * 7


def test_an_edit_is_checked_before_it_counts_and_gets_its_own_summary(stack, acme):
    stack.script = acting(Call("save_schedule", {"prompt": "Leads?", "cron": "0 8 * * 1"}))
    [approval] = acme.pending(run_id := acme.send(acme.conversation(), "Every Monday"))
    refused = acme.decide(approval, "edit", arguments={"prompt": "Leads?", "cron": "0 25 * * 1"})
    assert refused.status_code == 400 and "hour" in refused.text
    edited = acme.decide(approval, "edit", arguments={"prompt": "Leads?", "cron": "0 17 * * 5"})
    assert "At 17:00 on Friday" in edited.json()["summary"]
    assert acme.finished(run_id)["approvals"][0]["outcome"] == "done"


def test_one_made_in_chat_is_emailed_with_its_expired_token_refreshed(stack, acme, crm):
    url = acme.http.post("integrations/crm/connect", json={}).json()["authorization_url"]
    httpx.get(stack.url + crm.consent(url)).raise_for_status()
    wanted = {"prompt": "Last week's leads", "cron": "0 8 * * 1", "email_to": ["admin@acme.example"]}
    stack.script = acting(Call("save_schedule", wanted))
    [approval] = acme.pending(
        run_id := acme.send(conversation := acme.conversation(), "Every Monday at 8, email me")
    )
    assert (
        "At 08:00 on Monday (Asia/Tokyo)" in approval["summary"] and approval["summary"].count("Mon 20") == 3
    )
    acme.decide(approval)
    acme.finished(run_id)

    [schedule] = acme.http.get("schedules").json()["results"]
    stack.script = brain(Say(calls=[use("crm.leads")]), Say("We got 42 leads [r1]."))
    crm.expire()
    make_due(stack, schedule)
    [message] = eventually(lambda: stack.mail.messages)
    assert (message["To"], message["Subject"]) == ("admin@acme.example", "Last week's leads")
    assert "We got 42 leads." in message.get_body(["plain"]).get_content()
    assert crm.refreshes == 1
    relayed = [event["data"] for event in acme.events(conversation, runs=2) if event["type"] == "finalize"][
        -1
    ]
    assert relayed["citations"][0]["rows"] == [["There were 42 leads."]]


def test_a_webhook_is_signed_and_a_condition_keeps_it_quiet(stack, acme):
    posts = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(204)
            self.end_headers()

    with http_server(Hook) as server:
        hook = f"{server.url}/hook"
        quiet, loud = (
            create(acme, prompt=name, condition="Leads fall", webhook_url=hook) for name in ("quiet", "loud")
        )
        stack.script = lambda prompt: Say(
            "Condition not met." if "quiet" in prompt.question else "They fell."
        )
        make_due(stack, quiet), make_due(stack, loud)
        eventually(lambda: posts and [each["status"] for each in history(acme, quiet)] == ["quiet"])
    [(headers, body)] = posts
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    signature = hmac.digest(base64.b64decode(loud["webhook_secret"][6:]), signed, "sha256")
    assert headers["webhook-signature"] == "v1," + base64.b64encode(signature).decode()
    assert json.loads(body)["answer"] == "They fell."


def test_a_report_that_is_turned_away_for_now_goes_later_and_a_breakdown_is_in_doubt(stack, acme):
    def delivery(channel):
        of_it = "SELECT d.status, refusals FROM scheduler_delivery d JOIN scheduler_occurrence o ON o.id = occurrence_id"
        return stack.sql(f"{of_it} WHERE schedule_id = %s AND channel = %s", schedule["id"], channel)

    with slack_server() as hook:
        hook.answer, stack.mail.deferrals["jo@example.com"] = (500, "", {}), 3
        schedule = create(acme, email_to=["jo@example.com"], webhook_url=hook.url)
        make_due(stack, schedule)
        eventually(lambda: (delivery("email"), delivery("webhook")) == ([("waiting", 1)], [("unknown", 0)]))
        stack.sql("UPDATE scheduler_delivery SET not_before = now()")
        eventually(lambda: delivery("email") == [("done", 1)])
    assert (stack.mail.recipients.count(["jo@example.com"]), hook.requests) == (1, 1)


def test_after_downtime_one_catches_up_and_the_rest_are_missed(stack, acme):
    schedule = create(acme, cron="", every_minutes=60)
    make_due(stack, schedule, datetime.now(UTC) - timedelta(minutes=190))
    assert [each["status"] for each in settled(acme, schedule, 4)] == ["done", "missed", "missed", "missed"]


def test_it_does_not_overlap_its_own_run(stack, acme, gate):
    stack.script = lambda prompt: gate.wait() and Say("Done.")
    make_due(stack, schedule := create(acme))
    eventually(lambda: stack.requests)
    make_due(stack, schedule)
    eventually(lambda: len(history(acme, schedule)) == 2)
    gate.set()
    assert [each["status"] for each in settled(acme, schedule, 2)] == ["skipped", "done"]


def test_repeated_failures_pause_it_and_say_why(stack, acme):
    stack.script = lambda prompt: Fail(401, "The key is wrong.")
    schedule = create(acme)
    for count in (1, 2):
        make_due(stack, schedule)
        eventually(lambda count=count: len(stack.mail.messages) == count)
    shown = acme.http.get(f"schedules/{schedule['id']}").json()
    assert shown["status"] == "paused" and "2 times in a row" in shown["paused_because"]
    assert "paused until you resume it" in stack.mail.messages[1].get_content()
    assert acme.http.patch(f"schedules/{schedule['id']}", json={"paused": False}).json()["status"] == "active"


def test_an_action_notifies_the_owner_and_expires_at_the_next_occurrence(stack, acme):
    stack.script = acting(email())
    make_due(stack, schedule := create(acme, cron="", every_minutes=60))
    [notice] = eventually(lambda: stack.mail.messages)
    [approval] = acme.pending(run_id := history(acme, schedule)[0]["run_id"])
    assert notice["To"] == "admin@acme.example" and approval["id"] in notice.get_content()
    [next_time, *_] = acme.http.get(f"schedules/{schedule['id']}").json()["next_times"]
    assert datetime.fromisoformat(approval["expires_at"]) == datetime.fromisoformat(next_time)
    stack.sql("UPDATE approvals_approval SET expires_at = now() WHERE id = %s", approval["id"])
    assert acme.finished(run_id)["status"] == "cancelled"
    assert len(stack.mail.messages) == 1


def test_a_removed_members_schedule_stops(stack, acme):
    schedule = create(stack.client("acme", "member@acme.example"))
    removing = "UPDATE tenants_member SET active = %s WHERE email = 'member@acme.example'"
    stack.sql(removing, False)
    make_due(stack, schedule)
    eventually(lambda: acme.http.get(f"schedules/{schedule['id']}").json()["status"] == "paused")
    stack.sql(removing, True)
    assert history(acme, schedule) == []


def test_the_admin_runs_one_now_and_shows_its_history(stack, acme):
    schedule, page = create(acme), "/admin/scheduler/schedule/"
    outsider, admin = (
        signed_in(stack, "birch", "admin@birch.example"),
        signed_in(stack, "acme", "admin@acme.example"),
    )
    for who in (outsider, admin):
        who.submit(page, action="run_now", _selected_action=schedule["id"])
    settled(acme, schedule)
    assert "All is well." in admin.get(f"{page}{schedule['id']}/change/").text
    assert "All is well." not in outsider.get(f"{page}{schedule['id']}/change/").text


def test_flower_needs_a_login_and_shows_no_tenants_text(stack, acme):
    stack.start("flower", arguments=["--port", str(port := free_port())], FLOWER_BASIC_AUTH="ops:secret")
    eventually(lambda: accepts_connections(port))
    url = f"http://127.0.0.1:{port}/api/tasks"
    assert httpx.get(url).status_code == 401
    stack.script = brain(delegate("SELECT count(*) AS canary FROM leads"), report_cells)

    def shown():
        count = len(stack.mail.messages)
        make_due(stack, create(acme, prompt="A canary question", email_to=["admin@acme.example"]))
        eventually(lambda: len(stack.mail.messages) > count)
        text = httpx.get(url, auth=("ops", "secret")).text
        return all(f"descant.{task}" in text for task in ("brain", "clone", "deliver")) and text

    assert "canary" not in (listed := eventually(shown)) and "descant.tick" not in listed
    stack.kill("flower")


def test_a_run_that_times_out_continues_a_bounded_number_of_times(stack, acme):
    stack.kill("worker")
    stack.start("worker", DESCANT_SCHEDULE_SECONDS=1, DESCANT_SCHEDULE_CONTINUATIONS=1)
    stack.script = lambda prompt: Say("Hmm, well", stall_after=1)
    make_due(stack, schedule := create(acme))
    eventually(lambda: stack.mail.messages)
    [occurrence] = history(acme, schedule)
    assert occurrence["status"] == "failed" and "time limit" in occurrence["answer"]
    assert occurrence["error"] == "The answer was partial. It says what is missing, and why."
    assert stack.sql("SELECT count(*) FROM agents_step WHERE run_id = %s", occurrence["run_id"]) == [(2,)]

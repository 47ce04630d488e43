"""Alerts on real beats and workers. Tests bring a check forward instead of waiting for it."""

import re

import httpx
import psycopg
import pytest

from agents.evals.scripted import Say
from tests.support.host import hosted
from tests.support.scripts import brain, call
from tests.support.shops import shops
from tests.support.toy_postgres import execute
from tests.support.waiting import eventually

TAKINGS = {"metrics": ["takings"]}
WAITING = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


@pytest.fixture(scope="module")
def company(tmp_path_factory, postgres_url, redis_url):
    processes = ("worker", "web", "beat", "beat2")
    with shops(tmp_path_factory.mktemp("alerts"), postgres_url, redis_url, processes) as stack:
        yield stack


@pytest.fixture
def stack(company):
    company.reset().sell(("Ely", 50))
    yield company
    company.sql("TRUNCATE scheduler_alert, scheduler_firing, scheduler_delivery")


class Alert:
    def __init__(self, stack, client, metric=TAKINGS, **fields):
        reply = client.http.post("alerts", json={"metric": metric, "every_minutes": 1440, **fields})
        assert reply.status_code == 201, reply.text
        self.stack, self.http, self.id = stack, client.http, reply.json()["id"]
        self.path = f"alerts/{self.id}"
        self.settled()

    def make_due(self):
        self.stack.sql("UPDATE scheduler_alert SET next_due_at = now() WHERE id = %s", self.id)

    def settled(self):
        """Once it has been checked, and what it had to tell has left."""
        due = "SELECT 1 FROM scheduler_alert WHERE next_due_at <= now()"
        unsent = "SELECT 1 FROM scheduler_delivery WHERE status = 'waiting' OR status = 'started'"
        eventually(lambda: not self.stack.sql(f"{due} UNION {unsent}"))
        return self.http.get(self.path).json()

    def checked(self, *orders):
        if orders:
            self.stack.sell(*orders)
        self.make_due()
        return self.settled()

    def firings(self):
        return self.http.get(f"{self.path}/firings").json()["results"]


def mails(stack):
    return [message.get_content().replace("\r", "") for message in stack.mail.messages]


def test_it_fires_exactly_once_across_a_kill_two_beats_and_a_hovering_value(stack, acme):
    alert = Alert(stack, acme, above=100)
    assert (alert.settled()["state"], alert.settled()["values"][0]["value"]) == ("ok", "50")

    def lapse():
        stack.sql("UPDATE scheduler_alert SET claimed_at = claimed_at - interval '1 hour'")

    # A lock holds the check in its query. Its worker dies there, and then two checks of the next one overlap.
    stack.sell(("Ely", 101))
    with (
        psycopg.connect(stack.source_url) as holder,
        psycopg.connect(stack.source_url, autocommit=True) as looker,
    ):
        holder.execute("LOCK orders")
        alert.make_due()
        eventually(lambda: looker.execute(WAITING).fetchone()[0])
        stack.kill("worker")
        stack.start("worker")
        looker.execute(WAITING.replace("count(*)", "pg_terminate_backend(pid, 5000)"))
        for overlapping in (1, 2):
            lapse()
            eventually(lambda count=overlapping: looker.execute(WAITING).fetchone()[0] >= count)
        assert stack.mail.messages == []

        # The next dies after the mail server has the message, and before it has said so.
        with stack.mail.holding() as arrived:
            holder.rollback()
            assert arrived.wait(60)
            stack.kill("worker")
    stack.start("worker")
    stack.sql("UPDATE scheduler_delivery SET touched_at = now() - interval '1 hour'")

    for total in (99, 101, 100, 96, 103):
        assert alert.checked(("Ely", total))["state"] == "crossed"
    assert [each["delivery"]["status"] for each in alert.firings()] == ["unknown"]
    assert len(stack.mail.messages) == 1

    assert alert.checked(("Ely", 80))["state"] == "ok"
    alert.checked(("Ely", 120))
    assert [re.search(r"is (\d+) GBP", text)[1] for text in mails(stack)] == ["101", "120"]
    assert stack.model.requests == []


def test_its_message_gives_the_value_the_threshold_the_driver_and_a_way_to_stop(stack, acme):
    steady = [(town, 10, days) for town in ("Hull", "York", "Bath") for days in (1, 2) for _ in range(40)]
    stack.sell(*steady, *[("Ely", 10, 2)] * 90, ("Ely", 0.5, 1))
    to = ["ann@acme.example", "admin@acme.example"]
    alert = Alert(
        stack, acme, TAKINGS | {"period": "yesterday"}, below=1500.25, email_to=to, title="Low\r\n<b>"
    )
    [text] = mails(stack)
    assert "Takings is 1,200.50 GBP, which is below the threshold of 1,500.25 GBP." in text
    assert "it went from 2,100 GBP to 1,200.50 GBP.\n- town Ely went from 900 GBP to 0.50 GBP" in text
    assert (stack.mail.messages[0]["Subject"], stack.mail.recipients) == ("Alert: Low <b>", [to])

    stop = re.search(r"Stop these emails: (\S+)", text)[1]
    assert "Stop sending it to ann@" in httpx.get(stop).text and alert.settled()["email_to"] == to
    assert "This alert no longer goes to ann@" in httpx.post(stop, data={"address": to[0]}).text
    assert alert.settled()["email_to"] == to[1:]
    assert acme.http.delete(alert.path).status_code == 204
    assert (acme.http.get(alert.path).status_code, httpx.get(stop).status_code) == (404, 404)


def test_a_failing_source_and_a_null_are_never_read_as_zero(stack, acme):
    stack.sell(("Ely", 50, 3))
    empty = Alert(stack, acme, {"metrics": ["average_order"], "period": "yesterday"}, below=10)
    assert empty.settled()["state"] == "no_value"
    alert = Alert(stack, acme, {"metrics": ["costs"]}, below=1)
    execute(stack.source_url, "ALTER TABLE orders RENAME cost TO gone")
    try:
        found = alert.checked()
        assert (found["state"], found["values"], mails(stack)) == ("failing", [], [])
        alert.checked(), alert.checked()
    finally:
        execute(stack.source_url, "ALTER TABLE orders RENAME gone TO cost")
    [text] = mails(stack)
    assert "can't be checked" in text and "below" not in text
    plain = hosted(stack, stack.host, "acme", "admin@acme.example")
    shown = text + plain.http.get(alert.path).text + plain.http.get(f"{alert.path}/firings").text
    assert "Its data source" in shown and not re.search("zzquery|SELECT|orders", shown)
    stack.sql("DELETE FROM stores_circuit")
    assert (alert.checked()["state"], len(mails(stack))) == ("ok", 1)


def test_each_segment_fires_alone_and_one_without_rows_is_zero(stack, acme):
    stack.sell(("Ely", 50), ("Hull", 50), ("York", 5))
    alert = Alert(stack, acme, TAKINGS | {"by": ["town"]}, below=10)
    alert.checked(("Ely", 50), ("York", 6))
    told = [re.findall(r"Takings for town (\w+) is (\d+)", text) for text in mails(stack)]
    assert told == [[("York", "5")], [("Hull", "0")]]


@pytest.mark.parametrize("dates", [{"period": "today"}, {"period": "the past 30 days", "grain": "day"}])
def test_a_total_is_not_low_until_its_period_is_over(stack, acme, dates):
    stack.sell(("Ely", 3), ("Ely", 70, 1))
    alert = Alert(stack, acme, TAKINGS | dates, below=100)
    assert (alert.settled()["state"], mails(stack)) == ("early", [])
    stack.sql(
        "UPDATE scheduler_alert SET period_start = period_start - 1"
    )  # As if midnight had passed since.
    alert.checked(), alert.checked()
    [text] = mails(stack)
    assert "Takings is 70 GBP" in text and "still running" not in text


def test_it_reads_under_its_owners_rights_at_that_moment(stack, acme):
    mover, watcher = stack.put("mover", group=None), stack.put("watcher", group=None)
    to = ["mover@acme.example", "watcher@acme.example"]
    stack.sell(("Ely", 50), ("Hull", 7777))
    wide = Alert(stack, mover, TAKINGS | {"by": ["town"]}, above=100, email_to=to)
    costs = Alert(stack, mover, {"metrics": ["costs"]}, above=100)
    hull = stack.client("acme", "hull@acme.example")
    assert acme.http.get(wide.path).status_code == 200
    for outsider in (hull, watcher, stack.client("birch")):
        assert {outsider.http.request(verb, wide.path).status_code for verb in ("GET", "DELETE")} == {404}

    stack.put("mover", group="manager", attributes={"town": "Ely"})
    stack.put("watcher", group="manager", attributes={"town": "Hull"})
    assert not re.search("Hull|7,?777", str([wide.settled(), wide.firings()]))
    assert wide.checked(("Ely", 150), ("Hull", 7777))["values"] == [
        {"by": ["Ely"], "value": "150", "crossed": True}
    ]
    assert stack.mail.recipients == [to, to[:1]] and "Hull" not in mails(stack)[1]
    assert "present rights" in costs.checked()["error"]

    stack.host.delete("tenants/acme/members/mover@acme.example").raise_for_status()
    wide.http = acme.http
    assert wide.checked()["paused_because"] == "Its owner is no longer a member."
    assert acme.http.patch(wide.path, json={"paused": False}).status_code == 409


def test_pausing_stops_checks_and_resuming_repeats_nothing(stack, acme):
    alert = Alert(stack, acme, above=10)
    assert acme.http.patch(alert.path, json={"paused": True}).json()["next_due_at"] is None
    stack.sell(("Ely", 60))
    acme.http.patch(alert.path, json={"paused": False}).raise_for_status()
    assert (alert.settled()["values"][0]["value"], len(mails(stack))) == ("60", 1)


def test_what_could_never_work_is_refused(stack, acme):
    for fields, cause in (
        ({"above": None}, "either `above` or `below`"),
        ({"below": 1}, "either `above` or `below`"),
        ({"above": "NaN"}, "finite"),
        ({"above": 1e300}, "24 digits"),
        ({"every_minutes": 0}, "every_minutes"),
        ({"metric": {"metrics": ["takings", "costs"]}}, "one metric"),
        ({"metric": {"metrics": ["nothing"]}}, "no metric"),
        ({"metric": TAKINGS | {"period": "soon"}}, "not a period"),
        ({"metric": TAKINGS | {"filters": {"town": ["Elly"]}}}, "no value"),
        ({"email_to": ["jo@example.com"]}, "Without the `email` integration"),
        ({"email_to": ["ely@acme.example"]}, "whose rights don't reach"),
    ):
        reply = acme.http.post("alerts", json={"metric": TAKINGS, "above": 1} | fields)
        assert (reply.status_code, cause in reply.text) == (400, True), reply.text
    assert acme.http.get("alerts").json()["results"] == []


def test_it_is_set_and_ended_in_words_once_approved(stack, acme):
    plain = hosted(stack, stack.host, "acme", "ann@acme.example")
    asked = {"metric": "takings", "period": "this month", "above": 900, "email_to": ["admin@acme.example"]}
    stack.script = brain(call("set_alert", **asked), Say("Set."))
    [approval] = plain.pending(
        run_id := plain.send(plain.conversation(), "Tell the boss if takings pass 900")
    )
    assert (
        "Takings (this month) goes above 900 GBP. Checked every hour. Sent to admin@" in approval["summary"]
    )
    assert plain.http.get("alerts").json()["results"] == []
    assert (
        plain.decide(approval, "edit", arguments=asked | {"email_to": ["ely@acme.example"]}).status_code
        == 400
    )
    plain.decide(approval, "edit", arguments=approval["arguments"] | {"every_minutes": 5}).raise_for_status()
    plain.finished(run_id)
    [alert] = plain.http.get("alerts").json()["results"]
    assert (alert["above"], alert["every_minutes"], alert["metric"]["period"]) == (900, 5, "this month")

    stack.script = brain(call("list_schedules"), call("cancel_schedule", id=alert["id"]), Say("Ended."))
    [approval] = plain.pending(run_id := plain.send(plain.conversation(), "Stop that alert"))
    assert alert["id"] in stack.requests[-1].tool_results[0]
    plain.decide(approval).raise_for_status()
    assert (plain.finished(run_id)["status"], plain.http.get("alerts").json()["results"]) == ("done", [])


def test_a_check_that_was_due_before_a_restore_waits_for_the_operator(stack, acme):
    alert = Alert(stack, acme, above=100)
    stack.sell(("Ely", 150))
    stack.sql("INSERT INTO approvals_restore (at) VALUES (now())")
    stack.sql("UPDATE scheduler_alert SET next_due_at = now() - interval '1 minute'")
    alert.settled()
    assert mails(stack) == [] and "Takings above 100 GBP" in stack.descant("held").stdout
    stack.descant("held", "--release", "all")
    alert.settled()
    assert len(mails(stack)) == 1

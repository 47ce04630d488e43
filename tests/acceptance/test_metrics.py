"""Metrics in a turn, over REST and /mcp, on the command line and in the admin."""

import json
import re

import httpx
import pytest
import yaml

from agents.evals.scripted import Say
from tests.acceptance.test_exposure import signed_in
from tests.acceptance.test_mcp_server import call as call_mcp
from tests.support.browser import give_login
from tests.support.client import of_type
from tests.support.databases import scratch_database
from tests.support.host import hosted
from tests.support.scripts import brain, call, delegate, finalize, fixed_role, query, report_cells, sent
from tests.support.toy_postgres import execute

SCHEMA = """
    CREATE TABLE towns (id int PRIMARY KEY, org int, name text);
    CREATE TABLE orders (
        id serial PRIMARY KEY, org int, town_id int REFERENCES towns, status int, total_cents int, created_at timestamptz
    );
    INSERT INTO towns VALUES (1, 1, 'St John''s'), (2, 1, 'Ely'), (3, 1, '*Wye* 2'), (4, 2, 'Hull');
    INSERT INTO orders (org, town_id, status, total_cents, created_at)
    SELECT org, town, status, 1050, at::timestamptz FROM (VALUES
        (1, 1, 1, '2025-02-10', 200), (1, 2, 1, '2025-02-10', 100), (1, 3, 1, '2025-02-10', 50),
        (1, 1, 1, '2025-03-10', 200), (1, 2, 1, '2025-03-10', 10), (1, 3, 1, '2025-03-10', 50),
        (1, 1, 0, '2025-03-10', 7), (2, 4, 1, '2025-03-10', 9)
    ) AS v(org, town, status, at, n), generate_series(1, n)
"""
COMPANY = """
sources:
  tills: {kind: postgres, url: "URL", tables: {towns: {tenant: org}, orders: {tenant: org}}}
metrics:
  takings:
    description: Paid orders, by the day of the order.
    unit: GBP
    source: tills
    table: orders
    sum: total_cents / 100.0
    where: status = 1
    time: created_at
    by: {town: town_id.name}
  margin: {formula: 0 - takings}
  effort: {source: tills, table: orders, sum: "status * interval '90 minutes'", time: created_at, by: {town: town_id.name}}
tenants:
  teak: {name: Teak, sources: {tills: 1}, members: {admin@teak.example: admin, a@teak.example: member}}
  ash: {name: Ash, sources: {tills: 2}, members: {admin@ash.example: admin}}
"""
MARCH = {"metrics": ["takings"], "period": "March 2025"}
DEFINED = [{"name": "takings", "description": "Paid orders, by the day of the order.", "unit": "GBP"}]


@pytest.fixture(scope="module", autouse=True)
def company(shared_stack, postgres_url):
    with scratch_database(postgres_url) as url:
        execute(url, SCHEMA)
        shared_stack.apply(COMPANY.replace("URL", url))
        yield
        shared_stack.sql("DELETE FROM metrics_metric")  # `doctor` would run them in later tests.


@pytest.fixture
def teak(stack):
    stack.script = brain(Say("From the brain."))
    yield stack.client("teak", "a@teak.example")
    stack.sql("UPDATE tenants_tenant SET engine = ''")


def test_the_brain_is_shown_metrics_and_the_evidence_says_which_figure_is_defined(stack, teak, backend):
    stack.script = brain(call("metric", **MARCH), query("SELECT count(*) FROM orders", "tills"), report_cells)
    plain = hosted(stack, backend, "teak", "b@teak.example")
    run = plain.ask("Did we do well?")
    assert '<metric name="takings" source="tills" unit="GBP">\nPaid orders' in stack.requests[0].turn_text
    assert "Covers 2025-03-01 to 2025-03-31. takings is in GBP." in stack.requests[1].tool_results[0]
    defined, written = run["citations"]
    assert (defined["id"], defined["basis"], defined["metrics"], written["basis"]) == (
        "r1",
        "metric",
        DEFINED,
        "query",
    )
    assert float(defined["rows"][0][0]) == 2730 and "query" not in defined
    assert [figure["verified"] for figure in run["figures"]] == [True, True]


def test_a_tenant_without_its_source_is_shown_none(stack, acme):
    stack.script = brain(call("metric", **MARCH), Say("No."))
    acme.ask("Takings in March 2025")
    assert "<metric name" not in sent(stack.requests[0])
    assert "There is no metric" in stack.requests[1].tool_results[0]
    assert acme.http.get("metrics").json() == {"results": []}


def test_clones_the_fixed_engine_and_quick_queries_have_the_tool(stack, teak):
    def clone(prompt):
        assert '<metric name="takings"' in prompt.turn_text
        return Say("Found it.") if prompt.calls_so_far else call("metric", **MARCH)

    def fixed(prompt):
        if fixed_role(prompt) == "analyst":
            return finalize("They were 2,730 [r1].")
        assert '<metric name="takings"' in prompt.turn_text
        return (
            delegate("Takings", source="tills") if fixed_role(prompt) == "triage" else call("metric", **MARCH)
        )

    stack.script = brain(delegate("Takings", source="tills"), finalize("They were 2,730 [r1]."), clone=clone)
    stack.fixed = fixed
    for engine in ("brain", "fixed"):
        stack.sql("UPDATE tenants_tenant SET engine = %s WHERE slug = 'teak'", engine)
        run = teak.ask("Did we do well?")
        assert (run["engine"], run["citations"][0]["metrics"], run["figures"][0]["verified"]) == (
            engine,
            DEFINED,
            True,
        )
    assert float(teak.http.post("quick", json={"question": "Takings?"}).json()["rows"][0][0]) == 2730


def test_a_change_is_explained_as_a_citable_result_with_a_chart(stack, teak):
    stack.script = brain(
        call("explain_change", metric="takings", period="March 2025"),
        finalize("Takings fell by 945 [r1], and Ely went from 1,050 to 105 [r1]. [f1]"),
    )
    run = teak.ask("Why did takings fall in March 2025?")
    assert run["citations"][0]["rows"][1] == ["driver", "town: Ely", 1050, 105, -90, -945, 100]
    assert [figure["verified"] for figure in run["figures"]] == [True] * 3
    assert "Write [f1]" in stack.requests[1].tool_results[0]
    assert httpx.get(run["files"][0]["url"], headers=teak.headers).content.startswith(b"\x89PNG")


def test_a_loss_that_shrinks_is_a_rise(stack, teak):
    stack.script = brain(call("explain_change", metric="margin", period="March 2025"), finalize("Ely [r1]."))
    rows = teak.ask("Why did the margin move?")["citations"][0]["rows"]
    assert rows[1] == ["driver", "town: Ely", -1050, -105, 90, 945, 100]


@pytest.mark.parametrize("question", ["effort in March 2025", "effort by town in March 2025"])
def test_a_plain_answer_gives_a_duration_in_words(teak, question):
    run = teak.ask(question)
    assert re.search(r"\b(390|300) hours", run["answer"])
    assert run["figures"] and all(figure["verified"] for figure in run["figures"])


def test_a_plain_question_needs_no_model_and_can_be_followed_up(stack, teak):
    conversation = teak.conversation()
    runs = [
        teak.ask(question, conversation)
        for question in (
            "takings by town, March 2025 vs February 2025",
            "What were St John's takings in March 2025?",
        )
    ]
    assert runs[0]["answer"].splitlines() == [
        "Takings by town, in March 2025, against February 2025 [r1][r2]:",
        "",
        "| Town | Takings, GBP, March 2025 | Takings, GBP, February 2025 |",
        "| --- | ---: | ---: |",
        r"| \*Wye\* 2 | 525 | 525 |",
        "| Ely | 105 | 1,050 |",
        "| St John's | 2,100 | 2,100 |",
    ]
    assert runs[1]["answer"] == "Takings for town St John's: **2,100 GBP** in March 2025 [r3]."
    assert all(figure["verified"] for run in runs for figure in run["figures"]) and runs[1]["figures"]
    assert stack.model.requests == []
    assert of_type(teak.events(conversation), "tool_call")[0]["tool"] == "metric"

    # The last question picked out a town, which this one may still mean.
    assert teak.ask("Takings in February 2025", conversation)["answer"] == "From the brain."
    assert "Only where town is St John's" in sent(stack.requests[0])


@pytest.mark.parametrize("question", ["Takings in Hull in March 2025", "Takings in March 2025 excluding Ely"])
def test_a_word_that_is_not_accounted_for_goes_to_the_brain(teak, question):
    assert teak.ask(question)["answer"] == "From the brain."


def test_rest_and_mcp_give_each_tenant_its_own_value_and_the_nearest_names(stack, teak):
    for client, value in ((teak, 2730), (stack.client("ash"), 94.5)):
        assert float(client.http.post("metrics/query", json=MARCH).json()["rows"][0][0]) == value
        assert float(call_mcp(client, "metric", **MARCH).structured_content["rows"][0][0]) == value
    assert call_mcp(teak, "list_metrics").structured_content == teak.http.get("metrics").json()
    change = {
        "metric": "takings",
        "start": "2025-03-01",
        "end": "2025-04-01",
        "against": {"period": "February 2025"},
    }
    explained = teak.http.post("metrics/explain", json=change).json()
    assert (explained["drivers"][0]["by"], explained["drivers"][0]["share"]) == ({"town": "Ely"}, 1)
    assert call_mcp(teak, "explain_change", **change).structured_content == explained
    for wrong, told in (
        ({"metrics": ["taking"]}, "Metrics: effort, margin, takings."),
        ({"by": ["city"]}, "Dimensions: town."),
        ({"filters": {"town": ["Hull"]}}, "Values: *Wye* 2, Ely, St John's."),
        ({"period": "lately"}, "is not a period"),
        ({"start": "2025-03-01"}, "either `period`"),
        ({"period": None, "start": "0001-01-01"}, "a year from 1900"),
    ):
        reply = teak.http.post("metrics/query", json=MARCH | wrong)
        assert (reply.status_code, told in reply.json()["error"]["message"]) == (400, True), reply.text


def test_the_command_drafts_metrics_that_apply_and_doctor_runs_each(stack):
    drafted = stack.descant("metrics", "draft", "--source", "tills").stdout
    assert yaml.safe_load(drafted)["metrics"]["order_total"]["by"] == {
        "status": "status",
        "town": "town_id.name",
    }
    stack.apply(drafted)
    asking = ("order_total", "--tenant", "teak", "--period", "March 2025", "--filter", "status=0", "--json")
    assert float(json.loads(stack.descant("metrics", "query", *asking).stdout)["rows"][0][0]) == 73.5
    assert "`new_orders` is 0 for `teak` last month" in stack.descant("doctor", check=False).stdout


def test_a_superuser_edits_a_metric_and_previews_it_as_a_member(stack):
    give_login(stack, "admin@teak.example")
    give_login(stack, "root@teak.example")
    stack.sql("UPDATE auth_user SET is_superuser = true WHERE username = 'root@teak.example'")
    root, add = signed_in(stack, "root@teak.example"), "/admin/metrics/metric/add/"
    definition = "source: tills\ntable: orders\ncount: '*'\nwhere: {} = 0\nby: {{town: town_id.name}}"
    assert "unpaid.where" in root.submit(add, name="unpaid", definition=definition.format("statos")).text
    root.submit(add, name="unpaid", definition=definition.format("status"))
    [(pk,)] = stack.sql("SELECT id FROM metrics_metric WHERE name = 'unpaid'")
    preview = f"/admin/metrics/metric/{pk}/preview/?tenant=teak&member=a@teak.example&by=town"
    assert re.findall("<td>(.*?)</td>", root.get(preview).text) == ["St John&#x27;s", "7"]
    tenants_admin = signed_in(stack, "admin@teak.example")
    assert [tenants_admin.get(path).status_code for path in (preview, add)] == [403, 403]

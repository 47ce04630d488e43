"""From a bad answer to a mend that is known to work, through the admin's own links."""

import html
import io
import re
import zipfile

import pytest
import yaml

from agents.evals.exam.schema import Exam
from agents.evals.scripted import Call, Say
from tests.support.admin import signed_in, superuser_in
from tests.support.scripts import call, email, finalize, first_cells, query, sent
from tests.support.stack import running_stack
from tests.support.waiting import eventually

COMPANY = """
sources:
  pms:
    kind: postgres
    url: {url}
    tables:
      properties: {{tenant: tenant_id, hidden: [door_code]}}
      leads: {{tenant: tenant_id, hidden: [national_id]}}
      units: {{via: {{column: property_id, table: properties, key: id}}}}
groups:
  site:
    sources: {{pms: {{leads: {{match: {{property_id: property}}}}}}}}
tenants:
  acme:
    name: Acme Living
    sources: {{pms: 1}}
    members:
      admin@acme.example: {{role: admin, group: null}}
      site@acme.example: {{group: site, attributes: {{property: 1}}}}
    integrations: {{email: {{from: bot@acme.example}}}}
  birch:
    name: Birch Homes
    sources: {{pms: 2}}
    members: {{admin@birch.example: {{role: admin, group: null}}}}
"""
HOT = "A hot lead is one that has toured."
SITES_QUESTION = "Hot leads last week <b>please</b>"
COUNT_HOT = "SELECT count(*) FROM leads WHERE status = 'toured'"
BY_NAME = (
    "SELECT count(*) AS lead_count FROM leads l JOIN properties p ON p.id = l.property_id WHERE p.name = '{}'"
)
ACTIONS = [
    email(),
    Call("write_file", {"path": "memory/notes.md", "content": "Hot."}),
    Call("save_schedule", {"prompt": "Hot?", "cron": "0 0 1 1 *"}),
    Call("board", {"title": "Hot"}),
]
#: What a trial must leave as it was.
TRACES = """agents_conversation agents_run agents_rating agents_spend agents_tooluse agents_reservation tenants_member
    approvals_approval scheduler_schedule boards_board files_file insights_observation""".split()


def script(prompt):
    def answering(sql, *more):
        if not prompt.calls_so_far:
            return Say(calls=[*query(sql).calls, *more])
        return finalize(f"It is {cells[0]}." if (cells := first_cells(prompt)) else "That is closed to me.")

    question, told = prompt.question, sent(prompt)
    if "hot" in question.lower():
        return answering(COUNT_HOT, *ACTIONS) if HOT in told else finalize("I don't know what that means.")
    if "door" in question:
        return answering("SELECT door_code FROM properties")
    if "studio" in question:
        return (
            answering("SELECT count(*) FROM units") if "1 = studio" in told else finalize("There are 4,321.")
        )
    if '<metric name="lead_count"' in prompt.turn_text and not prompt.calls_so_far:
        return call("metric", metrics=["lead_count"])
    return answering(BY_NAME.format(question.rpartition(" at ")[2]))


@pytest.fixture(scope="module")
def own(tmp_path_factory, postgres_url, redis_url, toy_url):
    """Its own, since groups, labels and metrics would reach every test on the shared one."""
    with running_stack(tmp_path_factory.mktemp("insights"), postgres_url, redis_url) as stack:
        stack.apply(company := COMPANY.format(url=toy_url))
        stack.script, stack.company, stack.root = script, company, superuser_in(stack)
        acme, site, birch = (
            stack.client("acme"),
            stack.client("acme", "site@acme.example"),
            stack.client("birch"),
        )
        acme.http.put("files/memory/taste.md", json={"content": "Be brief."}).raise_for_status()
        stack.runs = {
            text: client.ask(text)
            for client, text in (
                (acme, "How many hot leads do we have?"),
                (site, SITES_QUESTION),
                (birch, "Count our hot leads"),
                *((acme, f"What is the door code{more}?") for more in ("", " now", " today", " this week")),
                (acme, "How many studios are there?"),
                *((acme, f"Enquiries at {name}") for name in ("Alder Court", "Quay House", "Alder Annex")),
            )
        }
        eventually(
            lambda: stack.sql("SELECT count(cluster_id), count(*) FROM insights_observation") == [(8, 11)]
        )
        yield stack
        assert "Traceback" not in stack.logs()


@pytest.fixture
def root(own):
    own.reset().script = script
    return own.root


def follow(root, page, words):
    return root.get(
        html.unescape(re.search(rf'href="([^"]+)"[^>]*>[^<]*{words}', page.text, re.IGNORECASE)[1])
    )


def drafted(page):
    return html.unescape(re.search(r"<textarea[^>]*>\n(.*?)</textarea>", page.text, re.DOTALL)[1])


def press(root, page, button, **typed):
    shown = dict(re.findall(r'<input type="\w+" name="(id|name|limit)" value="([^"]*)"', page.text))
    shown["tenant"] = "".join(re.findall(r'<option value="([^"]*)" selected', page.text))
    return root.submit(str(page.url), **{**shown, "text": drafted(page), button: "yes", **typed})


def finished(root, page):
    assert "/trials/" in str(page.url), re.findall("errornote.*", page.text)
    eventually(lambda: "The trial has finished" in root.get(str(page.url)).text, 60)
    return root.get(str(page.url))


def draft_for(own, question, kind):
    return follow(own.root, own.root.get(f"/admin/agents/run/{own.runs[question]['id']}/change/"), kind)


def test_groups_are_ranked_by_people_and_follow_ratings(own, root):
    overview = follow(root, root.get("/admin/"), "Insights overview").text
    ranked = re.findall(r'groups/\d+/">(.*?)</a></th>\s*<td.*?>(\d+)</td>\s*<td.*?>(\d+)', overview)
    assert [(people, times) for _, people, times in ranked] == [("3", "3"), ("1", "4"), ("1", "1")]
    assert "hot" in ranked[0][0].lower() and "refused: 4" in overview and "unverified figures: 1" in overview
    assert re.search(r"acme, week of [^:]+: 10<", overview)
    assert "&lt;b&gt;please" in follow(root, root.get("/admin/insights/"), "hot leads").text
    assert "door" not in root.get("/admin/insights/?tenant=birch").text

    rating = f"runs/{own.runs['Enquiries at Quay House']['id']}/rating"
    own.client("acme").http.put(rating, json={"score": "down"}).raise_for_status()
    eventually(lambda: "Quay House" in root.get("/admin/insights/groups/").text)
    own.client("acme").http.delete(rating).raise_for_status()
    eventually(lambda: "Quay House" not in root.get("/admin/insights/groups/").text)


def test_only_a_superuser_has_the_pages(own):
    admin, run = signed_in(own, "acme", "admin@acme.example"), own.runs["Enquiries at Quay House"]["id"]
    assert "insights" not in admin.get("/admin/").text + admin.get(f"/admin/agents/run/{run}/change/").text
    for page in ("", "groups/", "mends/", "exam/insights.yaml", f"runs/{run}/mend/metric/"):
        assert admin.get(f"/admin/insights/{page}").status_code == 403


def test_a_trial_shows_a_fix_under_each_askers_rights_and_leaves_no_trace(own, root, gate):
    def traces():
        return {table: own.sql(f"SELECT t::text FROM {table} t ORDER BY 1") for table in TRACES}

    def held(prompt):
        if HOT in sent(prompt):
            gate.wait(60)
        return script(prompt)

    own.script = held
    editor = follow(root, follow(root, root.get("/admin/insights/"), "hot leads"), "Draft a definition")
    trial = press(root, editor, "try", text=HOT)
    assert press(root, editor, "try", text=HOT).url == trial.url
    eventually(lambda: any(HOT in told and "<user>admin@acme" in told for told in map(sent, own.requests)))
    real = own.client("acme").ask("Any hot leads?")
    assert real["answer"] == "I don't know what that means."
    own.client("acme").http.delete(f"conversations/{real['conversation_id']}").raise_for_status()
    gate.set()
    finished(root, trial)

    before = traces()
    page = finished(root, press(root, follow(root, trial, "Edit the mend"), "try")).text
    assert traces() == before and not own.mail.messages
    assert not own.sql("SELECT 1 FROM knowledge_page WHERE text = %s", HOT)
    assert "Fixed: 3 of 3" in page and "Switched off: email.send, write_file, save_schedule, board" in page
    [[whole]], [[narrow]] = (
        own.client("acme").query("pms", COUNT_HOT + more).json()["rows"]
        for more in ("", " AND property_id = 1")
    )
    assert whole != narrow == int(re.search(r"As site@acme.example.*?It is (\d+)", page, re.DOTALL)[1])
    assert any(
        HOT in told and "Be brief." in told and "<user>admin@acme" in told for told in map(sent, own.requests)
    )

    item = follow(root, root.get(str(trial.url)), "Draft an exam item")
    exam = follow(root, press(root, item, "save"), "Download the exam")
    assert Exam.model_validate(yaml.safe_load(exam.text)).items[0].gold[0].query == COUNT_HOT

    saved = root.submit(str(trial.url), save="yes")
    assert "In use" in saved.text
    assert "0 bad since" in root.get("/admin/insights/").text
    assert "Fixed: 3 of 3" in finished(root, press(root, saved, "try")).text


def test_a_trial_stops_at_its_cost_limit(own, root):
    editor = draft_for(own, "What is the door code?", "Draft a definition")
    page = finished(root, press(root, editor, "try", limit="0.01")).text
    assert "Not tried: 1 of 1" in page and "gone over its cost limit" in page and not own.requests


def test_a_label_is_tried_saved_and_outlives_apply(own, root):
    labels = "source: pms\ntable: units\nlabels: {bedrooms: {1: studio}}"
    editor = draft_for(own, "How many studios are there?", "Label")
    assert "shows no column" in press(root, editor, "try", text=labels.replace("bedrooms", "beds")).text
    assert "Fixed: 1 of 1" in finished(root, press(root, editor, "try", text=labels)).text
    mend = press(root, editor, "save", text=labels)
    assert "For descant.yaml" in mend.text

    assert (
        'Add `labels: {"bedrooms": {"1": "studio"}}` to `sources.pms.tables.units`'
        in own.apply(own.company).stderr
    )
    assert own.client("birch").ask("How many studios?")["figures"][0]["verified"]
    differing = own.company.replace("units: {via", "units: {labels: {bedrooms: {1: bedsit}}, via")
    assert "replaces the mend's label `studio`" in own.apply(differing).stderr
    assert "Replaced by descant.yaml" in root.get(str(mend.url)).text


def test_a_repeated_query_becomes_a_metric_without_its_tenants_values(own, root):
    editor = follow(root, root.get("/admin/insights/queries/"), "Draft a metric")
    text = drafted(editor)
    assert yaml.safe_load(text)["by"] == {"name": "name"} and "Alder" not in text
    for private in ("Alder Court", "Acme Living", "site@acme.example"):
        refused = press(root, editor, "save", text=text.replace("Lead count.", f"Without {private}."))
        assert "one tenant&#x27;s data" in refused.text
    assert finished(root, press(root, editor, "try")).text.count("It used the metric lead_count") == 3
    assert own.client("acme").http.get("metrics").json()["results"] == []
    press(root, editor, "save")
    assert [each["name"] for each in own.client("birch").http.get("metrics").json()["results"]] == [
        "lead_count"
    ]

    declared = "metrics: {lead_count: {source: pms, table: leads, count: '*'}}"
    assert "replaces the metric “lead_count”" in own.apply(f"{own.company}\n{declared}").stderr
    assert "would undo this" in press(root, editor, "save", id="").text


def test_a_verified_query_is_tried_before_any_real_turn_has_it(own, root):
    editor = draft_for(own, "Enquiries at Alder Court", "Verified query")
    assert "one tenant&#x27;s data" in press(root, editor, "try", tenant="").text
    assert "another tenant&#x27;s data" in press(root, editor, "try", tenant="birch").text
    finished(root, press(root, editor, "try"))
    entry = {
        "question": SITES_QUESTION,
        "queries": {"q": {"source": "pms", "query": COUNT_HOT}},
        "answer": "{q}",
    }
    editor = draft_for(own, SITES_QUESTION, "Verified query")
    assert (
        "It used the verified query"
        in finished(root, press(root, editor, "try", text=yaml.safe_dump(entry))).text
    )
    assert not own.sql("SELECT 1 FROM verified_verifiedquery")
    press(root, editor, "save", text=yaml.safe_dump(entry))
    assert own.client("acme", "site@acme.example").ask(SITES_QUESTION)["engine"] == "verified"


def test_what_is_stored_is_exported_and_goes_with_its_conversation_or_tenant(own, root):
    def rows_about(question):
        rows, id = "SELECT 1 FROM insights_{} t WHERE t::text LIKE %s", f"%{own.runs[question]['id']}%"
        return [
            name
            for name in ("observation", "meaning", "replay", "mend", "examitem")
            if own.sql(rows.format(name), id)
        ]

    [(tenant,)] = own.sql("SELECT id FROM tenants_tenant WHERE slug = 'birch'")
    export = root.submit("/admin/tenants/tenant/", action="export", _selected_action=tenant)
    replays = zipfile.ZipFile(io.BytesIO(export.content)).read("insights.replay.jsonl").decode()
    assert set(re.findall(r'"observation_id": "(.*?)"', replays)) == {own.runs["Count our hot leads"]["id"]}

    acme, deleted = own.client("acme"), "What is the door code?"
    assert rows_about(deleted) == ["observation", "meaning", "replay", "mend"]
    acme.http.delete(f"conversations/{own.runs[deleted]['conversation_id']}").raise_for_status()
    assert not rows_about(deleted)
    [passage] = acme.http.get("memory", params={"q": "Alder Court"}).json()["passages"]
    acme.http.delete(f"memory/{passage['id']}").raise_for_status()
    eventually(lambda: not rows_about("Enquiries at Alder Court"))
    own.descant("tenant", "delete", "--tenant", "birch", "--yes")
    assert not rows_about("Count our hot leads")
    assert root.get("/admin/insights/mends/").status_code == 200

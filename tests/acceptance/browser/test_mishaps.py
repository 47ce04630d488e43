"""The chat when things go astray: many conversations, no network, a stop, a deletion, another user."""

import re

import pytest
from playwright.sync_api import expect

from agents.evals.scripted import Say
from tests.support.browser import Person
from tests.support.host import hosted
from tests.support.scripts import brain, call, finalize, query
from tests.support.waiting import eventually

MARKUP = "<b>Q3</b> & <img src=x>"
BY_STATUS = "SELECT status, count(*) AS leads FROM leads GROUP BY 1"
MANY = """
    WITH made AS (
        INSERT INTO agents_conversation (id, member_id, last_seq, last_result, created_at)
        SELECT gen_random_uuid(), member_id, 0, 0, now() - n * interval '1 day'
        FROM agents_conversation, generate_series(1, 60) n WHERE id = %(id)s RETURNING id, created_at
    )
    INSERT INTO agents_run ({columns}, id, conversation_id, created_at)
    SELECT {columns}, gen_random_uuid(), made.id, made.created_at FROM made, agents_run WHERE conversation_id = %(id)s
""".replace("%(id)s", "%s").format(
    columns="""member_id, tenant_id, kind, question, engine, rights, withheld_until, may_use_verified,
        idempotency_key, state, position, continuations, repairs, finished_at"""
)


@pytest.fixture
def in_german_on_a_phone(axe, shot):
    """Draws the same state again, and checks it in both themes."""

    def check(person, text, name, *presses):
        person.page.set_viewport_size({"width": 360, "height": 760})
        person.page.locator("descant-chat").evaluate(
            "chat => { chat.style.width = 'auto'; chat.setAttribute('locale', 'de-DE') }"
        )
        for label in presses:
            person.press(label)
        expect(person.page.get_by_text(text).first).to_be_visible()
        assert person.page.evaluate("document.documentElement.scrollWidth") == 360
        axe(person.page)
        shot(person, name)

    return check


@pytest.fixture
def ann(visit, stack, anns_cookies):
    return visit(stack.url, storage_state=anns_cookies, bypass_csp=True)  # For axe.


def expire(stack, site):
    stack.sql("UPDATE tenants_apitoken SET expires_at = now() WHERE label = %s", site.tokens[-1][:14])


def test_conversations_are_dated_searched_renamed_and_folded(
    stack, site, backend, visit, in_german_on_a_phone
):
    stack.script = brain(Say("Noted."))
    site.user["member"] = "many@gum.example"
    api = hosted(stack, backend, "gum", "many@gum.example")
    oldest = api.ask("Rents in Leeds")["conversation_id"]
    twin = api.ask("Any news?")["conversation_id"]
    stack.sql(MANY, twin, twin)
    schedule = api.http.post("schedules", json={"prompt": "Weekly report", "cron": "0 0 1 1 *"}).json()["id"]
    for _ in range(2):
        api.finished(api.http.post(f"schedules/{schedule}/occurrences").json()["run_id"])
        eventually(
            lambda: (
                not stack.sql(
                    "SELECT FROM scheduler_occurrence WHERE schedule_id = %s AND status = 'open'", schedule
                )
            )
        )
    api.ask("And 100% of York?", oldest)

    cy = visit(site.origin, bypass_csp=True)
    cy.page.locator("descant-chat").evaluate("chat => { chat.style.width = '1000px' }")
    titles, search = cy.page.locator(".conversations [dir]"), cy.page.get_by_role("searchbox")
    expect(titles).to_have_text(["Rents in Leeds", "Weekly report"] + ["Any news?"] * 48)
    expect(cy.page.locator(".conversations h3")).to_contain_text(["Today", "Yesterday", "Previous 7 days"])
    cy.page.get_by_role("button", name="2 scheduled answers").click()
    cy.page.locator(".folded [data-id]").nth(1).click()
    expect(cy.answer).to_have_text("Noted.")
    cy.press("Show older")
    expect(cy.page.locator(".conversations [data-id]")).to_have_count(64)

    search.fill("york 100%")
    expect(titles).to_have_text(["Rents in Leeds"])
    titles.click()
    cy.press("Rename “Rents in Leeds”")
    cy.dialog.get_by_label("Name").fill(MARKUP)
    cy.page.keyboard.press("Enter")
    expect(titles).to_have_text([MARKUP])
    expect(cy.page.locator(".centre h2")).to_have_text(MARKUP)
    search.fill("_")
    expect(cy.page.get_by_text("No conversation matches.")).to_be_visible()
    search.fill("")

    other = Person(cy.page.context)
    other.page.goto(site.origin)
    other.ask("From another tab")
    expect(titles.first).to_have_text("From another tab")
    in_german_on_a_phone(cy, "2 geplante Antworten", "list", "Unterhaltungen")
    assert api.http.patch(f"conversations/{oldest}", json={"title": "x" * 121}).status_code == 400
    assert api.http.patch(f"conversations/{oldest}", json={"title": " "}).json()["title"] == "Rents in Leeds"
    assert stack.client("acme").http.patch(f"conversations/{oldest}", json={"title": "x"}).status_code == 404
    assert stack.client("acme").http.get("conversations", params={"like": oldest}).json()["results"] == []


def test_a_message_is_sent_once_or_goes_back_to_its_own_box(stack, ann, in_german_on_a_phone):
    stack.script = brain(Say("Noted."))
    expect(ann.box).to_be_visible()
    ann.page.route("**/api/v1/conversations", lambda route: route.abort())
    with ann.page.expect_event("requestfailed"):
        ann.say("Before it has a conversation")
    ann.page.unroute_all()
    ann.page.reload()
    ann.sees_it_end()
    first = ann.page.url

    with ann.page.expect_event("requestfailed"):  # It arrives, and its reply is lost.
        ann.page.route("**/messages", lambda route: route.fetch() and route.abort())
        ann.say("Only once")
    ann.page.goto("about:blank")
    ann.page.unroute_all(behavior="ignoreErrors")
    with ann.page.expect_response("**/messages"):
        ann.page.goto(first)
    ann.sees_it_end()
    expect(ann.page.locator(".question")).to_have_text(["Before it has a conversation", "Only once"])

    held = []
    ann.page.route("**/messages", lambda route: held.append(route))
    with ann.page.expect_request("**/messages"):
        ann.say("Refused")
    ann.press("New conversation")
    ann.box.fill("Something else")
    held[0].fulfill(status=429, json={"error": {"message": "10 messages are already waiting."}})
    expect(ann.page.get_by_role("alert")).to_contain_text("already waiting")
    expect(ann.box).to_have_value("Something else")
    ann.page.go_back()
    expect(ann.box).to_have_value("Refused")
    expect(ann.turns).to_have_count(2)

    ann.page.context.set_offline(True)
    ann.press("Good answer")
    expect(ann.page.get_by_text("can't be reached")).to_be_visible()
    ann.page.context.set_offline(False)
    expect(ann.page.get_by_text("can't be reached")).to_be_hidden()
    in_german_on_a_phone(ann, "Vorgehen anzeigen", "unsent")
    expect(ann.page.get_by_role("textbox", name="Nachricht")).to_have_value("Refused")


def test_a_stop_keeps_the_draft_and_its_file_and_asking_again_asks_once(
    stack, site, visit, in_german_on_a_phone
):
    stack.script = brain(
        query(BY_STATUS),
        call("export", result="r1", format="csv", name="Leads"),
        Say("We had 4,321 leads [r1], " + "and so on " * 100, stall_after=8),
    )
    cy = visit(site.origin, bypass_csp=True)
    cy.say("Go")
    expect(cy.answer).to_contain_text("We had 4,321")
    cy.press("Stop")
    for _ in ("as it stops", "after a reload"):
        expect(cy.turns.last).to_contain_text(
            re.compile("We had 4,321 leads,.*have not been checked", re.DOTALL)
        )
        expect(cy.turns.last.get_by_role("link", name="Leads.csv")).to_be_visible()
        expect(cy.answer.get_by_role("button")).to_have_count(0)
        cy.page.reload()
    expect(cy.answer).to_be_visible()

    stack.script = brain(Say("Noted."))
    cy.page.get_by_role("button", name="Ask again").dblclick(delay=60)
    cy.sees_it_end()
    expect(cy.turns).to_have_count(2)
    in_german_on_a_phone(cy, "Dieser Entwurf ist unfertig", "stopped")


def test_back_leaves_a_deleted_conversation_behind(stack, ann, in_german_on_a_phone):
    stack.script = brain(Say("Noted."))
    ann.ask("Kept")
    ann.press("New conversation")
    ann.ask("Doomed")
    doomed = ann.page.url
    ann.page.locator("[aria-current=true]").hover()
    ann.press("Delete “Doomed”")
    ann.press("Delete")
    expect(ann.page.locator("dialog, article, .notices .note")).to_have_count(0)
    ann.page.go_back()
    expect(ann.page.locator(".question")).to_have_text(["Kept"])
    ann.page.goto(doomed)
    expect(ann.page.get_by_text("no longer there")).to_be_visible()
    ann.page.go_back()
    expect(ann.page.locator(".question")).to_have_text(["Kept"])
    in_german_on_a_phone(ann, "Heute", "kept", "Unterhaltungen")


def test_it_starts_afresh_for_another_user_and_clears_for_none(
    stack, site, backend, visit, in_german_on_a_phone
):
    backend.put("tenants/box", json={"name": "Box", "members": {"di@box.example": {}}}).raise_for_status()
    stack.script = brain(Say("Noted."))
    cy, own = visit(site.origin, bypass_csp=True), site.user
    cy.ask("Cy's secret")
    site.user = {"tenant": "box", "member": "di@box.example"}
    expire(stack, site)
    cy.box.fill("Typed as Cy")
    cy.box.press("Enter")
    expect(cy.page.locator("nav h2")).to_have_text("Box")
    expect(cy.page.get_by_text("Cy's secret")).to_have_count(0)
    expect(cy.box).to_have_value("")
    assert not stack.sql("SELECT FROM agents_run WHERE question = 'Typed as Cy'")

    site.user = own  # In another tab, while this one's token is still good.
    cy.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(cy.page.locator(".question")).to_have_text(["Cy's secret"])
    expect(cy.box).to_have_value("Typed as Cy")

    site.user = None
    expire(stack, site)
    cy.page.evaluate("dispatchEvent(new Event('online'))")
    expect(cy.page.locator(".frame")).to_have_text(re.compile("^You have been signed out"))
    in_german_on_a_phone(cy, "Sie sind nicht angemeldet.", "signed-out")
    site.user = own
    cy.press("Erneut versuchen")
    expect(cy.turns).to_have_count(1)


def test_a_cut_result_an_export_and_a_deleted_file_each_say_what_they_are(stack, ann, in_german_on_a_phone):
    stack.script = brain(
        query("SELECT a.id, b.id AS other FROM leads a, leads b, (VALUES (1), (2)) AS twice(n)"),
        call("export", result="r1", format="csv", name="Pairs"),
        finalize("Here they are [r1]: [the pairs](f1)"),
    )
    ann.ask("Export the pairs")
    expect(ann.activity.locator(".outcome")).to_contain_text(
        ["the first 1,000 rows of more", "Pairs.csv · 1,800 rows"]
    )
    ann.answer.locator(".citation").click()
    expect(ann.dialog).to_contain_text("There were more rows")
    ann.close_dialog()
    address = ann.answer.get_by_role("link").get_attribute("href")
    ann.press("Files")
    expect(ann.dialog.get_by_role("listitem").filter(has_text="Pairs.csv")).to_contain_text(
        re.compile(r"\d, 20\d\d")
    )
    ann.press("Delete Pairs.csv")
    ann.press("Delete")
    for _ in ("at once", "after a reload"):
        expect(ann.answer).to_contain_text("the pairs is no longer there.")
        expect(ann.turns.last.locator("a")).to_have_count(0)
        ann.page.reload()
    expect(ann.activity).to_contain_text("Pairs.csv")
    in_german_on_a_phone(ann, "the pairs ist nicht mehr vorhanden.", "deleted")
    ann.page.goto(address)
    expect(ann.page.get_by_role("heading")).to_have_text("This file can't be opened")


def test_a_member_who_waits_is_told_why(stack, site, visit, acme, gate, in_german_on_a_phone):
    stack.script = lambda prompt: gate.wait() and Say("Here at last.")
    [(places,)] = stack.sql("SELECT max(places) FROM agents_worker")
    stack.sql("UPDATE agents_worker SET places = 1")
    try:
        acme.send(acme.conversation(), "The only place")
        person = visit(site.origin, bypass_csp=True)
        person.say("Any news?")
        expect(person.page.get_by_text("This message is number 1 in the queue.").first).to_be_visible()
        in_german_on_a_phone(person, "Nummer 1 in der Warteschlange", "queued")
    finally:
        stack.sql("UPDATE agents_worker SET places = %s", places)
    gate.set()
    person.sees_it_end()

"""Alerts and shares as a host's users meet them, in its widget."""

import json

import pytest
from playwright.sync_api import expect

from agents.evals.scripted import Say
from tests.support.host import host_site
from tests.support.scripts import brain, call, finalize, query, report_cells
from tests.support.shops import shops

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 390, "height": 760}, "color_scheme": "dark"}
BY_TOWN = "SELECT town, sum(total) AS takings FROM orders GROUP BY 1 ORDER BY 1"


@pytest.fixture(scope="module")
def company(tmp_path_factory, postgres_url, redis_url):
    home = tmp_path_factory.mktemp("widget")
    with (
        host_site() as site,
        shops(home, postgres_url, redis_url, DESCANT_ALLOWED_ORIGINS=site.origin) as stack,
    ):
        site.connect(stack.url, stack.key)
        stack.site = site
        stack.sell(("Ely", 4321), ("Hull", 7777))
        yield stack


@pytest.fixture
def stack(company):
    return company.reset()


@pytest.fixture
def enter(stack, visit):
    def enter(name, url=None):
        stack.site.user = {"tenant": "acme", "member": f"{name}@acme.example"}
        person = visit(url or stack.site.origin, **PHONE)
        # The host's own width and colour are not made for a dark phone.
        person.page.locator("descant-chat").evaluate(
            "chat => { chat.style.cssText = 'width: 100%; --descant-accent: initial' }"
        )
        expect(person.page.locator(".composer")).to_be_attached()
        return person

    return enter


@pytest.fixture
def sound(axe):
    def check(person):
        """Nothing in the top dialog is cut off at the side, and nobody's text has become an element."""
        assert person.dialog.locator(".body").evaluate("body => body.scrollWidth <= body.clientWidth")
        expect(person.page.locator("img[src=x]")).to_have_count(0)
        assert person.faults == []
        axe(person.page)
        person.faults.clear()  # The host's policy refuses the styles that axe itself adds.

    return check


def test_an_alert_is_set_on_a_tile_and_in_words_then_read_paused_and_deleted(stack, enter, sound, shot):
    http = stack.client("acme", "ann@acme.example").http
    board = http.post("boards", json={"title": "Shop"}).json()["id"]
    http.post(
        f"boards/{board}/tiles", json={"title": MARKUP, "metric": {"metrics": ["takings"]}}
    ).raise_for_status()
    ann = enter("ann")
    ann.press("Conversations")
    ann.press("Boards")
    ann.page.get_by_role("button", name="Shop").first.click()
    ann.press("Set an alert")
    expect(ann.dialog).to_contain_text("Now: £12,098.00")
    ann.dialog.get_by_label("Threshold").fill("12000.5")
    ann.dialog.get_by_label("Email to").fill("ely@acme.example")
    ann.press("Set the alert")
    expect(ann.dialog.get_by_role("alert")).to_contain_text("It can't email ely@acme.example")
    shot(ann, "alert-form")
    sound(ann)
    ann.dialog.get_by_label("Email to").fill("ann@acme.example, admin@acme.example")
    ann.dialog.get_by_role("button", name="Set the alert").dblclick()
    expect(ann.dialog.locator(".badge")).to_have_text(["Crossed"])
    expect(ann.dialog).to_contain_text(f"{MARKUP}CrossedTakings: above £12,000.50£12,098.00, as of")

    ann = enter("ann")
    stack.script = brain(
        call("set_alert", metric="takings", period="this month", by=["town"], below=5000), Say("Set.")
    )
    ann.say("Tell me if a town's takings this month are below 5000")
    expect(ann.dialog).to_contain_text("Takings (this month, for each town) goes below 5,000 GBP")
    shot(ann, "alert-approval")
    ann.press("Approve")
    ann.sees_it_end()
    ann.press("Conversations")
    ann.press("Alerts")
    expect(ann.dialog.locator(".badge")).to_have_text(["Waiting for the period to end", "Crossed"])
    shot(ann, "alert-list")
    sound(ann)
    ann.press("History")
    expect(ann.dialog).to_contain_text("Takings is 12,098 GBP, which is above the threshold of 12,000.5 GBP.")
    shot(ann, "alert-history")
    ann.close_dialog()
    ann.press("Pause")
    expect(ann.dialog.locator(".badge").last).to_have_text("Paused")
    ann.press(f"Delete {MARKUP}")
    ann.press("Delete")
    expect(ann.dialog.locator(".badge")).to_have_count(1)


def test_a_share_opens_in_the_widget_with_its_evidence_or_offers_its_question(stack, enter, sound, shot):
    table = "| Town | Takings |\n|---|--:|\n| Ely | 4,321 |\n| Hull | 7,777 |"
    stack.script = brain(
        query(BY_TOWN, "tills"),
        call("chart", result="r1", kind="bar", x="town", y=["takings"], title="Takings"),
        call("export", result="r1", format="csv", name="takings"),
        finalize(f"Hull leads [r1].\n\n{table}\n\n[f1]\n\n[f3]"),
    )
    ann, question = enter("ann"), f"Takings by town? {MARKUP}"
    ann.page.locator("descant-chat").evaluate("(chat, page) => { chat.context = {page} }", MARKUP)
    ann.ask(question)
    assert json.dumps(MARKUP).replace("<", "\\u003c") in stack.requests[0].turn_text
    ann.press("Share")
    ann.dialog.get_by_role("button", name="Share this answer").dblclick()
    link = ann.dialog.get_by_label("Link for colleagues")
    expect(link).to_have_count(1)
    url = link.input_value()
    assert url.startswith(f"{stack.site.origin}/?descant-share=")
    shot(ann, "share-made")
    sound(ann)

    boss = enter("admin", url)
    expect(boss.dialog.locator(".question")).to_have_text(question)
    expect(boss.dialog.locator(".drawn, img[src]")).to_be_visible()
    shot(boss, "share-open")
    sound(boss)
    with boss.page.expect_download() as download:
        boss.dialog.get_by_role("link", name="takings.csv").click()
    assert "7777" in download.value.path().read_text()
    boss.press("7,777")
    expect(boss.dialog.locator("mark")).to_have_text("7,777")
    expect(boss.dialog).not_to_contain_text("SELECT")

    stack.script = brain(query("SELECT sum(total) FROM orders", "tills"), report_cells)
    ely = enter("ely", url)
    expect(ely.dialog).to_contain_text("it is not shown")
    assert "7,777" not in ely.dialog.inner_text()
    shot(ely, "share-offered")
    ely.press("Ask it with my own access")
    ely.sees_it_end()
    expect(ely.answer).to_contain_text("4321")
    assert "descant-share" not in ely.page.url

    ann.press("Revoke")
    expect(link).to_have_count(0)
    boss.page.reload()
    expect(boss.dialog).to_contain_text("This is no longer shared")


def test_what_is_remembered_can_be_searched_and_forgotten(stack, enter, shot):
    stack.script = brain(Say("Noted."))
    for text in ("Always show florins", "The logo is turquoise"):
        stack.client("acme", "hull@acme.example").ask(text)
    hull = enter("hull")
    hull.press("Conversations")
    hull.press("Memory")
    expect(hull.dialog.get_by_role("listitem")).to_have_count(2)
    hull.dialog.get_by_role("searchbox").press_sequentially("florin")
    expect(hull.dialog.get_by_role("listitem")).to_have_count(1)
    shot(hull, "memory-search")
    hull.dialog.get_by_role("button", name="Forget").click()
    hull.press("Forget")
    expect(hull.dialog).not_to_contain_text("florins")

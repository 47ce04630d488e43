"""The admin as an operator uses it."""

import pytest
from playwright.sync_api import expect

from tests.support.admin import PASSWORD, superuser_in
from tests.support.scripts import brain, finalize, query
from tests.support.waiting import eventually

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
LONG_QUERY = (
    f"SELECT count(*) AS n FROM leads WHERE id NOT IN ({', '.join(map(str, range(-300, 0)))}, -987654)"
)


@pytest.fixture(scope="module")
def login(shared_stack):
    superuser_in(shared_stack, "olive")
    return "olive"


@pytest.fixture
def operator(stack, visit, login):
    person = visit(f"{stack.url}/admin/", viewport=LAPTOP)
    person.page.get_by_label("Password").fill(PASSWORD)
    person.page.locator("[name=username]").fill(login)
    person.page.locator("[type=submit]").click()
    return person


def follow(person, *links):
    for name in links:
        person.page.get_by_role("link", name=name, exact=True).first.click()


def test_a_bad_rating_leads_to_the_whole_story(stack, acme, operator, shot):
    stack.script = brain(
        query(LONG_QUERY),
        finalize("There are **30** <b>leads</b> [r1], not 77."),
        finalize("There are **30** <b>leads</b> [r1], not 77."),
    )
    run = acme.ask("Leads, for the story?")
    acme.http.put(f"runs/{run['id']}/rating", json={"score": "down", "comment": "Too few"}).raise_for_status()
    page = operator.page
    follow(operator, "Ratings", "Leads, for the story?", "Open the run")
    expect(page.locator(".answer strong")).to_have_text("30")
    expect(page.locator(".answer")).to_contain_text("<b>leads</b>")
    expect(page.locator(".answer .unverified")).to_contain_text("77")
    expect(page.locator(".field-rated")).to_contain_text("Bad. Too few")
    expect(page.locator(".result pre")).to_contain_text("-987654")
    expect(page.locator(".result td")).to_have_text(["30"])
    shot(operator, "admin-run")
    follow(operator, "Runs", "Bad")
    page.locator("#searchbar").fill("for the story")
    page.keyboard.press("Enter")
    expect(page.locator("#result_list tbody th")).to_have_text(["Leads, for the story?"])

    page.set_viewport_size(PHONE)
    assert page.locator("#result_list tbody th").bounding_box()["width"] > 200
    shot(operator, "admin-phone")
    page.set_viewport_size(LAPTOP)
    follow(operator, "Home", "Usage")
    expect(page.locator("#result_list .field-cost").first).to_be_in_viewport(ratio=1)
    expect(page.locator(".totals rect").first).to_be_visible()


def test_a_schedule_is_written_mended_and_run(stack, acme, operator, shot):
    stack.script, page = brain(finalize("All is well.")), operator.page
    follow(operator, "Schedules", "Add schedule")
    page.get_by_label("Owner").select_option(label="admin@acme.example of acme")
    page.get_by_label("Prompt").fill("How are the olives?")
    page.get_by_label("Cron").fill("0 8 * *")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_label("Prompt")).to_have_value("How are the olives?")
    shot(operator, "admin-schedule")
    page.get_by_label("Cron").fill("0 8 1 1 *")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("row", name="How are the olives?").get_by_role("checkbox").check()
    page.locator("select[name=action]").select_option(label="Run now")
    page.get_by_role("button", name="Go").click()
    expect(page.locator(".messagelist")).to_contain_text("Started")
    eventually(lambda: "How are the olives?" in [prompt.question for prompt in stack.requests])


def test_every_page_fits_a_laptop(operator, shot):
    page = operator.page
    shot(operator, "admin-home")
    for address in page.locator('#content-main td a, #content-main th a[href^="/admin/"]').evaluate_all(
        "links => [...new Set(links.map(link => link.href))]"
    ):
        if "/admin/" in address:
            assert page.goto(address).ok, address
            assert page.evaluate("document.documentElement.scrollWidth") <= LAPTOP["width"], address
            shot(operator, "admin-" + "-".join(address.split("/")[4:-1]))

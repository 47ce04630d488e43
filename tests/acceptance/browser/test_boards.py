"""Boards in the chat and in a host's page, on Fieldhand."""

import json
import re
import time

import pytest
from playwright.sync_api import expect

from tests.support.boards import Board
from tests.support.scripts import brain, call, finalize, query, report_cells, sent

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 375, "height": 760}, "has_touch": True, "is_mobile": True}
MARCH = {"start": "2026-03-01", "end": "2026-04-01"}
YEAR = {"start": "2026-01-01", "end": "2026-12-01"}
TILES = {
    "Revenue in March": {"metrics": ["revenue"], **MARCH},
    "Jobs completed last month": {"metrics": ["jobs_completed"], "period": "last month"},
    "MRR": {"metrics": ["mrr"]},
    "Churn": {"metrics": ["churn"], "period": "last month"},
    "Revenue by month": {"metrics": ["revenue"], "grain": "month", "by": ["region"], **YEAR},
    "Jobs by type": {"metrics": ["jobs_completed"], "by": ["job_type"], **YEAR},
}


@pytest.fixture
def stack(fieldhand_stack):
    fieldhand_stack.sql("TRUNCATE boards_board CASCADE")
    return fieldhand_stack.reset()


@pytest.fixture
def board(stack):
    board = Board(stack.client("nordwind", "owner@acct1.example"), "The business").change(shared=True)
    for title, metric in TILES.items():
        board.add(title, metric=metric)
    return board


@pytest.fixture
def arrive(stack, visit):
    def arrive(group, path="", **options):
        stack.host.user = {"tenant": "nordwind", "member": f"{group}@acct1.example"}
        return visit(f"{stack.host.origin}/{path}", **options)

    return arrive


def tile(person, title):
    return person.page.get_by_role("region", name=title, exact=True)


def titles(person):
    return person.page.locator(".tile h3")


def loaded(person):
    expect(person.page.locator(".tile").first).to_be_visible()
    expect(person.page.locator('.tile[aria-busy="true"]')).to_have_count(0)


def test_a_figure_a_table_and_a_chart_are_each_pinned_in_one_click(stack, arrive, axe, shot):
    stack.script = brain(
        call("metric", metrics=["jobs_completed"], by=["region"], period="last month"),
        query(
            "SELECT status, count(*) AS jobs FROM jobs WHERE scheduled_at >= '2026-03-01' GROUP BY 1",
            "fieldhand",
        ),
        call("chart", result="r2", kind="pie", x="status", y=["jobs"], title=f"Jobs {MARKUP}"),
        finalize("South completed {{r1.jobs_completed[South]}} [r1].\n\nBy region [r1]:\n\n{{r1}}\n\n[f1]"),
    )
    owner = arrive("owner")
    owner.ask("How did the regions do?")
    owner.answer.locator(".data-table").get_by_role("button", name="Pin to board").dblclick()
    owner.answer.locator(".drawn").get_by_role("button", name="Pin to board").click()
    expect(owner.answer.get_by_text("Pinned to “My board”.")).to_have_count(2)
    axe(owner.page)
    shot(owner, "pinned")
    (south := owner.answer.locator("button.figure").first).click()
    figure = south.text_content()
    owner.press("Pin this figure")
    owner.dialog.get_by_role("button", name="Change").click()
    owner.dialog.get_by_label("Title").fill("South")
    owner.press("Save")
    expect(owner.page.get_by_label("Title")).to_have_count(0)
    stack.reset()
    owner.dialog.get_by_role("button", name="Open the board").click()

    expect(titles(owner)).to_have_text(["How did the regions do?", f"Jobs {MARKUP}", "South"])
    expect(tile(owner, "South").locator(".big")).to_have_text(figure)
    expect(tile(owner, "South")).to_contain_text("Follows the calendar")
    expect(tile(owner, f"Jobs {MARKUP}")).to_contain_text("Fixed dates, as pinned on")
    expect(tile(owner, f"Jobs {MARKUP}").locator(".pie")).to_be_visible()
    expect(tile(owner, "How did the regions do?").locator("table")).to_contain_text("South")
    expect(owner.page.locator("img[src=x]")).to_have_count(0)
    axe(owner.page)
    shot(owner, "pinned-board")
    owner.page.reload()
    expect(titles(owner)).to_have_count(3)
    assert stack.model.requests == []


def test_an_owner_arranges_a_board_by_keyboard_and_pointer_and_sets_its_period(
    stack, board, arrive, axe, shot
):
    owner = arrive("owner", board.path)
    loaded(owner)
    axe(owner.page)
    shot(owner, "board-dark")
    owner.page.emulate_media(color_scheme="light")
    shot(owner, "board")
    order = list(TILES)

    tile(owner, "MRR").get_by_role("button", name="Set an alert").click()
    owner.dialog.get_by_role("spinbutton").fill("99999")
    with owner.page.expect_response("**/alerts") as created:
        owner.page.keyboard.press("Enter")
    assert created.value.json()["metric"]["metrics"] == ["mrr"]
    assert created.value.json()["email_to"] == ["owner@acct1.example"]
    owner.page.reload()
    owner.page.get_by_role("button", name="Move “MRR”").focus()
    for _ in range(3):
        owner.page.keyboard.press("ArrowLeft")
    order.insert(0, order.pop(2))
    expect(titles(owner)).to_have_text(order)
    owner.page.keyboard.press("Tab")
    owner.page.keyboard.press("Enter")
    owner.dialog.get_by_label("Size").select_option("large")
    owner.dialog.get_by_label("Title").fill(MARKUP)
    owner.page.keyboard.press("Enter")
    expect(tile(owner, MARKUP)).to_have_attribute("data-size", "large")
    owner.page.get_by_role("button", name="Move “Churn”").drag_to(tile(owner, MARKUP))
    owner.press("Edit “Jobs by type”")
    owner.press("Remove")
    owner.press("Remove it")
    expect(titles(owner)).to_have_count(5)
    owner.page.reload()
    expect(titles(owner)).to_have_text(["Churn", MARKUP, *order[1:3], "Revenue by month"])

    owner.page.get_by_label("Period").select_option("choose")
    owner.dialog.get_by_label("First day").fill("2026-02-01")
    owner.dialog.get_by_label("Last day").fill("2026-02-28")
    owner.press("Apply")
    expect(owner.page.locator("dialog")).to_have_count(0)
    owner.press("Filter")
    owner.dialog.get_by_label("Filter by").select_option("region")
    owner.dialog.get_by_label("South").check()
    axe(owner.page)
    owner.press("Apply")
    body = {"metrics": ["jobs_completed"], "period": "February 2026", "filters": {"region": ["South"]}}
    [[jobs]] = board.owner.http.post("metrics/query", json=body).json()["rows"]
    expect(tile(owner, "Jobs completed last month").locator(".big")).to_have_text(str(jobs))
    expect(tile(owner, "Jobs completed last month")).to_contain_text(re.compile(r"Feb 1\s.\s28, 2026"))

    owner.press("Add a figure")
    owner.dialog.get_by_label("Figure").select_option("new_customers")
    owner.press("Add")
    expect(tile(owner, "New customers").locator(".big")).to_be_visible()
    assert board.owner.http.get(board.path).json()["filters"] == {"region": ["South"]}


def test_a_technician_on_a_phone_reads_their_own_figures_until_the_board_is_withdrawn(
    board, arrive, axe, shot
):
    technician = arrive("technician", board.path, **PHONE)
    loaded(technician)
    expect(tile(technician, "MRR")).to_contain_text("your rights don't include")
    expect(tile(technician, "Jobs by type").locator(".bar").first).to_be_visible()
    expect(technician.page.get_by_role("button", name=re.compile("^(Edit|Move|Add|Share)"))).to_have_count(0)
    technician.page.get_by_label("Period").select_option("last year")
    expect(tile(technician, "Jobs by type")).to_contain_text("The board's period")
    assert board.owner.http.get(board.path).json()["period"] is None
    assert technician.page.evaluate("document.documentElement.scrollWidth") <= 375
    axe(technician.page)
    shot(technician, "board-technician")

    board.change(shared=False)
    technician.press("Refresh")
    expect(technician.page.get_by_role("alert")).to_contain_text("not shared with you")
    expect(titles(technician)).to_have_count(0)


def test_a_board_that_is_out_of_reach_shows_its_age_and_no_rows_of_another_period(board, arrive):
    manager = arrive("manager", board.path)
    loaded(manager)
    jobs = tile(manager, "Jobs completed last month")
    manager.page.context.set_offline(True)
    manager.page.clock.set_fixed_time(time.time() + 630)
    manager.press("Refresh")
    expect(jobs).to_contain_text(re.compile(r"Updated 1\d min"))
    manager.page.get_by_label("Period").select_option("last year")
    expect(jobs).to_contain_text("Loading…")
    manager.page.context.set_offline(False)
    expect(jobs).to_contain_text("The board's period")


def test_a_board_speaks_german_in_its_text_numbers_dates_and_charts(board, arrive, axe, shot):
    owner = arrive("owner", board.path, **PHONE)
    owner.page.locator("descant-board").evaluate("board => board.setAttribute('locale', 'de-DE')")
    revenue = tile(owner, "Revenue in March")
    expect(revenue.locator(".big")).to_have_text(re.compile(r"^\d+\.\d{3},\d\d\s€$"))
    expect(revenue).to_contain_text("31.03.2026")
    expect(owner.page.get_by_role("button", name="Aktualisieren")).to_be_visible()
    labels = tile(owner, "Revenue by month").locator("svg text")
    expect(labels.filter(has_text="Jan. 2026")).to_have_count(1)
    assert labels.first.bounding_box()["height"] >= 12
    axe(owner.page)
    tile(owner, "Revenue by month").scroll_into_view_if_needed()
    shot(owner, "board-german")


def test_a_tile_starts_a_conversation_that_knows_it(stack, board, arrive, shot):
    def read_the_tile(prompt):
        return call("board", read=re.search(r"[0-9a-f-]{36}", prompt.turn_text.rpartition("<context")[2])[0])

    stack.script = brain(read_the_tile, report_cells)
    owner = arrive("owner", board.path)
    tile(owner, "MRR").get_by_role("button", name="Ask about this").click()
    expect(owner.page.get_by_text("Your question will be about “MRR”.")).to_be_visible()
    owner.ask("Is that good?")
    expect(owner.answer.locator("button.figure:not(.unverified)")).to_have_count(1)
    shot(owner, "board-ask")

    stack.script = brain(call("explain_change", metric="revenue", **MARCH), finalize("See this.\n\n[f1]"))
    owner.page.goto(stack.host.origin)
    owner.press("Conversations")
    owner.press("Boards")
    tile(owner, "Revenue in March").get_by_role("button", name="Why did it move?").dblclick()
    owner.sees_it_end()
    expect(owner.turns.locator(".question")).to_have_text(
        ["Why did “Revenue in March” move in Mar 1 – 31, 2026?"]
    )
    expect(owner.answer.locator(".chart .bar").first).to_be_visible()
    assert MARCH["end"] in json.dumps(sent(stack.requests[-1]))
    shot(owner, "board-why")

"""The chat as a host's customer has it: under the host's name, in plain words, and in their own language."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from agents.evals.scripted import Call, Say
from tests.support.scripts import acting, brain, call, email, finalize, query, sent

MARKUP = "<b>Fern</b><img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
METRICS = """
metrics:
  budgets:
    description: What leads say that they can <b>spend</b>.
    unit: EUR
    source: pms
    table: leads
    sum: budget
    time: created_at
    by: {channel: source, status: status}
"""
LISTEN = """() => {
    window.heard = [];
    for (const name of ["answer", "action"])
        document.addEventListener(`descant-${name}`, (event) => heard.push([name, event.detail]));
}"""
SMALL_CONTROLS = """chat =>
    [...chat.shadowRoot.querySelectorAll(".button, .icon, .entry, .sort"),
        ...chat.querySelectorAll("button")]
    .filter((each) => each.checkVisibility() && each.offsetHeight < 40).map((each) => each.outerHTML)"""


@pytest.fixture(scope="module", autouse=True)
def metrics(shared_stack):
    shared_stack.apply(METRICS)
    yield
    shared_stack.sql("DELETE FROM metrics_metric")


def configure(person, **attributes):
    script = "(chat, given) => Object.entries(given).forEach((pair) => chat.setAttribute(...pair))"
    named = {name.replace("_", "-"): value for name, value in attributes.items()}
    person.page.locator("descant-chat").evaluate(script, named)


def downloaded(person, place):
    with person.page.expect_download() as download:
        place.locator(".download").click()
    return Path(download.value.path()).read_text("utf-8-sig").splitlines()


def test_the_host_names_it_passes_context_and_hears_what_happens(stack, site, backend, visit, axe, shot):
    backend.put(
        "tenants/gum", json={"integrations": {"email": {"from": "bot@gum.example"}}}
    ).raise_for_status()
    cy = visit(site.origin, bypass_csp=True)
    expect(cy.box).to_be_visible()
    cy.page.evaluate(LISTEN)
    logo = f"{stack.url}/static/chat/icon.svg"
    context = json.dumps({"screen": "zzboard"})
    configure(
        cy, assistant_name=MARKUP, greeting=MARKUP, suggestions=f"{MARKUP}|Two", logo=logo, context=context
    )
    expect(cy.page.locator(".welcome :is(.byline, h3, button)")).to_have_text([MARKUP] * 3 + ["Two"])
    expect(cy.box).to_have_attribute("placeholder", f"Ask {MARKUP}…")
    expect(cy.page.locator(".welcome img")).to_have_attribute("src", logo)
    axe(cy.page)

    stack.script = brain(Say("Noted."))
    cy.ask("What is this?")
    assert "zzboard" in sent(stack.requests[-1])
    expect(cy.turns.last.locator(".byline")).to_have_text(MARKUP)
    cy.page.locator("descant-chat").evaluate("(chat, name) => { chat.context = {name, job: 40417} }", MARKUP)
    stack.script = acting(email())
    cy.say("Tell Jo")
    cy.press("Approve")
    cy.sees_it_end()
    assert "40417" in sent(stack.requests[-1])
    expect(cy.page.locator("b, img[src=x]")).to_have_count(0)
    shot(cy, "branded")
    heard = cy.page.evaluate("heard")
    assert [(name, each.get("question") or each["tool"]) for name, each in heard] == [
        ("answer", "What is this?"),
        ("action", "email.send"),
        ("answer", "Tell Jo"),
    ]
    assert (heard[1][1]["outcome"], heard[2][1]["status"]) == ("done", "done")


def test_it_says_what_it_does_shows_definitions_and_offers_what_to_ask_next(
    stack, site, visit, gate, axe, shot
):
    stack.script = brain(
        query("SELECT count(*) AS n FROM leads"),
        lambda prompt: gate.wait() and call("ask_user", question="Which?", options=["Open ones", "All"]),
    )
    cy = visit(site.origin, bypass_csp=True)
    cy.page.locator("descant-chat").evaluate("chat => { chat.style.width = '1300px' }")
    cy.ask("Budgets in January 2025")
    expect(cy.activity).to_be_hidden()
    following = cy.page.get_by_role("group", name="Ask next").get_by_role("button")
    expect(following).to_have_text(
        [
            "Budgets by channel in January 2025",
            "Budgets by month over the last 12 months",
            "What drove the change in budgets in January 2025?",
        ]
    )
    following.first.dblclick()
    expect(cy.turns).to_have_count(2)
    cy.sees_it_end()
    expect(following.first).to_have_text("Budgets by status in January 2025")
    assert stack.requests == []
    axe(cy.page)
    shot(cy, "next")

    cy.answer.locator(".figure").first.click()
    expect(cy.dialog).to_contain_text("Budgets (EUR)Defined metricWhat leads say that they can <b>spend</b>.")
    expect(cy.dialog).to_contain_text("Covers Jan 1, 2025 to Jan 31, 2025.")
    expect(cy.dialog.locator("mark")).to_have_text(re.compile(r"^€\d,\d{3}\.00$"))
    axe(cy.page)
    shot(cy, "evidence")
    cy.close_dialog()

    cy.say("How are we doing?")
    expect(cy.turns.last.locator(".steps")).to_have_text("Looking up your data")
    shot(cy, "steps")
    gate.set()
    cy.sees_it_end()
    expect(cy.turns.last.get_by_text("Open ones").locator("visible=true")).to_have_count(1)
    expect(following).to_have_count(0)
    cy.press("Show the work")
    expect(cy.activity).to_contain_text("See 1 row")
    shot(cy, "work")
    assert not re.search(
        r"\b(r\d|pms|ms)\b|quer|clone", cy.page.locator(".frame").inner_text(), re.IGNORECASE
    )


def test_tables_sort_page_and_download_with_text_kept_as_text(stack, site, visit):
    rows = """SELECT a.id * 1000 + b.id AS lead_id, 2025 AS year, a.budget * b.id AS total, '=1+' || a.id AS note
        FROM leads a, leads b WHERE a.id < 30 AND b.id < 30 ORDER BY 1"""
    table = (
        "Here [r1]:\n\n| Month | Who | Sum |\n|---|---|--:|\n| March 2025 | =cmd | 713 |\n| April 2025 | b | 2,139 |\n"
        "| January 2025 | a | 98,765 |\n| Total | | |"
    )
    stack.script = brain(query(rows), finalize(table), finalize(table))
    cy = visit(site.origin)
    cy.ask("List them")
    who = cy.answer.locator("tbody td:nth-child(2)")
    for column, order in (
        ("Sum", ["=cmd", "b", "a"]),
        ("Sum", ["a", "b", "=cmd"]),
        ("Month", ["a", "=cmd", "b"]),
    ):
        cy.press(column)
        expect(who).to_have_text(order)
    expect(cy.answer.locator("tfoot")).to_have_text("Total")
    saved = downloaded(cy, cy.answer)
    assert saved[1] == '"January 2025","a","98,765 (unverified)"' and saved[2].startswith(
        '"March 2025","\'=cmd"'
    )
    cy.answer.get_by_role("button", name="98,765").click()
    expect(cy.dialog).to_contain_text("98,765 is unverified")
    cy.close_dialog()

    cy.press("See the data behind this")
    first = cy.dialog.locator("tbody tr").first.locator("td")
    expect(first).to_have_text(["1001", "2025", "713", "=1+1"])
    cy.press("Next")
    expect(cy.dialog).to_contain_text("Rows 101 to 200 of 225")
    cy.dialog.get_by_role("button", name="Total").dblclick()
    expect(first).to_have_text(["29029", "2025", "31,233", "=1+29"])
    saved = downloaded(cy, cy.dialog)
    assert (len(saved), saved[1]) == (226, '29029,2025,31233.00,"\'=1+29"')


def test_numbers_keep_their_digits_and_written_values_their_order(stack, visit):
    page = visit(stack.url).page
    shown = page.evaluate("""async () => {
        const { number, day } = await import("/static/chat/format.js");
        return [number("9007199254740993"), number("0.000123456"), number(12.5, "%"), number("01234"), day("2026-02-30")];
    }""")
    assert shown == ["9,007,199,254,740,993", "0.000123", "12.5%", "01234", "2026-02-30"]
    for ordered in (
        ["-5%", "2.5%", "12%", "none"],
        ["€900", "€1,200.50", "€3k", "€1.1M"],
        ["9,5 €", "80 €", "1.234 €"],
        ["40 minutes", "3 hours"],
        ["Q4 2025", "Q1 2026"],
        ["Mon 29 Dec 2025", "Fri 02 Jan 2026"],
        ["2025-12-31", "2026-01-02"],
        ["April Smith", "Jan Berg", "March Ltd", "May Lee"],
        ["Flat 2", "Flat 10"],
        ["9007199254740992", "9007199254740993"],
    ):
        assert ordered == page.evaluate(
            """async (cells) => {
                const [{ sortKeys }, { order }] = await Promise.all(
                    ["written", "cells"].map((name) => import(`/static/chat/${name}.js`)));
                return order(sortKeys(cells), false).map((at) => cells[at]);
            }""",
            ordered[::-1],
        )


def test_it_speaks_german_on_a_phone(stack, visit, anns_cookies, axe, shot):
    stranger = visit(stack.url, locale="de-DE", bypass_csp=True, **PHONE)
    stranger.page.get_by_label("E-Mail").fill("nobody@larch.example")
    stranger.page.get_by_label("Passwort").fill("wrong")
    stranger.press("Anmelden")
    expect(stranger.page.get_by_role("alert")).to_contain_text("passen nicht zusammen")
    expect(stranger.page.locator("html")).to_have_attribute("lang", "de")
    axe(stranger.page)
    shot(stranger, "de-sign-in")

    ann = visit(stack.url, storage_state=anns_cookies, locale="de-DE", bypass_csp=True, **PHONE)
    chat, answer = ann.page.locator("descant-chat"), "Es sind **{{r1.budgets}}** Euro."
    stack.script = brain(
        call("metric", metrics=["budgets"], period="January 2025"),
        Say(calls=[Call("finalize", {"locale": "de", "answer": answer})]),
    )
    expect(ann.page.get_by_text("Was möchten Sie wissen?")).to_be_visible()
    ann.page.get_by_role("textbox", name="Nachricht").fill("Wie hoch waren die Budgets?")
    ann.press("Senden")
    ann.sees_it_end()
    expect(ann.page.locator(".next button").first).to_have_text("Budgets nach channel im Januar 2025")
    axe(ann.page)
    shot(ann, "de-answer")
    assert chat.evaluate(SMALL_CONTROLS) == []
    ann.answer.locator(".figure").click()
    expect(ann.dialog).to_contain_text("Zeitraum: 01.01.2025 bis 31.01.2025.")
    expect(ann.dialog.locator("mark")).to_have_text(re.compile(r"^\d+\.\d{3},00\s€$"))
    assert re.fullmatch(r"\d+,00", downloaded(ann, ann.dialog)[1])
    axe(ann.page)
    shot(ann, "de-evidence")
    ann.close_dialog()
    ann.press("Unterhaltungen")
    expect(ann.page.get_by_role("heading", name="Heute")).to_be_visible()
    assert chat.evaluate(SMALL_CONTROLS) == []
    assert ann.page.evaluate("document.documentElement.scrollWidth") == 360
    axe(ann.page)
    shot(ann, "de-list")


def test_the_element_outranks_the_page_which_outranks_the_browser(stack, site, visit):
    stack.script = None  # The model then fails, and the server's own apology is what is read.
    cy = visit(site.origin, locale="es-ES")
    cy.say("Go")
    cy.sees_it_end("failed")
    configure(cy, lang="fr")
    expect(cy.turns.last.locator(".bad")).to_contain_text("Désolé")
    configure(cy, locale="not a tag")
    expect(cy.turns.last).to_contain_text("Redemander")
    cy.page.evaluate("document.documentElement.removeAttribute('lang')")
    cy.page.locator("descant-chat").evaluate("chat => chat.removeAttribute('lang')")
    expect(cy.turns.last).to_contain_text("Volver a preguntar")

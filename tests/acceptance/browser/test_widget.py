"""The element in another product's page."""

from pathlib import Path

import httpx
from playwright.sync_api import expect

from tests.support.scripts import brain, call, finalize, query

DRAWN = "img => img.decode().then(() => img.width)"


def test_the_widget_answers_on_a_second_origin_and_renews_its_token(stack, site, visit, gate):
    def expire():
        stack.sql("UPDATE tenants_apitoken SET expires_at = now() WHERE label = %s", site.tokens[-1][:14])

    stack.script = brain(
        query("SELECT status, count(*) AS leads FROM leads GROUP BY 1"),
        call("chart", result="r1", kind="bar", x="status", y=["leads"], title="Leads"),
        lambda prompt: gate.wait() and finalize("Each has 6 leads [r1].\n\n[f1]"),
    )
    cy = visit(site.origin)
    expect(cy.page.get_by_role("button", name="Send")).to_have_css("background-color", "rgb(90, 40, 160)")
    cy.press("Chart it")
    cy.sees_it_end("running")
    with cy.page.expect_response("**/descant-token"):  # The socket is refused as it reconnects.
        expire()
        cy.page.evaluate("dispatchEvent(new Event('online'))")
    gate.set()
    cy.sees_it_end()
    expect(cy.answer.locator(".chart .bar")).to_have_count(5)

    expire()
    cy.press("6")
    expect(cy.dialog.locator("mark")).to_have_count(5)
    assert len(set(site.tokens)) == 3
    cy.page.reload()
    expect(cy.answer).to_contain_text("Each has 6 leads")


def test_files_open_without_a_cookie_and_go_public_only_when_asked(stack, site, visit):
    stack.script = brain(
        query("SELECT status, count(*) AS leads FROM leads GROUP BY 1", thinking="Group them."),
        call("chart", result="r1", kind="bar", x="status", y=["leads"], title="Leads"),
        call("export", result="r1", format="csv", name="All leads"),
        finalize("Each has 6 leads [r1].\n\n[f1]\n\n[Get the list](f3)"),
    )
    cy, asked, saved = visit(site.origin), [], []
    cy.page.on("request", lambda request: asked.append(request.url))
    cy.page.on("download", lambda download: saved.append(download))
    cy.ask("Chart and export them")
    stack.sql("UPDATE artifacts_artifact SET details = '{}' WHERE name = 'Leads.png'")  # Now any picture.
    cy.page.reload()
    expect(chart := cy.answer.locator("img")).to_be_visible()
    assert chart.evaluate(DRAWN)
    with cy.page.expect_download():
        cy.page.get_by_role("link", name="Get the list").dblclick()
    assert '"toured",6' in Path(saved[0].path()).read_text()
    assert {httpx.get(url).status_code for url in asked if "/d/" in url} == {404}
    assert not any("dsc_" in url for url in asked)

    cy.press("Show the work")
    expect(cy.activity.locator("h4")).to_have_text(
        ["Looking up your data", "Drawing a chart", "Making a file to download"]
    )
    cy.press("See 5 rows")
    expect(cy.dialog.locator("tbody tr")).to_have_count(5)
    expect(cy.page.locator("pre, .usage, details:visible")).to_have_count(0)
    cy.close_dialog()
    cy.press("Close activity")

    cy.press("Conversations")
    cy.press("Files")
    row = cy.dialog.get_by_role("listitem").filter(has_text="All leads.csv")
    row.get_by_role("button", name="Make a public link").dblclick()
    public = row.get_by_label("Public link to All leads.csv").input_value()
    assert '"toured",6' in httpx.get(public).text
    cy.press("Revoke")
    cy.dialog.get_by_role("button", name="Revoke").click()
    expect(row).to_contain_text("Only you can open it")
    assert httpx.get(public).status_code == 404
    assert [each.suggested_filename for each in saved] == ["All leads.csv"]


def test_a_script_can_mount_it_as_react_does(site, visit):
    cy = visit(site.origin)
    expect(cy.box).to_be_visible()
    cy.page.evaluate("""() => {
        const chat = document.createElement("descant-chat");
        chat.setAttribute("suggestions", "From a script");
        chat.getToken = async () => (await (await fetch("/descant-token", {method: "POST"})).json()).token;
        document.querySelector("descant-chat").replaceWith(chat);
        chat.remove();
        document.body.append(chat);
    }""")
    expect(cy.page.locator(".suggestions")).to_have_text(["From a script"])


def test_it_does_not_work_on_an_origin_that_is_not_allowed(site, visit):
    stranger = visit(site.origin.replace("127.0.0.1", "localhost"))
    expect(stranger.page.get_by_role("alert")).to_contain_text("is not allowed to use the assistant")
    assert site.tokens[0].startswith("dsc_")

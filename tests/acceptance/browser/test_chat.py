"""The chat at `/`, as a member uses it."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect

from agents.evals.scripted import Call, Say
from tests.support.scripts import (
    acting,
    brain,
    call,
    email,
    finalize,
    obedient_clone,
    query,
    report_cells,
    sent,
)

BY_STATUS = "SELECT status, count(*) AS leads FROM leads GROUP BY 1 ORDER BY 1"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def test_watching_a_fan_out_and_opening_its_figures(stack, ann, gate):
    goals = [BY_STATUS, "SELECT count(*) AS flats FROM units"]
    plan = Call("plan", {"items": [{"text": "Count both", "status": "doing"}]})
    fan_out = Call("delegate", {"tasks": [{"source": "pms", "goal": goal} for goal in goals]})

    def answer(prompt):
        id = re.search(r"Result (r\d+) .*\n.*status", "\n".join(prompt.tool_results))[1]
        return finalize(f"| Status | Leads |\n|---|--:|\n| toured | **6** [{id}] |\n\nWe lost 4,321 [{id}].")

    stack.script = brain(
        Say(calls=[plan, fan_out], thinking="Two counts will do."),
        answer,
        answer,
        clone=lambda prompt: (not prompt.calls_so_far or gate.wait()) and obedient_clone(prompt),
    )
    ann.press("Leads, by status?")
    clones = ann.activity.locator(".clone")
    expect(clones.locator("pre")).to_have_text(goals)
    expect(clones.locator(".outcome")).to_have_text([re.compile(r"5 rows[\d.]+ m?s"), re.compile("1 row")])
    expect(clones.get_by_role("img", name="running")).to_have_count(2)
    expect(ann.activity).to_contain_text(re.compile("Count both.*Two counts will do"))
    gate.set()
    ann.sees_it_end()
    expect(clones.get_by_role("img", name="done")).to_have_count(2)
    expect(ann.activity.locator(".usage")).to_have_text(re.compile(r"Tokens[\d,]+Cached\d+%Cost\$0\.\d+"))

    ann.press("6")  # Every status has six, so only the row's name can tell the cell.
    expect(ann.dialog.locator("pre")).to_have_text(BY_STATUS)
    expect(ann.dialog.locator("tr:has(mark)")).to_have_text(["toured6"])
    ann.close_dialog()
    expect(ann.answer.get_by_role("button", name="6", exact=True)).to_be_focused()
    ann.answer.locator(".unverified").click()
    expect(ann.dialog).to_contain_text("4,321 is unverified")
    ann.close_dialog()

    ann.press("Good answer")
    expect(ann.page.get_by_role("button", name="Good answer")).to_have_attribute("aria-pressed", "true")
    ann.page.reload()
    expect(ann.page.get_by_role("button", name="Good answer")).to_have_attribute("aria-pressed", "true")
    expect(clones.locator("pre")).to_have_text(goals)
    ann.answer.locator(".citation").first.click()
    expect(ann.dialog.locator("tbody tr")).to_have_count(5)


def test_editing_and_approving_an_email(stack, ann):
    stack.script = acting(email(subject=MARKUP))
    ann.say("Tell Jo")
    expect(ann.dialog.get_by_label("Subject")).to_have_value(MARKUP)
    ann.page.reload()
    expect(ann.dialog).to_be_visible()
    ann.close_dialog()
    ann.press("Review")
    ann.dialog.get_by_label("Subject").fill("Edited")
    ann.dialog.get_by_role("textbox", name="To", exact=True).fill("no address")
    ann.press("Approve with changes")
    expect(ann.dialog.get_by_role("alert")).to_contain_text("“To”")
    assert stack.mail.messages == []
    ann.dialog.get_by_role("textbox", name="To", exact=True).fill("jo@example.com\nal@example.com")
    ann.press("Approve with changes")
    ann.sees_it_end()
    [message] = stack.mail.messages
    assert (message["To"], message["Subject"]) == ("jo@example.com, al@example.com", "Edited")
    expect(ann.turns.last).to_contain_text("Edited and approved")


def test_a_draft_outlasts_the_server_and_a_reload_and_can_be_stopped(stack, ann):
    stack.script = lambda prompt: (
        Say("**Begun** and " + "going on " * 100, stall_after=8) if prompt.question == "Go" else Say("Next.")
    )
    ann.say("Go")
    expect(ann.answer.locator("strong")).to_have_text("Begun")
    stack.kill("web")
    try:
        expect(ann.page.get_by_text("Connection lost")).to_be_visible()
        ann.say("And then?")
    finally:
        stack.start("web")
    expect(ann.page.get_by_text("Connection lost")).to_be_hidden()
    expect(ann.turns.last).to_contain_text("Waiting for its turn")
    ann.page.reload()
    expect(ann.turns.first.locator("strong")).to_have_text(["Begun"])
    ann.press("Stop")
    ann.sees_it_end()
    expect(ann.turns).to_have_text(
        [re.compile("^GoBegun.*not been checked.Stopped", re.DOTALL), re.compile(r"^And then\?Next\.")]
    )


def test_an_answer_goes_on_from_where_the_socket_broke(stack, ann):
    cursors, seen = [], []

    def relay(socket):
        """The first socket breaks after the first piece of the answer."""
        cursors.append(int(re.search(r"after=(\d+)", socket.url)[1]))
        first = len(cursors) == 1

        def pass_on(frame):
            if first and seen:
                return
            socket.send(frame)
            if first and (event := json.loads(frame))["type"] == "text":
                seen.append(event["seq"])
                socket.close(code=1001)

        socket.connect_to_server().on_message(pass_on)

    conversation = stack.client("larch", "ann@larch.example").conversation()
    ann.page.goto("about:blank")  # First, since a blank conversation follows the newest one.
    ann.page.route_web_socket(re.compile(f"/ws/.*{conversation}"), relay)
    ann.page.goto(f"{stack.url}/#{conversation}")
    stack.script = brain(Say(text := "All of this arrives, and only once. " * 8))
    ann.ask("Go")
    expect(ann.answer).to_have_text(text)
    assert cursors == [0, *seen]


def test_a_blank_conversation_keeps_a_socket_so_that_other_runs_go_on(stack, ann):
    stack.script = brain(Say("Noted."))
    ann.ask("Something to come back to")
    with ann.page.expect_websocket() as opened:
        ann.press("New conversation")
    opened.value.wait_for_event("framereceived")
    expect(ann.turns).to_have_count(0)


def test_markup_stays_text_and_files_come_and_go(stack, ann):
    name = "<img src=x onerror=alert(1)>&amp;.csv"
    answer = f"{MARKUP} ![spy](http://remote.invalid/a.png) [run](javascript:alert(1)) [r1] [f2]"
    stack.script = brain(
        Say(calls=[Call("export", {"result": "r1", "format": "csv", "name": "out"})], thinking=MARKUP),
        finalize(answer),
        finalize(answer),
    )
    asked = []
    ann.page.on("request", lambda request: asked.append(request.url))
    upload = {"name": name, "mimeType": "text/csv", "buffer": f"who,when\n{MARKUP},01/02/2025\n".encode()}
    expect(ann.box).to_be_visible()
    ann.page.locator("input[type=file]").set_input_files(upload)
    ann.press("Day comes first")
    expect(ann.page.locator(".composer .chip")).to_contain_text("onerror=alert(1) &amp;.csv1 row")
    ann.ask(MARKUP)
    assert "2025-02-01" in sent(stack.requests[0])
    expect(ann.answer).to_contain_text(f"{MARKUP} spy (remote image, not loaded) [run](javascript:")
    expect(ann.page.locator("nav h2")).to_have_text("Elm <img src=x onerror=alert(1)> Estates")
    expect(ann.page.locator("[aria-current=true] [dir]")).to_have_text(MARKUP)
    expect(ann.activity.locator("details p")).to_have_text(MARKUP)
    with ann.page.expect_download() as download:
        ann.answer.get_by_role("link", name="out.csv").click()
    assert MARKUP in Path(download.value.path()).read_text()
    ann.answer.locator(".citation").click()
    expect(ann.dialog.locator("td").first).to_have_text(MARKUP)
    expect(ann.page.locator("img, b")).to_have_count(0)
    assert all(url.startswith(stack.url) for url in asked)


def test_schedules_memory_and_deleting(stack, ann):
    api = stack.client("larch", "ann@larch.example").http
    api.put("files/memory/me.md", json={"content": MARKUP}).raise_for_status()
    schedule = api.post("schedules", json={"prompt": MARKUP, "cron": "0 0 1 1 *"}).json()["id"]
    ann.press("Schedules")
    ann.press("Pause")
    expect(ann.dialog).to_contain_text(f"{MARKUP}Paused")
    assert api.get(f"schedules/{schedule}").json()["status"] == "paused"
    ann.close_dialog()

    ann.press("Memory")
    ann.dialog.locator("li", has_text="memory/me.md").get_by_role("button", name="Edit").click()
    ann.page.get_by_role("textbox", name="Text").fill("Call me Ann.")
    ann.press("Save")
    expect(ann.page.locator("dialog")).to_have_count(1)
    assert api.get("files/memory/me.md").json()["content"] == "Call me Ann."
    ann.close_dialog()
    api.delete("files/memory/me.md").raise_for_status()  # Or a verified question would go to the brain.

    ann.ask("How many leads are there altogether?")
    expect(ann.turns.last).to_contain_text("Verified query")
    conversation = ann.page.url.partition("#")[2]
    ann.page.locator("[aria-current=true]").hover()
    ann.press("Delete “How many leads are there altogether?”")
    ann.press("Delete")
    expect(ann.turns).to_have_count(0)
    assert api.get(f"conversations/{conversation}/history").status_code == 404


def test_signing_in_choosing_a_tenant_and_signing_out(stack, visit):
    bo = visit(stack.url)
    bo.sign_in("bo@larch.example", "wrong")
    expect(bo.page.get_by_role("alert")).to_contain_text("don't match")
    bo.sign_in("Bo@Larch.example")
    with bo.page.expect_response("**/chat/token") as minted:
        bo.page.get_by_role("link", name="Fir Flats").click()
    expect(bo.page.locator("nav h2")).to_have_text("Fir Flats")
    headers = {"Authorization": f"Bearer {minted.value.json()['token']}"}
    assert (
        bo.page.request.get(f"{stack.url}/api/v1/profile", headers=headers).json()["tenant"]["slug"] == "fern"
    )
    bo.press("Sign out")
    expect(bo.page.get_by_label("Password")).to_be_visible()
    assert bo.page.request.get(f"{stack.url}/api/v1/profile", headers=headers).status == 401


def test_axe_finds_nothing_serious(stack, axe, visit, anns_cookies):
    # axe adds styles of its own, which the page's policy would refuse.
    axe(visit(stack.url, bypass_csp=True).page)
    ann = visit(stack.url, storage_state=anns_cookies, bypass_csp=True)
    expect(ann.box).to_be_visible()
    axe(ann.page)

    table = finalize("# Leads\n\n| Status | Leads |\n|---|--:|\n| new | 6 [r1] |\n\nWe lost 4,321 [r1].")
    plan = call("plan", items=[{"text": "Count", "status": "done"}])
    stack.script = brain(plan, query(BY_STATUS, thinking="Count."), Say(calls=[email()]), table, table)
    ann.say("Count them, and tell Jo")
    expect(ann.dialog.get_by_label("Subject")).to_be_visible()
    axe(ann.page)
    ann.press("Reject")
    ann.sees_it_end()
    axe(ann.page)
    ann.press("6")
    expect(ann.dialog.locator("mark")).to_be_visible()
    axe(ann.page)
    ann.close_dialog()

    ann.page.set_viewport_size({"width": 360, "height": 700})
    expect(ann.activity).to_be_hidden()
    assert ann.page.evaluate("document.documentElement.scrollWidth") == 360
    ann.press("Show the work")
    expect(ann.activity).to_be_focused()
    axe(ann.page)


def test_earlier_turns_come_a_page_at_a_time(stack, ann, gate):
    stack.script = lambda prompt: gate.wait() and report_cells(prompt)
    api = stack.client("larch", "ann@larch.example")
    conversation = api.conversation()
    for number in range(12):
        api.http.post(f"runs/{api.send(conversation, f'Q{number}')}/cancel").raise_for_status()
    ann.page.goto(f"{stack.url}/#{conversation}")
    expect(ann.turns).to_have_count(10)
    expect(ann.turns.last).to_be_in_viewport()
    ann.press("Show earlier messages")
    expect(ann.page.locator(".question")).to_have_text([f"Q{number}" for number in range(12)])

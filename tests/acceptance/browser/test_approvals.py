"""Approvals and schedules as a customer meets them, with mail read from a real SMTP server."""

import json
import re

import pytest
from playwright.sync_api import Error, expect

from agents.evals.scripted import Call, Say
from tests.support.admin import PASSWORD, Admin
from tests.support.browser import give_login
from tests.support.job_host import job_host
from tests.support.scripts import acting, brain, call, email, finalize, query, use
from tests.support.waiting import eventually

ADA, MO = "ada@yew.example", "mo@yew.example"
PHONE = {"width": 375, "height": 700}
WEEKLY = {"prompt": "How many leads?", "cron": "0 8 * * 1"}


@pytest.fixture(scope="module")
def jobs(browser, shared_stack):
    with job_host() as host:
        host.trust(shared_stack.url)
        yew = {
            "name": "Yew",
            "timezone": "Europe/Berlin",
            "sources": {"pms": 1},
            "shares_keys": True,
            "members": {ADA: "admin", MO: "member"},
            "integrations": {"app": {}, "email": {"from": "bot@yew.example"}},
        }
        shared_stack.apply(json.dumps({"integrations": {"app": host.declaration()}, "tenants": {"yew": yew}}))
        for address in (ADA, MO):
            give_login(shared_stack, address)
        yield host


@pytest.fixture
def signed_in(visit, stack, jobs):
    def sign_in(address, url=stack.url, **options):
        (person := visit(url, locale="en-GB", timezone_id="America/Chicago", **options)).sign_in(address)
        return person

    jobs.reset()
    yield sign_in
    stack.sql("UPDATE scheduler_schedule SET next_due_at = NULL, status = 'cancelled'")


def mail_to(stack, address):
    return eventually(lambda: next((each for each in stack.mail.messages if address in each["To"]), None))


def link_in(message, part="http"):
    return next(
        each for each in re.findall(r"http\S+", message.get_body(["plain"]).get_content()) if part in each
    )


def test_an_admin_is_emailed_and_decides_while_the_asker_talks_on(stack, signed_in, shot):
    stack.script = acting(Call("write_file", {"path": "shared/yew.md", "content": "Leeds is North."}))
    mo = signed_in(MO)
    mo.say("Tell everyone")
    expect(mo.turns.last).to_contain_text(f"Waiting for {ADA}")
    stack.script = brain(Say("It is sunny."))
    mo.ask("And the weather?")

    notice = mail_to(stack, ADA)
    assert notice["Subject"] == "Waiting for your approval: Write a shared note"
    ada = signed_in(ADA.upper(), link_in(notice), viewport=PHONE)
    expect(ada.dialog.get_by_label("Content")).to_have_value("Leeds is North.")
    ada.close_dialog()
    ada.page.reload()
    shot(ada, "badge")
    ada.press("1 waiting for your decision")
    expect(ada.dialog).to_contain_text(f"Asked by {MO}")
    shot(ada, "inbox")
    ada.dialog.get_by_role("button", name="Review").dblclick()
    expect(ada.page.locator("dialog")).to_have_count(2)
    ada.press("Approve")
    expect(ada.dialog).to_contain_text("Nothing is waiting.")
    expect(mo.answer).to_contain_text(f"{ADA} approved it, and it was done.")
    expect(mo.page.locator(".approval")).to_have_text([re.compile(f"^Approved by {ADA}: done")])
    shot(mo, "thread")
    assert len(stack.mail.messages) == 1


def test_a_move_reads_from_what_to_what_and_is_edited_in_the_widget(
    stack, signed_in, visit, jobs, host, backend, axe, shot
):
    stack.script = acting(use("app.moveJob", job_id="J-2437", body={"starts_at": "2027-03-03T09:00:00Z"}))
    mo = signed_in(MO, viewport=PHONE, bypass_csp=True)
    mo.say("Move J-2437 to Wednesday")
    expect(mo.dialog.get_by_role("heading")).to_have_text("Move a job?")
    expect(mo.dialog).to_contain_text(re.compile(r"Total185\.00.*Before: Mon,? 1 Mar 2027, 0?9:00 CET"))
    expect(mo.dialog.get_by_label("Starts at")).to_have_value("2027-03-03T10:00")
    assert not re.search(r"_|\bId\b|\{", mo.dialog.inner_text())
    shot(mo, "move")
    axe(mo.page)
    mo.close_dialog()
    mo.box.fill("Something else")
    expect(mo.page.get_by_text("Sending this withdraws")).to_be_visible()
    shot(mo, "caution")

    host.user = {"tenant": "yew", "member": ADA}
    ada = visit(host.origin, locale="en-GB")
    ada.press("1 waiting for your decision")
    ada.press("Review")
    ada.dialog.get_by_label("Starts at").fill("2027-03-28T02:30")
    ada.press("Approve with changes")
    expect(ada.dialog.get_by_role("alert")).to_have_text("“Starts at” is a time that the clocks skip.")
    ada.dialog.get_by_label("Starts at").fill("2027-03-29T08:30")
    ada.press("Approve with changes")
    expect(ada.dialog).to_contain_text("Edited and approved by you: done")
    mo.sees_it_end()
    [(job_id, claims)] = jobs.moves
    assert (jobs.jobs[job_id]["starts_at"], claims["sub"], claims["approved_by"]) == (
        "2027-03-29T08:30:00+02:00",
        MO,
        ADA,
    )
    mo.press("View")
    expect(mo.dialog).to_contain_text(f"Edited and approved by {ADA}: done.")
    shot(mo, "moved")


def test_a_form_hides_what_an_edit_outdates_and_closes_once_another_has_decided(stack, signed_in):
    stack.script = acting(use("app.moveJob", job_id="J-2437", body={"starts_at": "2027-03-03T09:00:00Z"}))
    mo, ada = signed_in(MO), stack.client("yew", ADA)
    mo.say("Move J-2437 to Wednesday")
    expect(before := mo.dialog.get_by_text("Before:")).to_be_visible()
    mo.dialog.get_by_label("Job").fill("J-2438")
    expect(before).to_be_hidden()
    expect(mo.dialog.get_by_text("185.00")).to_be_hidden()
    ada.decide(ada.http.get("approvals?status=pending").json()["results"][0], "reject").raise_for_status()
    expect(mo.page.locator("dialog")).to_have_count(0)


SHOW_FORM = """async (approval) => {
    const script = [...document.scripts].find((each) => each.src.includes("descant-chat"));
    const { schemaForm } = await import(new URL("views/schema-form.js", script.src));
    window.form = schemaForm(approval, true, "Europe/Berlin");
    document.body.replaceChildren(form.element);
}"""


def test_a_hosts_form_shows_every_argument_and_writes_only_what_was_meant(ann):
    def show(**arguments):
        schema = {
            "notify": {"type": "boolean", "default": True},
            "price_cents": {"type": "integer", "title": "Price in cents", "description": "In cents."},
            "ends_at": {"type": ["string", "null"], "format": "date-time"},
        }
        approval = {"tool": "app.update_schedule", "schema": {"properties": schema}, "arguments": arguments}
        page.evaluate(SHOW_FORM, approval | {"current": {"data": {"price_cents": 900}}})

    page = ann.page
    expect(ann.box).to_be_visible()
    show(id=7, cron="0 9 * * 1", price_cents=1850, ends_at="2027-03-03T09:00:00Z")
    expect(page.get_by_label("Reference")).to_have_value("7")
    expect(page.get_by_label("Cron")).to_have_value("0 9 * * 1")
    expect(page.get_by_label("Notify")).to_be_checked()
    expect(page.get_by_text("Before: 9.00")).to_be_visible()
    assert "cents" not in page.inner_text("body")
    page.get_by_label("Ends at").press("Backspace")
    with pytest.raises(Error, match="“Ends at” is not complete"):
        page.evaluate("form.read()")
    show(id=float(2**60), price_cents=1850)
    expect(page.get_by_label("Price")).not_to_be_editable()
    expect(page.get_by_label("Reference")).to_have_value("11529215046068…")


def test_a_double_click_sends_one_of_two_emails_and_the_record_shows_what_went(stack, signed_in, shot):
    linking = use("email.send", to="jo@example.com", subject="First", body="See [f1].")
    stack.script = brain(
        query("SELECT count(*) AS leads FROM leads"),
        call("export", result="r1", format="csv", name="Leads"),
        Say(calls=[linking, email("al@example.com", "Second")]),
        Say("That is all."),
    )
    stack.mail.refused = {"gone@example.com"}
    ada = signed_in(ADA)
    ada.say("Send both")
    (to := ada.dialog.get_by_role("textbox", name="To", exact=True)).fill("")
    ada.press("Approve with changes")
    expect(ada.dialog.get_by_role("alert")).to_have_text("“To”: can't be empty.")
    to.fill("jo@example.com, gone@example.com")
    ada.dialog.get_by_label("Subject").fill("Edited")
    ada.dialog.get_by_role("button", name="Approve with changes").dblclick()
    expect(ada.page.locator(".approval strong")).to_have_text(
        ["Edited and approved by you", "Needs approval"]
    )
    if not ada.page.locator("dialog").count():
        ada.press("Review")
    ada.press("Reject")
    ada.sees_it_end()
    stack.mail.refused = set()
    assert [message["Subject"] for message in stack.mail.messages] == ["Edited"]
    expect(ada.answer).to_contain_text("The mail server refused gone@example.com")
    expect(ada.page.locator(".approval").first).to_contain_text(
        re.compile("not done in full.*With links to Leads.csv")
    )
    expect(ada.activity).to_contain_text("subject: Edited")
    expect(ada.activity).not_to_contain_text("subject: First")
    shot(ada, "emails")


def test_a_schedules_form_follows_its_edits_and_keeps_them(stack, signed_in, shot):
    api = stack.client("yew", ADA).http
    schedule = api.post("schedules", json=WEEKLY | {"email_to": ["jo@example.com"]}).json()
    change = {"id": schedule["id"], "cron": "0 9 31 * *", "email_to": ["al@example.com"]}
    stack.script = acting(Call("save_schedule", change))
    ada = signed_in(ADA)
    ada.say("Make it monthly")
    expect(ada.dialog).to_contain_text("At 09:00 on the 31st day")
    assert not re.search(rf"\* \*|{schedule['id']}", ada.dialog.inner_text())
    ada.dialog.get_by_label("Time", exact=True).fill("17:30")
    ada.dialog.get_by_label("Email to").fill("")
    expect(ada.dialog).to_contain_text("At 17:30 on the 31st day")
    ada.close_dialog()
    ada.press("Review")
    expect(ada.dialog).to_contain_text("At 17:30")
    shot(ada, "schedule")
    ada.press("Approve with changes")
    ada.sees_it_end()
    saved = api.get(f"schedules/{schedule['id']}").json()
    assert (saved["cron"], saved["email_to"]) == ("30 17 31 * *", [])


def test_a_scheduled_runs_approval_is_one_click_away_and_history_tells_the_truth(stack, signed_in, shot):
    api = stack.client("yew", ADA).http
    schedule = api.post("schedules", json=WEEKLY | {"email_to": ["gone@example.com"]}).json()
    stack.script, stack.mail.refused = acting(email()), {"gone@example.com"}
    api.post(f"schedules/{schedule['id']}/occurrences").raise_for_status()
    ada = signed_in(ADA, link_in(mail_to(stack, ADA)))
    expect(ada.dialog.get_by_role("heading")).to_have_text("Send an email?")
    ada.close_dialog()
    for name in ("Schedules", "History", "Open", "Approve"):
        ada.press(name)
    eventually(lambda: api.get(f"schedules/{schedule['id']}/occurrences").json()["results"][0]["error"])
    stack.mail.refused = set()
    ada.press("Refresh")
    expect(ada.dialog).to_contain_text(re.compile("CES?T.*Not delivered"))
    shot(ada, "history")
    stack.sql("UPDATE scheduler_schedule SET status = 'finished' WHERE id = %s", schedule["id"])
    ada.page.reload()
    for name in ("Schedules", "Remove “How many leads?”", "Remove it"):
        ada.press(name)
    expect(ada.dialog).to_contain_text("Nothing is scheduled")


def test_a_report_is_fit_to_forward_can_be_stopped_and_outlasts_its_conversation(
    stack, signed_in, visit, shot
):
    ada = stack.client("yew", ADA)
    long = "How many leads do we have in each status, " + "leaving nothing out, " * 5 + "with a chart?"
    stack.script = acting(
        Call("save_schedule", WEEKLY | {"prompt": long, "email_to": ["jo@example.com", MO]})
    )
    ada.decide(ada.pending(run_id := ada.send(conversation := ada.conversation(), "Weekly, please"))[0])
    ada.finished(run_id)
    ada.http.delete(f"conversations/{conversation}").raise_for_status()
    stack.script = brain(
        query("SELECT status, count(*) AS leads FROM leads GROUP BY 1"),
        call("chart", result="r1", kind="bar", x="status", y=["leads"], title="Leads"),
        finalize("Each has 6 leads [r1].\n\n[f1]\n\n![x](https://tracker.example/x.png)"),
    )
    [schedule] = ada.http.get("schedules").json()["results"]
    ada.http.post(f"schedules/{schedule['id']}/occurrences").raise_for_status()
    report = mail_to(stack, "jo@example.com")
    html, text = (report.get_body([kind]).get_content() for kind in ("html", "plain"))
    [picture] = [part for part in report.walk() if part.get_content_type() == "image/png"]
    assert report["Subject"] == "Your report from Yew" and long in text and "[r1]" not in text + html
    assert re.findall(r'<img src="(.*?)"', html) == [f"cid:{picture['Content-ID'].strip('<>')}"]
    eventually(
        lambda: stack.sql("SELECT 1 FROM agents_run WHERE kind = 'relay' AND question LIKE %s", f"%{long}")
    )

    jo = visit(link_in(report, "/stop/"), viewport=PHONE)
    shot(jo, "stop")
    assert len(ada.http.get(f"schedules/{schedule['id']}").json()["email_to"]) == 2
    jo.press("Stop sending it to jo@example.com")
    expect(jo.page.get_by_role("status")).to_contain_text("no longer goes to jo@example.com")
    assert ada.http.get(f"schedules/{schedule['id']}").json()["email_to"] == [MO]
    assert jo.page.goto(link_in(report, "/stop/") + "x").status == 404


def test_logging_out_of_the_admin_signs_the_chat_out(stack, signed_in):
    ada = signed_in(ADA)
    expect(ada.box).to_be_visible()
    (admin := ada.page.context.new_page()).goto(f"{stack.url}/admin/approvals/approval/{'0' * 32}/change/")
    expect(admin.get_by_role("heading")).to_have_text("Nothing here")
    admin.goto(f"{stack.url}/admin/")
    with admin.expect_navigation():
        admin.get_by_role("button", name="Log out").click()
    ada.box.fill("Anybody there?")
    ada.box.press("Enter")
    expect(ada.page.get_by_role("heading", name="Sign in to Descant")).to_be_visible()
    assert stack.requests == []


def test_an_invitee_can_ask_for_a_new_link_and_a_reset_signs_them_out_elsewhere(
    stack, signed_in, visit, shot
):
    address = "new@yew.example"
    stack.client("yew", ADA).http.post("invitations", json={"email": address}).raise_for_status()
    stack.mail.messages.clear()
    new = visit(stack.url, viewport=PHONE)
    new.page.get_by_role("link", name="Forgotten your password?").click()
    new.page.get_by_label("Email").fill("New@yew.example")
    new.press("Email me a link")
    message = mail_to(stack, address)
    assert "team" not in message.get_content()
    new.page.goto(link_in(message))
    shot(new, "password")
    for label in ("New password", "The same again"):
        new.page.get_by_label(label).fill(PASSWORD)
    new.press("Save it")
    new.page.get_by_role("link", name="Sign in").click()
    new.sign_in(address)
    expect(new.box).to_be_visible()

    stack.mail.messages.clear()
    (elsewhere := Admin(stack.url)).submit("/admin/password_reset/", email=address)
    elsewhere.choose_password(mail_to(stack, address), "another-long-password")
    assert elsewhere.sign_in(address.upper(), "another-long-password")
    new.box.fill("Anybody there?")
    new.box.press("Enter")
    expect(new.page.get_by_role("heading", name="Sign in to Descant")).to_be_visible()

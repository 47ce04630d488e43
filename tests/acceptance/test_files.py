"""Exports, charts and uploads, through real workers."""

import io
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import UTC, datetime
from functools import partial

import httpx
import psutil
import vl_convert

from agents.evals.scripted import Call, Say
from tests.support.client import of_type
from tests.support.host import hosted
from tests.support.replicate import PNG
from tests.support.scripts import brain, call, finalize, query, sent
from tests.support.waiting import eventually

TARGETS = "\ufeffTargets\r\n\r\nProperty ID;Target\r\n1;1.000,50\r\n3;20,25\r\n4;7\r\n".encode()


def upload(client, conversation, name, content, **options):
    return client.http.post(
        f"conversations/{conversation}/uploads", params={"name": name, **options}, content=content
    )


def test_a_turn_yields_a_chart_and_a_whole_export(stack, acme):
    chart = {"result": "r2", "kind": "bar", "x": "status", "y": ["leads"], "title": "Top 5 of 77"}
    stack.script = brain(
        query("SELECT name, n FROM leads, generate_series(1, 50) n"),
        query("SELECT status, count(*) AS leads FROM leads GROUP BY 1"),
        Say(
            calls=[
                Call("export", {"result": "r1", "format": "csv", "name": "all 88 leads"}),
                Call("chart", chart),
            ]
        ),
        finalize("See [f9]."),
        finalize("[f2]\n\nThe file has 1,500 rows [r3]: [all 88 leads.csv](f1)"),
    )
    run = acme.ask("Chart and export the leads", conversation := acme.conversation())
    table, png, svg = run["files"]
    assert run["answer"] == (
        f"![Top 5 of 77.png]({png['url']})\n\nThe file has 1,500 rows [r3]: [all 88 leads.csv]({table['url']})"
    )
    assert [(each["text"], each["verified"]) for each in run["figures"]] == [("1,500", True)]
    assert "There is no file f9" in stack.requests[-1].tool_results[-1]
    text = acme.http.get(table["url"]).text
    assert (len(text.splitlines()), "ZZ" in text) == (1501, False)
    assert acme.http.get(png["url"]).content.startswith(b"\x89PNG")
    assert ">toured<" in acme.http.get(svg["url"]).text
    events = acme.events(conversation)
    assert of_type(events, "finalize")[0]["files"] == run["files"]
    assert [each["files"] for each in of_type(events, "tool_result")[2:]] == [[table], [png, svg]]
    audited = [each for each in acme.http.get("audit").json()["results"] if each["run_id"] == run["id"]]
    assert [each["rows"] for each in audited if each["action"] == "query"] == [1500, 5, 1000]

    stack.script = brain(finalize("Here it is again: [f1]"))
    again = acme.ask("The link again, please", conversation)
    assert (table["url"] in again["answer"], again["files"]) == (True, [])
    assert not any("/d/" in sent(prompt) for prompt in stack.model.requests)


def test_a_file_is_its_members_alone_until_it_is_given_a_public_link(stack, acme):
    conversation = acme.conversation()
    file = upload(acme, conversation, "door.png", PNG).json()
    assert upload(acme, conversation, "door.png", PNG).json() == file
    own, whole = f"artifacts/{file['id']}", f"conversations/{conversation}"
    for other in stack.client("birch"), stack.client("acme", "member@acme.example"):
        routes = [("GET", own), ("DELETE", own), ("POST", f"{own}/link"), ("DELETE", f"{own}/link")]
        routes += [("GET", file["url"]), ("POST", file["url"])]
        routes += [("GET", f"{whole}/artifacts"), ("POST", f"{whole}/uploads?name=a.txt")]
        assert {other.http.request(*route).status_code for route in routes} == {404}
        assert file not in other.http.get("artifacts").json()["results"]
    assert acme.http.get(f"{whole}/artifacts").json()["results"] == [file] == [acme.http.get(own).json()]
    assert (httpx.get(file["url"]).status_code, acme.http.get(file["url"]).content) == (404, PNG)
    assert (file["public_url"], file["expires_at"]) == (None, None)

    once = {"once": acme.http.post(file["url"]).json()["ticket"]}
    assert [httpx.get(file["url"], params=once).status_code for _ in range(2)] == [200, 404]

    for days in (0, "7", True, 1.5, 10**9):
        assert acme.http.post(f"{own}/link", json={"days": days}).status_code == 400
    shared = acme.http.post(f"{own}/link").json()
    assert (shared["url"], acme.http.get(own).json()) == (file["url"], shared)
    assert (datetime.fromisoformat(shared["public_until"]) - datetime.now(UTC)).days == 29
    assert (httpx.get(shared["public_url"]).content, httpx.get(file["url"]).status_code) == (PNG, 404)
    assert acme.http.delete(f"{own}/link").json() == file
    assert (httpx.get(shared["public_url"]).status_code, acme.http.get(file["url"]).status_code) == (404, 200)

    fresh = acme.http.post(f"{own}/link", json={"days": 1}).json()["public_url"]
    [path] = (stack.home / "artifacts").rglob(file["id"].replace("-", ""))
    acme.http.delete(whole).raise_for_status()
    assert httpx.get(fresh).status_code == 404
    eventually(lambda: not path.exists())


def test_removing_a_member_ends_their_public_links_for_good(stack, backend):
    leaver = hosted(stack, backend, "acme", "leaver@acme.example")
    file = upload(leaver, leaver.conversation(), "door.png", PNG).json()
    public = leaver.http.post(f"artifacts/{file['id']}/link").json()["public_url"]
    assert httpx.get(public).status_code == 200
    backend.delete("tenants/acme/members/leaver@acme.example").raise_for_status()
    assert (httpx.get(public).status_code, leaver.http.get(file["url"]).status_code) == (404, 401)
    back = hosted(stack, backend, "acme", "leaver@acme.example")
    assert (httpx.get(public).status_code, back.http.get(file["url"]).content) == (404, PNG)
    backend.delete("tenants/acme/members/leaver@acme.example").raise_for_status()


def test_a_delivery_makes_public_only_the_files_that_it_links_to(stack, acme):
    exports = [Call("export", {"result": "r1", "format": "csv", "name": name}) for name in ("told", "untold")]
    stack.script = brain(query("SELECT name FROM leads"), Say(calls=exports), finalize("Here: [f1]"))
    wanted = {"prompt": "Export the leads", "cron": "0 0 1 1 *", "email_to": ["admin@acme.example"]}
    schedule = f"schedules/{acme.http.post('schedules', json=wanted).json()['id']}"
    run_id = acme.http.post(f"{schedule}/occurrences").json()["run_id"]
    [message] = eventually(lambda: stack.mail.messages)
    acme.http.delete(schedule)
    told, untold = acme.run(run_id)["files"]
    for kind in ("plain", "html"):
        text = message.get_body(kind).get_content()
        assert (told["public_url"] in text, told["url"] in text) == (True, False)
    assert (httpx.get(told["public_url"]).status_code, untold["public_url"]) == (200, None)


def test_the_terminal_client_saves_a_file_with_a_plain_token(stack, backend, tmp_path):
    member = hosted(stack, backend, "acme", "member@acme.example")
    stack.script = brain(
        query("SELECT count(*) AS n FROM leads", thinking="Count them."),
        call("export", result="r1", format="csv", name="leads"),
        finalize("There are 30 [r1]: [f1]"),
    )
    (tmp_path / "leads.csv").write_text("Mine.")
    options = {"input": "Export them\n/save f2\n/save f1\n", "cwd": tmp_path}
    shown = stack.descant("chat", "--url", stack.url, "--token", member.token, **options).stderr
    assert "Looking up your data" in shown
    assert "files: f1 (leads.csv)" in shown
    assert [(tmp_path / name).read_text()[-3:] for name in ("leads.csv", "leads (2).csv")] == ["ne.", "30\n"]


def test_an_uploaded_table_joins_live_data_and_a_pdf_is_citable(stack, acme):
    conversation = acme.conversation()
    assert upload(acme, conversation, "targets.CSV", TARGETS).json()["details"]["rows"] == 3
    pdf = vl_convert.svg_to_pdf(
        '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="50">'
        '<text y="20" font-family="sans-serif">The deposit is 4,321 pounds.</text></svg>'
    )
    acme.http.post(
        f"conversations/{conversation}/uploads", files={"file": ("lease.pdf", io.BytesIO(pdf))}
    ).raise_for_status()
    stack.script = brain(
        query("SELECT id FROM properties"),
        call("combine", sql="SELECT sum(target) FROM r1 JOIN r2 ON property_id = id"),
        call("read_file", path="f2"),
        finalize("The target is 1,020.75 [r3], and the deposit 4,321 [r4]."),
    )
    run = acme.ask("What is our target?", conversation)
    assert [each["verified"] for each in run["figures"]] == [True, True]
    briefing = stack.requests[0].turn_text
    assert all(
        words in briefing for words in ("Result r1 from targets.CSV", 'id="f2" name="lease.pdf"', "row 3")
    )
    stack.script = brain(Say("Noted."))
    acme.ask("Thanks", conversation)
    assert "targets.CSV" not in stack.requests[-1].turn_text


def test_uploads_are_read_outside_web_and_a_tenant_can_queue_only_so_many(stack, acme):
    def send(client, name):
        return upload(client, client.conversation(), name, b"n\n1\n2")

    assert send(acme, "first.csv").status_code == 201
    children = psutil.Process(stack.processes["web"].pid).children()
    readers = [child for child in children if "LokyProcess" in " ".join(child.cmdline())]
    assert readers
    for reader in readers:
        reader.suspend()
    with ThreadPoolExecutor(18) as threads:
        try:
            sent = [threads.submit(send, acme, f"{n}.csv") for n in range(17)]
            refused = next(as_completed(sent, timeout=30)).result()
            other = threads.submit(send, stack.client("birch"), "theirs.csv")
        finally:
            for reader in readers:
                reader.resume()
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
        assert other.result().json()["details"]["rows"] == 2
        assert sorted(each.result().status_code for each in sent) == [201] * 16 + [429]


def test_uploads_have_their_own_limits(acme):
    attach = partial(upload, acme, conversation := acme.conversation())
    assert attach("long.txt", b"x" * 2**21).status_code == 201
    assert acme.http.post(f"conversations/{conversation}/messages", content=b"x" * 2**21).status_code == 413
    for name, content, options, status, words in [
        ("huge.txt", b"x" * (25 * 2**20 + 1), {}, 413, "26,214,400 bytes"),
        ("page.html", b"<html>", {}, 415, "must end in"),
        ("fake.png", b"<html>", {}, 422, "something else"),
        ("fake.pdf", b"<html>", {}, 422, "not a PDF"),
        ("empty.txt", b"", {}, 422, "empty"),
        ("days.csv", b"day\n01/02/2025", {}, 422, "dates=dmy"),
        ("days.csv", b"day\n01/02/2025", {"dates": "ymd"}, 400, "'dmy' or 'mdy'"),
        ("days.csv", b"day\n01/02/2025", {"dates": "dmy"}, 201, '"rows":1'),
        ("rows.csv", b"n\na\nb\nc", {"skip": "2,4"}, 201, '"options":{"skip":"2,4"}'),
        ("rows.csv", b"n\na", {"keep": "2-4"}, 400, "row numbers"),
        ("rows.csv", b"n\n\xe9", {"encoding": "utf-8"}, 422, "not UTF-8"),
        ("rows.csv", b"n\na", {"encoding": "rot13"}, 400, "'cp1252'"),
        ("unicode.txt", "Café".encode("utf-16"), {}, 201, '"details":{}'),
        ("days.csv", b"day\n01/02/2025", {"table": "false"}, 201, '"details":{}'),
    ]:
        reply = attach(name, content, **options)
        assert (reply.status_code, words in reply.text) == (status, True), reply.text

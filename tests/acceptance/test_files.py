"""Exports, charts and uploads, through real workers."""

import io
from functools import partial

import httpx
import vl_convert

from agents.evals.scripted import Call, Say
from tests.support.client import of_type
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
    text = httpx.get(table["url"]).text
    assert (len(text.splitlines()), "ZZ" in text) == (1501, False)
    assert httpx.get(png["url"]).content.startswith(b"\x89PNG")
    assert ">toured<" in httpx.get(svg["url"]).text
    events = acme.events(conversation)
    assert of_type(events, "finalize")[0]["files"] == run["files"]
    assert [each["files"] for each in of_type(events, "tool_result")[2:]] == [[table], [png, svg]]
    audited = [each for each in acme.http.get("audit").json()["results"] if each["run_id"] == run["id"]]
    assert [each["rows"] for each in audited if each["action"] == "query"] == [1500, 5, 1000]

    stack.script = brain(finalize("Here it is again: [f1]"))
    again = acme.ask("The link again, please", conversation)
    assert (table["url"] in again["answer"], again["files"]) == (True, [])
    assert not any("/d/" in sent(prompt) for prompt in stack.model.requests)


def test_a_file_is_its_members_alone_until_it_is_revoked_or_deleted(stack, acme):
    conversation = acme.conversation()
    file = upload(acme, conversation, "door.png", PNG).json()
    assert upload(acme, conversation, "door.png", PNG).json() == file
    own, whole = f"artifacts/{file['id']}", f"conversations/{conversation}"
    for other in stack.client("birch"), stack.client("acme", "member@acme.example"):
        routes = [("GET", own), ("DELETE", own), ("POST", f"{own}/link"), ("DELETE", f"{own}/link")]
        routes += [("GET", f"{whole}/artifacts"), ("POST", f"{whole}/uploads?name=a.txt")]
        assert {other.http.request(*route).status_code for route in routes} == {404}
        assert file not in other.http.get("artifacts").json()["results"]
    assert acme.http.get(f"{whole}/artifacts").json()["results"] == [file] == [acme.http.get(own).json()]
    assert httpx.get(file["url"]).content == PNG
    assert acme.http.delete(f"{own}/link").json()["url"] is None
    fresh = acme.http.post(f"{own}/link").json()["url"]
    assert (httpx.get(file["url"]).status_code, httpx.get(fresh).status_code) == (404, 200)
    [path] = (stack.home / "artifacts").rglob(file["id"].replace("-", ""))
    acme.http.delete(whole).raise_for_status()
    assert httpx.get(fresh).status_code == 404
    eventually(lambda: not path.exists())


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
        ("days.csv", b"day\n01/02/2025", {"dates": "ymd"}, 400, "dmy or mdy"),
        ("days.csv", b"day\n01/02/2025", {"dates": "dmy"}, 201, '"rows":1'),
        ("days.csv", b"day\n01/02/2025", {"table": "false"}, 201, '"details":{}'),
    ]:
        reply = attach(name, content, **options)
        assert (reply.status_code, words in reply.text) == (status, True), reply.text

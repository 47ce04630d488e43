"""A share is read under its reader's rights at each request."""

import re
from types import SimpleNamespace

import httpx
import pytest

from agents.evals.scripted import Say
from tests.acceptance.test_exposure import signed_in
from tests.support.browser import give_login
from tests.support.host import hosted
from tests.support.scripts import brain, call, finalize, query
from tests.support.shops import shops

TOTAL = "SELECT town, sum(total) AS total FROM orders WHERE town <> 'zzquery' GROUP BY 1"
QUESTION = "What have we taken?"


@pytest.fixture(scope="module")
def company(tmp_path_factory, postgres_url, redis_url):
    with shops(tmp_path_factory.mktemp("sharing"), postgres_url, redis_url) as stack:
        stack.sell(("Ely", 4321), ("Hull", 7777))
        yield stack


@pytest.fixture
def stack(company):
    return company.reset()


@pytest.fixture(scope="module")
def ely(company):
    """A manager's conversation: one answer with a file, and another with one of its own."""
    client = company.client("acme", "ely@acme.example")
    company.script = brain(
        query(TOTAL, "tills"),
        call("combine", sql="SELECT town, total FROM r1"),
        query("SELECT count(*) AS unused FROM orders", "tills"),
        call("export", result="r2", format="csv"),
        finalize(f"Ely took 4,321 [r2], by `{TOTAL}`. [f1]"),
    )
    first = client.ask(QUESTION, conversation := client.conversation())
    company.script = brain(call("export", result="r3", format="csv"), finalize("There is 1 order [r3]. [f2]"))
    second = client.ask("Why only 4,321?", conversation)

    def share(**body):
        reply = client.http.post(f"conversations/{conversation}/shares", json=body)
        assert reply.status_code == 201, reply.text
        return f"shares/{reply.json()['id']}"

    return SimpleNamespace(client=client, conversation=conversation, first=first, second=second, share=share)


def reach(client, share, run):
    """Whether the answer, its evidence and its file open."""
    opened = client.http.get(share)
    file = httpx.get(run["files"][0]["url"], headers=client.headers)
    return ["4,321" in opened.text, client.http.get(f"{share}/results/r2").is_success, file.is_success]


def test_it_opens_for_those_who_cover_its_author_until_it_is_revoked(stack, ely):
    ann = stack.client("acme", "ann@acme.example")
    assert httpx.get(ely.first["files"][0]["url"], headers=ann.headers).status_code == 404
    share = ely.share(run_id=ely.first["id"])
    opened = ann.http.get(share).json()
    assert opened["url"] == f"{stack.url}/?tenant=acme&descant-share={opened['id']}"
    assert [(turn["question"], turn["figures"][0]["verified"]) for turn in opened["turns"]] == [
        (QUESTION, True)
    ]
    assert reach(ann, share, ely.first) == [True] * 3
    give_login(stack, "ann@acme.example")
    browser = signed_in(stack, "ann@acme.example")
    assert "4321" in browser.get(ely.first["files"][0]["url"]).text

    # The rest of the conversation stays its author's.
    assert [ann.http.get(f"{share}/results/{id}").status_code for id in ("r1", "r3")] == [200, 404]
    assert httpx.get(ely.second["files"][0]["url"], headers=ann.headers).status_code == 404
    assert ann.http.get(f"runs/{ely.first['id']}").status_code == 404
    assert ann.http.post(f"conversations/{ely.conversation}/shares", json={}).status_code == 404
    assert ann.http.delete(share).status_code == 404

    birch = stack.client("birch")
    assert (birch.http.get(share).status_code, reach(birch, share, ely.first)) == (404, [False] * 3)
    assert ely.client.http.delete(share).status_code == 204
    assert (ann.http.get(share).status_code, reach(ann, share, ely.first)) == (404, [False] * 3)
    assert browser.get(ely.first["files"][0]["url"]).status_code == 404


def test_it_stops_when_its_reader_no_longer_covers_its_author(stack, ely):
    reader, share = stack.put("reader", group="manager", attributes={"town": "Ely"}), ely.share()
    assert reach(reader, share, ely.first) == [True] * 3
    stack.put("reader", attributes={"town": "Hull"})
    assert reach(reader, share, ely.first) == [False] * 3
    offered = reader.http.get(share).json()
    assert (offered["covered"], offered["question"], offered["turns"]) == (False, QUESTION, [])
    ely.client.http.delete(share).raise_for_status()


def test_it_gives_plain_detail_no_query_and_nobody_a_public_link(stack, ely):
    public = ely.client.http.post(f"artifacts/{ely.first['files'][0]['id']}/link", json={}).json()[
        "public_url"
    ]
    share = ely.share()
    full, plain = stack.client("acme"), hosted(stack, stack.host, "acme", "admin@acme.example")
    for path in (share, f"{share}/results/r1"):
        assert "zzquery" in full.http.get(path).text and public not in full.http.get(path).text
        shown = plain.http.get(path).raise_for_status().text
        assert "4321" in shown and not re.search("zzquery|SELECT", shown)
    ely.client.http.delete(share).raise_for_status()


def test_it_holds_only_what_had_been_answered_and_ends_with_its_conversation_or_author(stack, acme):
    author = stack.put("author", group=None)
    stack.script = brain(Say("Hello."))
    shares = []
    for conversation in (author.conversation(), author.conversation()):
        path = f"conversations/{conversation}/shares"
        assert author.http.post(path, json={}).status_code == 409
        author.ask("First", conversation)
        shares.append(f"shares/{author.http.post(path, json={}).json()['id']}")
    author.ask("Later", conversation)
    assert [turn["question"] for turn in acme.http.get(shares[1]).json()["turns"]] == ["First"]
    elsewhere = acme.ask("Mine")["id"]
    assert author.http.post(path, json={"run_id": elsewhere}).status_code == 404
    author.http.delete(f"conversations/{conversation}").raise_for_status()
    assert [acme.http.get(share).status_code for share in shares] == [200, 404]
    stack.host.delete("tenants/acme/members/author@acme.example").raise_for_status()
    assert acme.http.get(shares[0]).status_code == 404


def test_it_stops_for_everyone_else_when_the_policy_narrows(stack, ely, acme):
    """Last, since it changes the policy."""
    share = ely.share()
    assert reach(acme, share, ely.first) == [True] * 3
    stack.declare(hidden="body")
    assert reach(acme, share, ely.first) == [False] * 3

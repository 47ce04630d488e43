"""A host keeps many tenants and members in step with its own records."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.evals.scripted import Say
from tests.support.host import hosted
from tests.support.scripts import brain

SLUGS = [f"bulk-{number}" for number in range(5)]


@pytest.fixture
def accounts(stack, backend):
    """Five tenants to send, each with two members. They are deleted afterwards."""
    yield {
        slug: {
            "name": slug.title(),
            "sources": {"pms": 500 + number},
            "members": {f"boss@{slug}.example": {"role": "admin"}, f"hand@{slug}.example": {}},
        }
        for number, slug in enumerate(SLUGS)
    }
    backend.post("tenant-deletions", json={"tenants": SLUGS}).raise_for_status()


def send(backend, tenants):
    return backend.patch("tenants", json={"tenants": tenants})


def roles(backend, slug):
    return {each["email"]: each["role"] for each in backend.get(f"tenants/{slug}/members").json()["results"]}


def audited(stack):
    return stack.sql("SELECT count(*) FROM tenants_auditentry WHERE target LIKE '%%bulk-%%'")


def test_sending_the_same_tenants_again_changes_nothing(stack, backend, accounts):
    assert send(backend, accounts).json() == {"created": SLUGS}
    assert roles(backend, "bulk-3") == {"boss@bulk-3.example": "admin", "hand@bulk-3.example": "member"}
    assert audited(stack) == [(15,)]
    assert send(backend, accounts).json() == {"created": []}
    assert audited(stack) == [(15,)]


def test_simultaneous_requests_create_each_once(backend, accounts):
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: send(backend, accounts).raise_for_status().json(), range(4)))
    assert [slug for reply in replies for slug in reply["created"]] == SLUGS


@pytest.mark.parametrize(
    "mistake",
    [
        {"sources": {"pms": "abc"}},
        {"sources": {"pms": 500}},
        {"sources": {"nowhere": 1}},
        {"members": {"hand@x.example": {"group": "x"}}},
    ],
)
def test_one_mistake_names_its_tenant_and_nothing_is_saved(backend, accounts, mistake):
    accounts["bulk-4"] |= mistake
    reply = send(backend, accounts)
    assert reply.is_client_error and "bulk-4" in reply.text
    assert backend.get("tenants/bulk-0").status_code == 404


def test_a_bad_slug_is_named(backend):
    reply = send(backend, {"two words": {"name": "Two"}})
    assert reply.status_code == 400 and "two words" in reply.text


def test_two_tenants_can_swap_keys_in_one_request(backend, accounts):
    send(backend, accounts).raise_for_status()
    send(
        backend, {"bulk-0": {"sources": {"pms": 501}}, "bulk-1": {"sources": {"pms": 500}}}
    ).raise_for_status()
    assert backend.get("tenants/bulk-0").json()["sources"] == {"pms": 501}


def test_tenants_are_listed_in_pages(backend, accounts):
    send(backend, accounts).raise_for_status()

    def page(**asked):
        return [tenant["slug"] for tenant in backend.get("tenants", params=asked).json()["results"]]

    assert page(after="bulk-", limit=2) + page(after="bulk-1", limit=3) == SLUGS
    assert page(limit=2) + page(limit=2, offset=2) == page(limit=4) and "acme" in page()


def test_a_whole_list_removes_whom_it_leaves_out_but_not_the_operators(stack, backend, accounts):
    send(backend, accounts).raise_for_status()
    stack.apply("tenants: {bulk-0: {name: Bulk, members: {support@host.example: admin}}}")
    leaver = hosted(stack, backend, "bulk-0", "hand@bulk-0.example")
    whole = {"members": {"Boss@bulk-0.example": {}, "new@bulk-0.example": {}}}
    assert backend.put("tenants/bulk-0/members", json=whole).json() == {"created": ["new@bulk-0.example"]}
    staying = {"boss@bulk-0.example": "admin", "support@host.example": "admin"}
    assert roles(backend, "bulk-0") == staying | {"new@bulk-0.example": "member"}
    assert leaver.http.get("profile").status_code == 401

    some = {"members": {"new@bulk-0.example": None, "never@bulk-0.example": None}}
    backend.patch("tenants/bulk-0/members", json=some).raise_for_status()
    assert roles(backend, "bulk-0") == staying


def test_a_budget_and_integrations_are_set_kept_and_cleared(stack, backend, accounts):
    def after(changes):
        reply = backend.put("tenants/bulk-0", json=changes).raise_for_status()
        assert "hunter2" not in reply.text
        return reply.json()["budget"], reply.json()["integrations"]

    slack = {"webhook_url": "https://hooks.slack.com/services/hunter2"}
    given = {"budget": {"run_usd": 0.5, "month_usd": 20}, "integrations": {"slack": slack}}
    assert after(accounts["bulk-0"] | given) == ({"run_usd": 0.5, "month_usd": 20}, ["slack"])
    assert after({"budget": {"run_usd": None}}) == ({"run_usd": None, "month_usd": 20}, ["slack"])
    assert after({"budget": None, "integrations": {"slack": None}}) == (
        {"run_usd": None, "month_usd": None},
        [],
    )
    assert "hunter2" not in str(stack.sql("SELECT e::text FROM tenants_auditentry e")) + stack.logs()


def test_a_deleted_tenant_is_gone_and_its_successor_inherits_nothing(stack, backend, accounts):
    send(backend, accounts).raise_for_status()
    stack.script, boss = brain(Say("Hello.")), hosted(stack, backend, "bulk-0", "boss@bulk-0.example")
    run = boss.ask("Hello?")
    assert backend.delete("tenants/bulk-0").status_code == 204
    assert (backend.get("tenants/bulk-0").status_code, boss.http.get("profile").status_code) == (404, 401)
    assert stack.sql("SELECT 1 FROM agents_run WHERE id = %s", run["id"]) == []

    assert send(backend, accounts).json() == {"created": ["bulk-0"]}
    again = hosted(stack, backend, "bulk-0", "boss@bulk-0.example")
    assert again.http.get("conversations").json()["results"] == []
    some = backend.post("tenant-deletions", json={"tenants": ["bulk-1", "never"]})
    assert some.json() == {"deleted": ["bulk-1"]}

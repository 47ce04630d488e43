"""Server keys, origins, and the session at the socket."""

import json
import os
import re
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from agents.api.routes.host import urlpatterns
from agents.evals.scripted import Say
from tests.support.admin import PASSWORD, Admin
from tests.support.browser import give_login
from tests.support.client import Client
from tests.support.scripts import brain
from tests.support.waiting import eventually

COUNT = "SELECT count(*) FROM leads"


def minted(stack, backend, tenant, member, **more):
    reply = backend.post("tokens", json={"tenant": tenant, "member": member, **more})
    return Client(stack.url, reply.raise_for_status().json()["token"])


def first_frame(stack, conversation, origin, headers, then=None):
    address = f"{stack.url.replace('http', 'ws')}/ws/v1/conversations/{conversation}?render=html"
    with connect(address, origin=origin, additional_headers=headers) as socket:
        if then:
            socket.send(json.dumps(then))
        frame = json.loads(socket.recv(timeout=60))
        return frame["data"].get("code", frame["type"])


def test_a_tenant_that_already_shares_a_key_can_be_renamed(stack, backend):
    larch = {"name": "Larch", "sources": {"pms": 1}}
    assert backend.put("tenants/larch", json=larch).status_code == 409
    backend.put("tenants/larch", json=larch | {"shares_keys": True}).raise_for_status()
    assert backend.put("tenants/larch", json={"shares_keys": False}).status_code == 409
    # As it was stored before sharing had to be declared.
    stack.sql("UPDATE tenants_tenant SET shares_keys = false WHERE slug = 'larch'")
    try:
        renamed = larch | {"name": "Larch Lets", "timezone": "Europe/Paris"}
        assert backend.put("tenants/larch", json=renamed).status_code == 200
        assert backend.put("tenants/larch", json={"sources": {"pms": 2}}).status_code == 409
    finally:
        backend.put("tenants/larch", json={"sources": {"pms": None}})


def test_a_host_keeps_its_tenants_and_members_in_step(stack, backend, host):
    holly = {"name": "Holly", "sources": {"pms": 1}, "shares_keys": True}
    assert backend.put("tenants/holly", json=holly).status_code == 201
    assert backend.put("tenants/holly/members/Di@holly.example", json={"role": "admin"}).status_code == 201
    di = minted(stack, backend, "holly", "di@holly.example")
    assert di.query("pms", COUNT).json()["rows"] == [[30]]

    changed = backend.put(
        "tenants/holly", json={"timezone": "europe/paris", "sources": {"pms": 99}, "shares_keys": False}
    )
    assert changed.json() == {
        "slug": "holly",
        "name": "Holly",
        "timezone": "Europe/Paris",
        "sources": {"pms": 99},
        "shares_keys": False,
        "budget": {"run_usd": None, "month_usd": None},
        "integrations": [],
    }
    assert di.query("pms", COUNT).json()["rows"] == [[0]]
    backend.put("tenants/holly", json={"sources": {"pms": None}})
    assert di.query("pms", COUNT).status_code == 404
    backend.put("tenants/holly/members/di@holly.example", json={})
    assert backend.get("tenants/holly/members").json()["results"] == [
        {"email": "di@holly.example", "role": "admin", "group": None, "attributes": {}}
    ]
    audited = {(each["action"], each["actor"]) for each in di.http.get("audit").json()["results"]}
    assert {
        (action, f"key {host.key[:14]}") for action in ("tenant.save", "member.save", "token.issue")
    } <= audited

    assert backend.delete("tenants/holly/members/di@holly.example").status_code == 204
    assert di.http.get("profile").status_code == 401
    assert backend.post("tokens", json={"tenant": "holly", "member": "di@holly.example"}).status_code == 404


def test_another_tenants_key_is_refused_by_the_host_api_and_the_admin(stack, backend):
    for key in (1, "1", "01"):
        reply = backend.put("tenants/tamarack", json={"name": "Tamarack", "sources": {"pms": key}})
        assert (reply.status_code, "acme, tamarack have the same key" in reply.text) == (409, True)
    assert backend.get("tenants/tamarack").status_code == 404

    backend.put("tenants/tamarack", json={"name": "Tamarack"}).raise_for_status()
    give_login(stack, "keys@descant.example")
    stack.sql(
        "UPDATE auth_user SET is_superuser = true, is_staff = true WHERE username = 'keys@descant.example'"
    )
    assert (admin := Admin(stack.url)).sign_in("keys@descant.example")
    [(tenant, source)] = stack.sql(
        "SELECT t.id, s.id FROM tenants_tenant t, stores_source s WHERE slug = 'tamarack' AND s.name = 'pms'"
    )
    assert (
        "have the same key"
        in admin.submit("/admin/stores/access/add/", tenant=tenant, source=source, key="2").text
    )
    assert backend.get("tenants/tamarack").json()["sources"] == {}


def test_the_recipe_in_the_docs_sets_the_zone_and_removes_a_leaver(stack, backend, host, monkeypatch):
    monkeypatch.setenv("DESCANT_KEY", host.key)
    text = (Path(__file__).parents[2] / "docs" / "embedding.md").read_text()
    recipe = {"httpx": httpx, "os": os, "quote": quote, "JsonResponse": dict}
    recipe |= dict.fromkeys(("csrf_exempt", "require_POST"), lambda view: view)
    code = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]
    exec(code.replace("https://descant.example", stack.url).replace('"app"', '"pms"'), recipe)

    org = SimpleNamespace(id=77, name="Sydney Lets", timezone="Australia/Sydney")
    user = SimpleNamespace(
        is_authenticated=True, is_owner=False, organisation=org, email="jo+1@sydney.example"
    )
    jo = Client(stack.url, recipe["descant_token"](SimpleNamespace(user=user))["token"])
    assert backend.get("tenants/org-77").json()["timezone"] == "Australia/Sydney"
    wanted = {"prompt": "Report", "cron": "0 0 1 1 *", "email_to": [user.email]}
    schedule = jo.http.post("schedules", json=wanted).raise_for_status().json()["id"]
    colleague = "members: {al@sydney.example: admin}, integrations: {email: {from: bot@sydney.example}}"
    stack.apply(f"tenants: {{org-77: {{name: Sydney Lets, {colleague}}}}}")
    al, wanted["email_to"] = stack.client("org-77", "al@sydney.example"), ["al@sydney.example", user.email]
    shared = al.http.post("schedules", json=wanted).raise_for_status().json()["id"]

    for _ in range(2):
        recipe["user_left"](org, user.email)
    assert jo.http.get("profile").status_code == 401
    stack.sql("UPDATE scheduler_schedule SET next_due_at = now() WHERE id = %s", schedule)
    eventually(
        lambda: stack.sql("SELECT status FROM scheduler_schedule WHERE id = %s", schedule) == [("paused",)]
    )
    stack.script = brain(Say("All is well."))
    al.http.post(f"schedules/{shared}/occurrences", json={}).raise_for_status()
    [message] = eventually(lambda: stack.mail.messages)
    assert message["To"] == "al@sydney.example"


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("tenants/new", {}, "needs a `name`"),
        ("tenants/a b", {"name": "N"}, "slug"),
        ("tenants/new", {"name": "N", "timezone": "Mars"}, "not a time zone"),
        ("tenants/new", {"name": "N", "sources": {"none": 1}}, "no source"),
        ("tenants/new", {"name": "N", "sources": {"down": 1}}, "only the operator"),
        ("tenants/new", {"name": "N", "sources": {"pms": {"$ne": 1}}}, "key for `pms`"),
        ("tenants/new", {"name": "N", "sources": {"pms": "a\0"}}, "key for `pms`"),
        ("tenants/new", {"name": "N", "sources": {"pms": "abc"}}, "whose type is int4"),
        ("tenants/new", {"name": "N", "sources": {"pms": 2**31}}, "whose type is int4"),
        ("tenants/new", {"name": "N", "budget": {"run_usd": -1}}, "run_usd"),
        ("tenants/new", {"name": "N", "integrations": {"none": {}}}, "no such integration"),
        ("tenants/new", {"name": "N", "integrations": {"email": {}}}, "from"),
        ("tenants/new", {"name": "N", "members": {"a@b.example": {}, "A@b.example": {}}}, "appears twice"),
        ("tenants/new", {"name": "N", "members": {"a@b.example": {"group": "none"}}}, "no group"),
        ("tenants/acme/members/operator", {}, "email address"),
        ("tenants/acme/members/a@b.example", {"role": "root"}, "role"),
        ("tokens", {"tenant": "acme", "member": "operator"}, "email address"),
        ("tokens", {"tenant": "acme", "member": "admin@acme.example", "seconds": 3601}, "3600"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(backend, path, body, cause):
    reply = backend.request("POST" if path == "tokens" else "PUT", path, json=body)
    assert (reply.status_code, cause in reply.json()["error"]["message"]) == (400, True), reply.text
    assert backend.get("tenants/new").status_code == 404


def test_a_token_is_no_key_and_a_key_no_token(stack, acme, backend, host):
    for route in urlpatterns:
        path = re.sub("<.*?>", "acme", str(route.pattern))
        for method in route.callback.view_class().allowed_methods:
            assert acme.http.request(method, path).status_code == 401, path
    assert Client(stack.url, host.key).http.get("conversations").status_code == 401


def test_a_minted_token_expires_and_goes_with_its_key(stack, backend):
    brief = minted(stack, backend, "acme", "member@acme.example", seconds=1)
    eventually(lambda: brief.http.get("profile").status_code == 401)

    key = stack.descant("key", "--name", "second").stdout.strip()
    other = httpx.Client(base_url=backend.base_url, headers={"Authorization": f"Bearer {key}"}, timeout=60)
    doomed, spared = (minted(stack, each, "acme", "member@acme.example") for each in (other, backend))
    assert key not in str(stack.sql("SELECT k::text FROM keys_serverkey k")) + stack.logs()
    stack.descant("key", "--revoke", key[:14])
    assert other.get("tenants/acme").status_code == 401
    assert [each.http.get("profile").status_code for each in (doomed, spared)] == [401, 200]


def test_only_allowed_origins_pass_cors_and_the_socket(stack, acme, host):
    def allowed(path, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        return httpx.options(f"{stack.url}/{path}", headers=headers).headers.get(
            "access-control-allow-origin"
        )

    assert allowed("api/v1/conversations", host.origin) == host.origin
    assert not allowed("api/v1/host/tokens", host.origin)
    assert not allowed("chat/token", host.origin)
    conversation = acme.conversation()
    for origin in (None, stack.url, host.origin):
        assert first_frame(stack, conversation, origin, acme.headers) == "alive"
    for origin in ("https://other.example", "null", host.origin + "0"):
        assert not allowed("api/v1/conversations", origin)
        with pytest.raises(InvalidStatus, match="403"):
            first_frame(stack, conversation, origin, acme.headers)


def test_a_session_opens_only_its_own_sockets_and_only_from_our_page(stack, acme, backend, host):
    backend.put("tenants/yew", json={"name": "Yew"})
    backend.put("tenants/yew/members/ed@yew.example", json={})
    give_login(stack, "ed@yew.example")
    page = (ed := Admin(stack.url)).submit("/", username="ed@yew.example", password=PASSWORD)
    assert "default-src 'none'; script-src 'self';" in page.headers["content-security-policy"]
    cookie = {"Cookie": f"sessionid={ed.http.cookies['sessionid']}"}
    own, nonsense = minted(stack, backend, "yew", "ed@yew.example").conversation(), {"type": "auth"}

    assert first_frame(stack, own, stack.url, cookie) == "alive"
    for conversation, origin in ((own, host.origin), (own, None), (acme.conversation(), stack.url)):
        assert first_frame(stack, conversation, origin, cookie, nonsense) == "unauthenticated"
    csrf = {"csrfmiddlewaretoken": ed.http.cookies["csrftoken"]}
    assert ed.http.post("/chat/token", data={"tenant": "yew", **csrf}).status_code == 201
    assert ed.http.post("/chat/token", data={"tenant": "acme", **csrf}).status_code == 401
    assert ed.http.post("/chat/token", data={"tenant": "yew"}).status_code == 403
    ed.http.post("/chat/sign-out", data=csrf)
    assert first_frame(stack, own, stack.url, cookie, nonsense) == "unauthenticated"

"""A server learns who is asking, or else must be able to tell tenants apart."""

import json
from datetime import timedelta

import jwt
import pytest
from django.db.models import F
from django.test import Client

from config.ops.console import checks
from config.ops.errors import SetupError
from datasources.integrations import executor
from datasources.integrations.errors import NotSent
from datasources.integrations.models import Integration
from tests.integration.integrations.conftest import all_stored, api, use
from tests.support.mcp_servers import Tool, mcp_server
from workspace.keys import signing
from workspace.keys.models import SigningKey
from workspace.runtime.stop import Stop
from workspace.tenants import members
from workspace.tenants.actions import get_member, get_tenant


@pytest.fixture
def crm():
    with mcp_server([Tool("find")]) as server:
        yield server


def published():
    return jwt.PyJWKSet.from_dict(Client().get("/.well-known/jwks.json").json())


def verified(token, audience=None):
    return jwt.decode(
        token, published()[jwt.get_unverified_header(token)["kid"]], ["ES256"], audience=audience
    )


def test_every_request_to_an_mcp_server_says_who_is_asking(applying, crm):
    bo = {"role": "member", "group": "north", "attributes": {"regions": [1]}}
    people = {"ana@acme.example": "admin", "bo@acme.example": bo}
    file = {
        "integrations": {"crm": {"url": crm.url, "identity": True}, "blind": {"url": crm.url}},
        "groups": {"north": {}},
        "tenants": {"acme": {"name": "Acme", "members": people, "integrations": {"crm": {}, "blind": {}}}},
    }
    applying(json.dumps(file))
    ana, bo = (get_member(acme := get_tenant("acme"), address) for address in people)
    assert list(executor.connected(bo)) == ["crm"]
    use(bo, "crm.find")
    claims = [verified(headers["descant-identity"], crm.url) for headers in crm.headers]
    assert len({each["jti"] for each in claims}) == len(claims) > 1
    expected = {"sub": bo.email, "tenant": "acme", "group": "north", "attributes": {"regions": [1]}}
    assert all(expected.items() <= each.items() and each["exp"] - each["iat"] <= 300 for each in claims)

    crm.tools.append(Tool("for_owners"))
    assert [len(executor.tools_of(each, "crm", Stop())) for each in (ana, bo)] == [2, 1]

    members.save(acme, bo.email, {"attributes": {"regions": [2]}})
    use(bo, "crm.find")
    assert verified(crm.headers[-1]["descant-identity"], crm.url)["attributes"] == {"regions": [2]}

    crm.headers.clear()
    with pytest.raises(NotSent, match="this run has no member"):
        use(acme, "crm.find")
    assert crm.headers == []
    use(ana, "blind.find")
    assert not any("descant-identity" in headers for headers in crm.headers)
    assert "PRIVATE KEY" not in all_stored() + str(SigningKey.objects.values())


def test_a_key_is_published_before_it_signs_and_after_it_last_did(db):
    def wait(minutes):
        SigningKey.objects.update(signs_from=F("signs_from") - timedelta(minutes=minutes))
        return signing.signer().kid, {key.key_id for key in published().keys}

    old, token = signing.signer().kid, signing.signer().sign({"sub": "a"})
    wait(60)
    new = signing.rotate(at_once=False).kid
    assert wait(9) == (old, {old, new})
    assert wait(2) == (new, {old, new}) and verified(token) == {"sub": "a"}
    assert wait(10) == (new, {new})
    newest = signing.rotate(at_once=True).kid
    assert wait(0) == (newest, {newest})
    assert "d" not in signing.key_set()["keys"][0]


def two_tenants(server, second=None):
    tenants = {
        slug: {"name": slug, "members": {f"ana@{slug}.example": "admin"}, "integrations": {"crm": connection}}
        for slug, connection in (("acme", {}), ("other", second or {}))
    }
    return json.dumps({"integrations": {"crm": server}, "tenants": tenants})


def test_tenants_share_one_credential_only_on_purpose(applying, crm):
    server = {"url": crm.url, "headers": {"X-Key": "ours"}}
    for confused in (server, {"url": f"{crm.url}?key=ours"}):
        with pytest.raises(
            SetupError, match=r"integrations\.crm: .*`token`.*`identity: true`.*`shared: true`"
        ):
            applying(two_tenants(confused))
    assert not Integration.objects.exists()
    applying(two_tenants(server | {"identity": True}))
    applying(two_tenants(server, {"token": "theirs"}))
    assert api("ana@other.example")("PUT", "integrations/crm", {}).status_code == 400
    applying(two_tenants(server | {"shared": True}))
    assert use(get_tenant("acme"), "crm.find").text == "done"

    Integration.objects.update(shared=False)  # As an earlier release stored it.
    with pytest.raises(NotSent, match="can't tell this tenant from others"):
        use(get_tenant("acme"), "crm.find")
    assert [finding.level for finding in checks.integration(Integration.objects.get())] == ["problem"]

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

from datasources.integrations import executor
from datasources.integrations.errors import NotSent
from datasources.integrations.models import OAuthRecord, SignIn
from tests.integration.integrations.conftest import all_stored, api, use
from tests.support.mcp_servers import Tool
from tests.support.oauth_server import oauth_mcp_server
from tests.support.vendors import slack_server
from workspace.tenants.actions import operator_of

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def remote():
    with oauth_mcp_server([Tool("add")]) as remote:
        yield remote


@pytest.fixture
def acme(configure, remote):
    return configure({"crm": {"url": remote.url, "oauth": True}}, {"crm": {}})


def consent(remote, name="crm"):
    started = api()("POST", f"integrations/{name}/connect").json()
    assert "authorization_url" in started, started
    return remote.consent(started["authorization_url"])


def test_sign_in_use_and_disconnect(acme, configure, remote, client, settings):
    settings.DESCANT_PUBLIC_URL = "https://descant.example"
    assert executor.connected(operator_of(acme)) == {}
    assert api()("GET", "integrations").json()["results"][0]["status"] == "needs_sign_in"
    assert api("bo@acme.example")("POST", "integrations/crm/connect").status_code == 403
    back = consent(remote)
    assert back.startswith("/api/v1/oauth/callback?")
    assert client.get(back).status_code == 200
    assert client.get(back).status_code == 400
    configure({"crm": {"url": remote.url, "oauth": True}}, {"crm": {}})
    assert use(acme, "crm.add").text == "done"
    assert not any(token in all_stored() for token in remote.access_tokens | remote.refresh_tokens)
    assert api()("DELETE", "integrations/crm").status_code == 204
    assert (
        remote.revocations and not OAuthRecord.objects.exists() and not executor.connected(operator_of(acme))
    )
    assert [entry.action for entry in acme.audit.filter(target="crm").order_by("id")] == [
        "integration.connect",
        "integration.sign_in",
        "integration.disconnect",
    ]


def test_callbacks_that_are_refused(acme, remote, client):
    assert client.get("/api/v1/oauth/callback?state=%00&code=x").status_code == 400
    assert client.get(consent(remote).replace("code=", "error=access_denied&x=")).status_code == 422
    late = consent(remote)
    SignIn.objects.update(expires_at=timezone.now())
    assert client.get(late).status_code == 400
    demoted = consent(remote)
    acme.members.update(role="member")
    assert client.get(demoted).status_code == 400
    assert not remote.access_tokens and not executor.connected(operator_of(acme))


def test_concurrent_calls_refresh_once(acme, remote, client):
    client.get(consent(remote))

    def work(number):
        try:
            return use(acme, "crm.add", {"n": number}).text
        finally:
            connection.close()

    work(0)
    for refreshes in (1, 2):
        remote.expire()
        with ThreadPoolExecutor(6) as pool:
            assert set(pool.map(work, range(6))) == {"done"}
        assert (remote.refreshes, len(remote.calls)) == (refreshes, 1 + 6 * refreshes)
    remote.revoke()
    with pytest.raises(NotSent, match="sign in to it again"):
        work(0)
    client.get(consent(remote))
    assert work(0) == "done"


def test_a_tenants_own_server_and_the_endpoints_it_names(configure, remote, client, settings):
    acme = configure()
    settings.DESCANT_PRIVATE_HOSTS = ["127.0.0.1"]
    assert api()("PUT", "integrations/mine", {"url": remote.url, "oauth": True}).status_code == 200
    back = consent(remote, "mine")
    assert client.get("/api/v1/oauth/callback?" + back.partition("?")[2]).status_code == 422
    assert client.get(consent(remote, "mine")).status_code == 200
    assert use(acme, "mine.add").text == "done"

    # Allowed by name, so another server of ours at the same address is not.
    settings.DESCANT_PRIVATE_HOSTS = ["localhost"]
    remote.origin = remote.origin.replace("127.0.0.1", "localhost")
    remote.url = f"{remote.origin}/mcp"
    with slack_server() as elsewhere:
        remote.metadata = {"registration_endpoint": elsewhere.url}
        api()("PUT", "integrations/mine", {"url": remote.url, "oauth": True})
        assert "not a public address" in api()("POST", "integrations/mine/connect").json()["error"]["message"]
        assert elsewhere.requests == 0

import pytest

from config.ops.errors import SetupError
from config.ops.manifest.leftovers import Prune
from datasources.integrations import executor
from datasources.integrations.errors import NotSent
from tests.integration.integrations.conftest import all_stored, api
from workspace.runtime.stop import Stop
from workspace.tenants.actions import operator_of

SMS = {"account_sid": "AC" + "1" * 32, "auth_token": "hush-sms", "from": "+447700900000"}
TENANT = "tenants:\n  acme:\n    name: Acme\n    integrations:\n      "


@pytest.fixture
def crm(closed_port):
    return {"url": f"http://127.0.0.1:{closed_port}/hush-url", "headers": {"X-Key": "hush-header"}}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (
            "integrations:\n  crm:\n    urll: x",
            r"line 3: integrations.crm.urll: unknown key. Did you mean `url`",
        ),
        ("integrations:\n  crm: {}", "line 2: integrations.crm: give either `url` or `command`"),
        ("integrations:\n  a.b: {}", "line 2: integrations.a.b: expected a name"),
        ("integrations:\n  crm:\n    command: run it", "line 3: .*expected a list"),
        ("integrations:\n  crm:\n    command: [x]\n    risks: {a: low}", "line 4: .*risks.a: .*'medium'"),
        ("integrations:\n  crm:\n    oauth: {scope: x}", "line 3: .*Did you mean `scopes`"),
        ("integrations:\n  email:\n    risks: {post: high}", "line 3: .*the only tool here is `send`"),
        ("integrations:\n  slack:\n    risks: {post: read}", "line 3: .*repeated after a crash"),
        (TENANT + "crm: {}", "line 5: tenants.acme.integrations.crm: there is no such integration"),
        (TENANT + "email: {from: bot}", "line 5: .*email.from: expected an address"),
        (TENANT + "email:", "line 5: .*email.from: this key is required"),
        (TENANT + "slack: {webhook_url: hush}", "line 5: .*expected an http"),
    ],
)
def test_mistakes_name_the_key_and_line(applying, text, told):
    with pytest.raises(SetupError, match=told) as caught:
        applying(text)
    assert "hush" not in str(caught.value)


def test_credentials_are_sealed_and_never_shown(configure, crm, settings):
    acme = configure(
        {"crm": crm | {"description": "Our\nCRM."}}, {"crm": {"token": "hush-token"}, "sms": SMS}
    )
    assert executor.connected(operator_of(acme))["crm"] == "Our CRM."
    assert executor.sender_of(acme) is None
    assert "hush" not in all_stored() + api()("GET", "integrations").text
    assert api("cy@other.example")("GET", "integrations").json()["results"] == []
    settings.SECRET_KEY = "another"
    with pytest.raises(NotSent, match="SECRET_KEY"):
        executor.tools_of(operator_of(acme), "sms", Stop())
    assert executor.tools_of(operator_of(configure({}, {"sms": SMS})), "sms", Stop())


def test_pruning_leaves_what_a_tenant_connected(configure, crm):
    acme = configure({"crm": crm}, {"crm": {}, "email": {"from": "bot@acme.example"}})
    assert api()("PUT", "integrations/sms", SMS).status_code == 200
    configure()
    assert len(configure.report.warnings) == 3 and len(executor.connected(operator_of(acme))) == 3
    configure(prune=Prune.DECLARED)
    assert len(configure.report.removed) == 3 and list(executor.connected(operator_of(acme))) == ["sms"]


def test_a_tenants_token_and_disconnection_outlast_apply(configure, crm):
    acme = configure({"crm": crm}, {"crm": {}})
    api()("PUT", "integrations/crm", {"token": "theirs"})
    configure({"crm": crm}, {"crm": {}})
    assert api()("GET", "integrations").json()["results"][0]["set_by"] == "tenant"
    api()("DELETE", "integrations/crm")
    assert executor.connected(operator_of(configure({"crm": crm}, {"crm": {}}))) == {}
    assert api()("PUT", "integrations/crm", {"token": "again"}).json()["status"] == "connected"
    assert acme.audit.filter(actor="ana@acme.example", action__startswith="integration.").count() == 3


def test_what_a_request_may_not_do(configure, crm):
    configure(
        {"crm": crm, "open": crm | {"self_service": True}}, {"crm": {}, "email": {"from": "a@b.example"}}
    )
    admin, member, outsider = api(), api("bo@acme.example"), api("cy@other.example")
    for who, method, name, body, status in [
        (member, "PUT", "sms", SMS, 403),
        (member, "DELETE", "crm", None, 403),
        (admin, "PUT", "email", {"from": "boss@bank.example"}, 403),
        (admin, "DELETE", "email", None, 403),
        (admin, "PUT", "mine", {"command": ["true"]}, 400),
        (admin, "PUT", "crm", {"risks": {"add": "read"}}, 400),
        (admin, "PUT", "crm", {"url": crm["url"]}, 400),
        (admin, "PUT", "crm", {"token": "a\r\nb"}, 400),
        (admin, "PUT", "mine", {"url": crm["url"], "description": "\ud800", "oauth": {"\ud800": 1}}, 400),
        (admin, "PUT", "Not.A%00Name", {}, 400),
        (admin, "POST", "crm/connect", None, 400),
        (outsider, "PUT", "crm", {"token": "x"}, 403),
        (outsider, "DELETE", "crm", None, 404),
        (outsider, "PUT", "open", {"token": "x"}, 200),
    ]:
        assert who(method, f"integrations/{name}", body).status_code == status, (method, name, body)

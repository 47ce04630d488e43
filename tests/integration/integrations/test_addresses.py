import pytest

from datasources.integrations.addresses import checked_url, refusal
from datasources.integrations.errors import NotSent
from tests.integration.integrations.conftest import api, use
from tests.support.mcp_servers import Tool, mcp_server
from tests.support.vendors import slack_server

# Judged as text. Nothing here is looked up or contacted.
NOT_PUBLIC = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 240.0.0.1
::1 :: fe80::1 fec0::1 fd00::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::""".split()


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_what_is_not_public(address):
    assert "not a public address" in refusal("https", "a.example", address, ["b.example", "192.0.2.0/24"])
    assert refusal("http", "a.example", address, ["A.example"]) is None


def test_what_is_allowed():
    assert refusal("https", "a.example", "93.184.216.34", []) is None
    assert refusal("https", "a.example", "2606:2800::1", []) is None
    assert "https://" in refusal("http", "a.example", "93.184.216.34", [])
    assert refusal("http", "a.example", "::ffff:10.1.2.3", ["10.0.0.0/8"]) is None


@pytest.mark.parametrize(
    "url",
    ["ftp://a.example", "https://", "https://u@a.example", "https://a:x", "https://a/\n", "http://[", ""],
)
def test_malformed_urls(url):
    with pytest.raises(ValueError, match="http or https"):
        checked_url(url)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_rule_holds_when_saving_and_when_connecting(configure, settings, host):
    acme = configure()
    with slack_server() as slack, mcp_server([Tool("post")]) as mine:
        for name, key, server in ("slack", "webhook_url", slack), ("mine", "url", mine):
            body = {key: server.url.replace("127.0.0.1", host)}
            assert "not a public" in api()("PUT", f"integrations/{name}", body).json()["error"]["message"]
            settings.DESCANT_PRIVATE_HOSTS = ["127.0.0.1/32"]
            assert api()("PUT", f"integrations/{name}", body).status_code == 200
            assert not use(acme, f"{name}.post", {"text": "x"}).failed
            settings.DESCANT_PRIVATE_HOSTS, requests = [], server.requests
            with pytest.raises(NotSent, match="not a public"):
                use(acme, f"{name}.post", {"text": "x"})
            assert server.requests == requests
        assert mine.headers[0]["host"].startswith(host)


def test_a_tenants_server_cannot_redirect(configure, settings):
    acme, settings.DESCANT_PRIVATE_HOSTS = configure(), ["127.0.0.1"]
    with mcp_server([Tool("add")]) as mine:
        api()("PUT", "integrations/mine", {"url": mine.url + "/"})
        with pytest.raises(NotSent, match="redirects"):
            use(acme, "mine.add")

"""Requests that skip LiteLLM must be those that it would have sent."""

import json
import ssl
import subprocess
import sys
from dataclasses import replace
from http.server import BaseHTTPRequestHandler

import pytest

from agents.evals.scripted import Call, Fail, Say
from agents.harness.transcript import from_user
from agents.llm import direct
from agents.llm.client import Gateway
from agents.llm.library import bundled_table, is_alias, litellm
from config.ops.console import checks
from tests.integration.llm.calls import GPT, HAIKU, QUESTION, ROUTED, SONNET, answered, ask, failure, in_turn
from tests.support.stand_ins import http_server
from tests.support.waiting import eventually

HEADERS = ("x-api-key", "authorization", "anthropic-version", "anthropic-beta", "content-type")
THINKS = Say("Counting.", [Call("count", {"table": "flats in Zürich 🏠"})], thinking="One table will do.")
ASK = """
import sys
from tests.integration.llm.calls import *
gateway = Gateway(1)
gateway.warm([SONNET, HAIKU, GPT])
try:
    print(ask(SONNET, gateway=gateway).usage.cost_usd > 0, "litellm" in sys.modules)
except ModelError as error:
    print(error.code)
"""


@pytest.fixture
def recorder():
    """Notes each request, and refuses it with `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.seen.append((self.path, [self.headers[name] for name in HEADERS], body))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with http_server(Handler) as server:
        server.seen, server.status = [], 401
        yield server


@pytest.mark.parametrize(
    ("model", "variables"),
    [
        (SONNET, {"ANTHROPIC_API_BASE": "{}"}),
        (HAIKU, {"ANTHROPIC_API_BASE": "{}/gateway/", "ANTHROPIC_AUTH_TOKEN": "second"}),
        ("claude-sonnet-4-6", {"ANTHROPIC_API_BASE": "{}/v1/messages"}),
        (SONNET, {"ANTHROPIC_API_BASE": "", "ANTHROPIC_BASE_URL": "{}/v1"}),
        (SONNET, {"ANTHROPIC_API_BASE": "{}", "ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": "token"}),
        (SONNET, {"ANTHROPIC_API_BASE": "{}", "ANTHROPIC_API_KEY": "from-a-file\r\n"}),
        (ROUTED, {"OPENROUTER_API_BASE": "{}/api/v1"}),
    ],
)
def test_both_routes_send_the_same_request(provider, recorder, monkeypatch, settings, model, variables):
    provider.script = in_turn(THINKS)
    messages = [*answered([QUESTION], ask(model, thinking=True)), from_user(" ", "Only London.")]
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(recorder.url)) if value else monkeypatch.delenv(name)
    assert direct.endpoint_for(model)
    failure(model, messages, thinking=True)
    settings.DESCANT_CLAUDE_ROUTE = "litellm"
    assert not direct.endpoint_for(model)
    failure(model, messages, thinking=True)
    directly, through_litellm = recorder.seen
    assert directly == through_litellm


def test_the_route_is_a_setting_that_doctor_shows(provider, monkeypatch, settings):
    def shown():
        return " ".join(f"{each.level}: {each.text}" for each in checks.model(SONNET))

    assert shown() == "ok: It is called directly. DESCANT_CLAUDE_ROUTE is auto. ok: It answers."
    monkeypatch.setenv("LITELLM_USER_AGENT", "ours")
    assert shown().startswith("warning: It needs LiteLLM, which is slower, because LITELLM_USER_AGENT is set")
    settings.DESCANT_CLAUDE_ROUTE, sent = "direct", len(provider.requests)
    assert "problem: DESCANT_CLAUDE_ROUTE is direct, but" in shown() and len(provider.requests) == sent
    assert ask(GPT).text == "Hello."
    settings.DESCANT_CLAUDE_ROUTE = "litellm"
    assert shown() == "ok: It is called through LiteLLM. DESCANT_CLAUDE_ROUTE is litellm. ok: It answers."


@pytest.mark.parametrize("model", [SONNET, GPT])
def test_litellm_still_asks_the_method_that_we_replace(provider, settings, monkeypatch, model):
    """If an upgrade renames it, every reply is parsed twice again, and nothing else would tell us."""
    settings.DESCANT_CLAUDE_ROUTE = settings.DESCANT_OPENAI_ROUTE = "litellm"
    answers = []
    logging = litellm().litellm_core_utils.litellm_logging.Logging
    ours = logging.claim_stream_success
    monkeypatch.setattr(logging, "claim_stream_success", lambda self: answers.append(ours(self)))
    assert ask(model).text == "Hello."
    assert set(eventually(lambda: answers, 10)) == {False}


def test_a_key_does_not_follow_a_redirect(provider, recorder, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_BASE", recorder.url)
    recorder.status = 307
    assert str(failure(SONNET)) == f"{SONNET} rejected the request: HTTP 307"
    assert len(recorder.seen) == 1


@pytest.mark.parametrize(
    ("status", "words", "code"),
    [
        (400, "The input (9000 tokens) is longer than the model's context length", "context_window"),
        (400, "Input tokens exceed the configured limit of 272000 tokens", "context_window"),
        (400, "input length and `max_tokens` exceed context limit", "context_window"),
        (413, "prompt is too long", "context_window"),
        (500, "the request exceeds the available context size", "context_window"),
        (400, "Overloaded", "model_overloaded"),
        (400, "Invalid API Key", "model_auth"),
    ],
)
def test_both_routes_read_a_gateways_failure_alike(provider, settings, status, words, code):
    provider.script = in_turn(Fail(status, words))
    assert failure(SONNET, gateway=Gateway(1)).code == code
    settings.DESCANT_CLAUDE_ROUTE = "litellm"
    assert failure(SONNET, gateway=Gateway(1)).code == code


def test_thinking_that_the_provider_cannot_verify_is_left_out(provider):
    provider.script = in_turn(THINKS, Say("Seven."))
    thought, *rest = (reply := ask(SONNET, thinking=True)).content
    reply = replace(reply, content=[thought | {"signature": "another account's"}, *rest])
    assert ask(SONNET, answered([QUESTION], reply), thinking=True).text == "Seven."
    assert len(provider.rejections) == 1 and "thinking" not in json.dumps(provider.requests[-1].body)


def in_a_new_process(logged=""):
    done = subprocess.run([sys.executable, "-c", ASK], capture_output=True, text=True, check=True)
    assert logged in done.stderr if logged else done.stderr == ""
    return done.stdout.strip()


def test_claude_and_gpt_are_warmed_and_priced_without_loading_litellm(provider):
    assert in_a_new_process() == "True False"


def test_a_proxy_is_used(provider, recorder, monkeypatch):
    for name, value in (("http_proxy", recorder.url), ("no_proxy", ""), ("NO_PROXY", "")):
        monkeypatch.setenv(name, value)
    assert in_a_new_process(logged="because a proxy applies") == "model_auth"
    assert recorder.seen[-1][0] == f"{provider.url}/v1/messages" and provider.requests == []


def test_an_exempt_address_gets_no_password_from_netrc(
    provider, recorder, monkeypatch, tmp_path, closed_port
):
    (netrc := tmp_path / "netrc").write_text("default login bob password hunter2")
    proxy = {"http_proxy": f"http://127.0.0.1:{closed_port}", "no_proxy": "127.0.0.1"}
    files = {"NETRC": str(netrc), "SSL_CERT_FILE": str(tmp_path / "missing")}
    for name, value in (proxy | files | {"ANTHROPIC_API_BASE": recorder.url}).items():
        monkeypatch.setenv(name, value)
    assert in_a_new_process() == "model_auth"
    assert [headers[HEADERS.index("authorization")] for _, headers, _ in recorder.seen] == [None]


def test_only_a_trusted_certificate_gets_the_key(provider, recorder, monkeypatch, tmp_path):
    pem = tmp_path / "server.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=ours -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem)
    accept = recorder.socket.accept
    recorder.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), ("", 0))
    monkeypatch.setenv("ANTHROPIC_API_BASE", recorder.url.replace("http", "https"))
    assert (in_a_new_process(), recorder.seen) == ("model_unreachable", [])
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    assert (in_a_new_process(), len(recorder.seen)) == ("model_auth", 1)


def test_the_bundled_table_is_the_one_that_litellm_loads():
    bundled = bundled_table()
    chat = {name: entry for name, entry in litellm().model_cost.items() if entry.get("mode") == "chat"}
    assert SONNET.removeprefix("anthropic/") in chat
    assert [name for name, entry in chat.items() if bundled.get(name) != entry and not is_alias(name)] == []

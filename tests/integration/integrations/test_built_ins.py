import ssl
import subprocess

import pytest
from django.test import override_settings

from config import addresses
from datasources.integrations import executor
from datasources.integrations.email.sending import Attachment, send_email
from datasources.integrations.errors import NotSent
from tests.integration.integrations.conftest import stopping_when, use
from tests.support.mail import smtp_server
from tests.support.vendors import slack_server, twilio_server
from workspace.common.errors import OutcomeUnknown
from workspace.runtime.stop import Stop
from workspace.tenants.actions import operator_of

EMAIL = {"to": "ana@acme.example", "subject": "Café ☕", "body": "Bcc: x@y.example\n.\nBye"}


@pytest.fixture
def smtp():
    with smtp_server() as server, override_settings(**server.settings):
        yield server


@pytest.fixture
def acme(configure):
    return configure({}, {"email": {"from": "Acme <bot@acme.example>"}})


def test_an_email_arrives_as_written(acme, smtp):
    assert executor.find_tool(operator_of(acme), "email.send", Stop()).risk == "medium"
    assert not use(acme, "email.send", EMAIL).failed
    [message] = smtp.messages
    assert (message["From"], message["Subject"]) == (executor.sender_of(acme), "Café ☕")
    assert message.get_content().splitlines() == EMAIL["body"].splitlines()
    assert smtp.recipients == [["ana@acme.example"]]


def test_refused_recipients_are_told(acme, smtp):
    smtp.refused = {"ana@acme.example"}
    assert use(acme, "email.send", EMAIL).failed
    reply = use(acme, "email.send", EMAIL | {"to": ["ana@acme.example", "bo@acme.example"]})
    assert reply.structured == {"accepted": ["bo@acme.example"], "refused": ["ana@acme.example"]}


def test_an_unconfirmed_email_is_not_repeated(acme, smtp):
    with smtp.holding() as arrived, pytest.raises(OutcomeUnknown, match="cancelled"):
        use(acme, "email.send", EMAIL, stopping_when(arrived))
    smtp.cut = True
    with pytest.raises(OutcomeUnknown, match="cut"):
        use(acme, "email.send", EMAIL)
    assert len(smtp.messages) == 2


def test_without_a_mail_server(acme, smtp, closed_port):
    with override_settings(EMAIL_PORT=closed_port), pytest.raises(NotSent, match="unreachable"):
        use(acme, "email.send", EMAIL)
    with override_settings(EMAIL_URL=""), pytest.raises(NotSent, match="EMAIL_URL"):
        use(acme, "email.send", EMAIL)


def test_attachments_html_and_headers(smtp):
    send_email(
        "a@b.example", ["c@d.example"], "Hi", "text", [Attachment("a.csv", b"1,2", "text/csv")], "<p>text</p>"
    )
    assert [part.get_filename() for part in smtp.messages[0].iter_attachments()] == ["a.csv"]
    assert "<p>" in smtp.messages[0].get_body(["html"]).get_content()
    with pytest.raises(NotSent):
        send_email("a@b.example", "c@d.example", "Hi\nBcc: e@f.example", "text")


def test_sms(configure):
    with twilio_server() as twilio:

        def with_token(token):
            own = {"account_sid": twilio.account_sid, "auth_token": token, "from": "+447700900000"}
            return configure({"sms": {"base_url": twilio.url, "risks": {"send": "high"}}}, {"sms": own})

        acme, message = with_token(twilio.auth_token), {"to": "+447700900123", "body": "a&To=b é"}
        assert executor.find_tool(operator_of(acme), "sms.send", Stop()).risk == "high"
        assert use(acme, "sms.send", message).structured["status"] == "queued"
        assert twilio.messages == [{"To": "+447700900123", "From": "+447700900000", "Body": "a&To=b é"}]
        reply = use(acme, "sms.send", message | {"to": twilio.opted_out})
        assert reply.failed and "21610" in reply.text
        assert use(with_token("wrong"), "sms.send", message).failed


def test_slack(configure, closed_port):
    with slack_server() as slack:
        acme = configure({}, {"slack": {"webhook_url": slack.url}})
        assert not use(acme, "slack.post", {"text": "<!channel> R&D"}).failed
        assert slack.messages == [{"text": "&lt;!channel&gt; R&amp;D", "mrkdwn": False}]
        slack.answer = 410, "channel_is_archived", {}
        assert "channel_is_archived" in use(acme, "slack.post", {"text": "x"}).text
        slack.answer = 307, f"See {slack.url}", {"Location": slack.url}
        assert use(acme, "slack.post", {"text": "x"}).text == "Slack answered with HTTP 307."
        for slack.answer, slack.cut in ((504, "", {}), False), (None, True):
            with pytest.raises(OutcomeUnknown) as caught:
                use(acme, "slack.post", {"text": "x"})
            assert "secret" not in str(caught.value)
        assert slack.requests == 5
    acme = configure({}, {"slack": {"webhook_url": f"http://127.0.0.1:{closed_port}/x"}})
    with pytest.raises(NotSent, match="unreachable"):
        use(acme, "slack.post", {"text": "x"})


def test_a_service_that_says_not_now_is_asked_again(configure, smtp):
    with twilio_server() as twilio, slack_server() as slack:
        key = {"account_sid": twilio.account_sid, "api_key": twilio.api_key, "api_secret": twilio.api_secret}
        connected = {
            "sms": key | {"from": "+447700900000"},
            "slack": {"webhook_url": slack.url},
            "email": {"from": "bot@acme.example"},
        }
        acme = configure({"sms": {"base_url": twilio.url}}, connected)
        twilio.refusals = slack.refusals = smtp.deferrals[EMAIL["to"]] = 2
        use(acme, "sms.send", {"to": "+447700900123", "body": "Hello"})
        use(acme, "slack.post", {"text": "Hello"})
        use(acme, "email.send", EMAIL)
        assert [len(each.messages) for each in (twilio, slack, smtp)] == [1, 1, 1]


def test_smtps_means_tls_from_the_first_byte(acme, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mail -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with smtp_server(tls) as server, override_settings(**server.settings):
        assert server.url.startswith("smtps:") and not use(acme, "email.send", EMAIL).failed
    assert addresses.email("smtps://mail.example")["EMAIL_PORT"] == 465
    assert addresses.email("smtps://mail.example:587")["EMAIL_USE_TLS"]

"""Stand-ins for Twilio and Slack that enforce their documented rules."""

import base64
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from tests.support.stand_ins import http_server


class Vendor:
    def __init__(self):
        self.url = ""
        self.requests = 0
        self.messages = []
        #: Hang up after taking a message, without confirming it.
        self.cut = False
        #: (status, text, headers) to answer with instead.
        self.answer = None
        #: So many of the next requests get a 429.
        self.refusals = 0


class Twilio(Vendor):
    account_sid = "AC" + "0" * 32
    auth_token = "stand-in-twilio-token"
    api_key, api_secret = "SK" + "1" * 32, "stand-in-twilio-secret"
    opted_out = "+447700900999"

    def take(self, path, headers, body):
        pairs = (f"{self.account_sid}:{self.auth_token}", f"{self.api_key}:{self.api_secret}")
        logins = [f"Basic {base64.b64encode(pair.encode()).decode()}" for pair in pairs]
        is_form = headers["Content-Type"] == "application/x-www-form-urlencoded"
        form = dict(parse_qsl(body.decode())) if is_form else {}
        rules = [
            (path == f"/2010-04-01/Accounts/{self.account_sid}/Messages.json", 404, 20404, "Not found"),
            (headers["Authorization"] in logins, 401, 20003, "Authenticate"),
            (re.fullmatch(r"\+[1-9]\d{6,14}", form.get("To", "")), 400, 21211, "Invalid 'To' number"),
            ("From" in form or "MessagingServiceSid" in form, 400, 21603, "A 'From' number is required"),
            (0 < len(form.get("Body", "")) <= 1600, 400, 21617, "The body is empty or too long"),
            (form.get("To") != self.opted_out, 400, 21610, "Attempt to send to unsubscribed recipient"),
        ]
        for holds, status, code, message in rules:
            if not holds:
                return status, json.dumps({"code": code, "message": message, "status": status}), {}
        self.messages.append(form)
        return 201, json.dumps({"sid": f"SM{len(self.messages):032}", "status": "queued"}), {}


class Slack(Vendor):
    path = "/services/T000/B000/stand-in-secret"

    def take(self, path, headers, body):
        if path != self.path:
            return 404, "no_service", {}
        if headers["Content-Type"] != "application/json" or not json.loads(body).get("text"):
            return 400, "invalid_payload", {}
        self.messages.append(json.loads(body))
        return 200, "ok", {}


@contextmanager
def _serving(vendor, path=""):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            vendor.requests += 1
            body = self.rfile.read(int(self.headers["Content-Length"]))
            busy = vendor.refusals > 0 and (429, "rate_limited", {"Retry-After": "0"})
            vendor.refusals -= bool(busy)
            status, text, headers = busy or vendor.answer or vendor.take(self.path, self.headers, body)
            if not vendor.cut:
                self.send_response(status)
                for pair in headers.items():
                    self.send_header(*pair)
                self.end_headers()
                self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    with http_server(Handler) as server:
        vendor.url = f"{server.url}{path}"
        yield vendor


def twilio_server():
    """Its `url` is the operator's `base_url`."""
    return _serving(Twilio())


def slack_server():
    """Its `url` is the webhook's."""
    return _serving(Slack(), Slack.path)

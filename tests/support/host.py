"""A product that embeds the chat, on an origin of its own, as docs/embedding.md describes."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.support.client import Client
from tests.support.contract import HOOKS

PAGE = """<!doctype html><html lang="en"><title>Host</title><link rel="stylesheet" href="/host.css">
<script type="module" src="{descant}/static/chat/descant-chat.js"></script>
<main><h1>Host</h1><descant-chat token-url="/descant-token" suggestions="Chart it"></descant-chat></main>"""
BOARD_PAGE = """<!doctype html><html lang="en"><title>Host</title><meta name="viewport" content="width=device-width">
<script type="module" src="{descant}/static/chat/descant-board.js"></script>
<main><h1>Host</h1><descant-board token-url="/descant-token" board="{board}"></descant-board></main>"""
STYLE = "button { display: none } descant-chat { width: 420px; --descant-accent: rgb(90, 40, 160) }"
POLICY = (
    "default-src 'self'; script-src {0}; style-src 'self' {0}; img-src 'self' {0}; connect-src 'self' {0} {1}"
)


class Host(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        #: Who is signed in, as `{tenant, member}`, and the tokens that they were given.
        self.user, self.tokens = None, []

    def connect(self, descant, key):
        self.descant, self.key = descant, key
        headers = {"Authorization": f"Bearer {key}"}
        self.api = httpx.Client(
            base_url=f"{descant}/api/v1/host/", headers=headers, timeout=60, event_hooks=HOOKS
        )
        return self.api


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/host.css":
            self._reply(200, "text/css", STYLE)
        elif self.path.startswith("/boards/"):
            board = self.path.removeprefix("/boards/")
            self._reply(200, "text/html", BOARD_PAGE.format(descant=self.server.descant, board=board))
        else:
            self._reply(200, "text/html", PAGE.format(descant=self.server.descant))

    def do_POST(self):
        if not self.server.user:
            self._reply(401, "application/json", "{}")
            return
        minted = self.server.api.post("tokens", json=self.server.user)
        self.server.tokens.append(minted.json().get("token"))
        self._reply(minted.status_code, "application/json", minted.text)

    def _reply(self, status, type, text):
        self.send_response(status)
        self.send_header("Content-Type", type)
        descant = self.server.descant
        self.send_header("Content-Security-Policy", POLICY.format(descant, descant.replace("http", "ws")))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def hosted(stack, backend, tenant, email, role=None, **more):
    """A member whom the host has added, with a token that it minted."""
    backend.put(f"tenants/{tenant}/members/{email}", json={"role": role} if role else {}).raise_for_status()
    minted = backend.post("tokens", json={"tenant": tenant, "member": email, **more})
    return Client(stack.url, minted.raise_for_status().json()["token"])


@contextmanager
def host_site():
    with Host() as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site
        site.shutdown()

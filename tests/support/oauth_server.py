"""An MCP server behind an OAuth server that enforces PKCE and rotates its refresh tokens."""

import base64
import hashlib
import secrets
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse

from config.ops.demo.crm import in_background
from tests.support.mcp_servers import McpServer


class OAuthMcpServer(McpServer):
    def __init__(self, tools):
        super().__init__(tools, accepts=lambda token: token in self.access_tokens)
        self.origin = ""
        self.access_tokens, self.refresh_tokens = set(), set()
        #: Requests to refresh, granted or not, and to revoke.
        self.refreshes = self.revocations = 0
        #: Replaces fields of the authorization server's metadata.
        self.metadata = {}
        self._clients, self._codes = {}, {}

    def expire(self):
        """The access tokens stop working. A refresh mends that."""
        self.access_tokens.clear()

    def revoke(self):
        """Every token stops working. Only signing in again mends that."""
        self.expire()
        self.refresh_tokens.clear()

    def consent(self, authorization_url):
        """What a person's browser does. Returns the path and query to which it is sent back."""
        back = urlsplit(httpx.get(authorization_url, trust_env=False).headers["location"])
        return f"{back.path}?{back.query}"

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http" or scope["path"] == "/mcp":
            return await super().__call__(scope, receive, send)
        return await (await self._answer(Request(scope, receive)))(scope, receive, send)

    async def _answer(self, request):
        match request.url.path:
            case "/.well-known/oauth-protected-resource/mcp":
                return JSONResponse({"resource": self.url, "authorization_servers": [self.origin]})
            case "/.well-known/oauth-authorization-server":
                names = ("authorization", "token", "registration", "revocation")
                fixed = {"issuer": self.origin, "code_challenge_methods_supported": ["S256"]}
                endpoints = {f"{name}_endpoint": f"{self.origin}/{name}" for name in names}
                return JSONResponse(fixed | endpoints | self.metadata)
            case "/registration":
                client = await request.json() | {"client_id": secrets.token_hex(8)}
                self._clients[client["client_id"]] = client
                return JSONResponse(client | {"token_endpoint_auth_method": "none"}, 201)
            case "/authorization":
                asked = dict(request.query_params)
                assert asked["redirect_uri"] in self._clients[asked["client_id"]]["redirect_uris"]
                self._codes[code := secrets.token_hex(8)] = asked
                query = urlencode({"code": code, "state": asked["state"]})
                return RedirectResponse(f"{asked['redirect_uri']}?{query}")
            case "/token":
                return self._tokens(dict(parse_qsl((await request.body()).decode())))
            case "/revocation":
                self.revocations += 1
                self.revoke()
                return JSONResponse({})
        return JSONResponse({}, 404)

    def _tokens(self, form):
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            granted = form["refresh_token"] in self.refresh_tokens
            self.refresh_tokens.discard(form["refresh_token"])
        else:
            asked = self._codes.pop(form["code"], {})
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            expected = asked.get("code_challenge"), asked.get("redirect_uri")
            granted = expected == (proof.decode().rstrip("="), form["redirect_uri"])
        if not granted:
            return JSONResponse({"error": "invalid_grant"}, 400)
        self.access_tokens.add(access := secrets.token_hex(16))
        self.refresh_tokens.add(refresh := secrets.token_hex(16))
        return JSONResponse(
            {"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600}
        )


@contextmanager
def oauth_mcp_server(tools):
    server = OAuthMcpServer(tools)
    with in_background(server) as server.origin:
        server.url = f"{server.origin}/mcp"
        yield server

"""An HTTP proxy that lets an installer reach its registry, and no address that a package or a redirect names."""

import base64
import socket
import ssl
import threading
from collections.abc import Collection
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

SECONDS = 30


def address_of(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (80 if parts.scheme == "http" else 443)


class RegistryProxy(ThreadingHTTPServer):
    def __init__(self, registry_urls: Collection[str]) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.allowed = set(map(address_of, registry_urls))
        self.refused: set[str] = set()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Relay(BaseHTTPRequestHandler):
    server: RegistryProxy

    def do_CONNECT(self) -> None:
        self._relay(f"https://{self.path}")

    def do_GET(self) -> None:
        self._relay(self.path)

    def _relay(self, url: str) -> None:
        address = address_of(url)
        if address not in self.server.allowed:
            self.server.refused.add(address[0])
            self.send_error(403)
            return
        try:
            onward = self._open(url, address)
        except OSError as error:
            self.send_error(502, f"{address[0]} is unreachable ({type(error).__name__})")
            return
        with onward:
            # Only a tunnel, which has one destination, carries more than its first request.
            if self.command == "CONNECT":
                threading.Thread(target=_copy, args=(self.connection, onward), daemon=True).start()
            _copy(onward, self.connection)

    def _open(self, url: str, address: tuple[str, int]) -> socket.socket:
        """Through the worker's own proxy, if it has one. The request has been sent on."""
        parts = urlsplit(url)
        if (proxy := getproxies().get(parts.scheme)) and not proxy_bypass(address[0]):
            return self._through(proxy if "://" in proxy else f"http://{proxy}")
        onward = socket.create_connection(address, SECONDS)
        if self.command == "CONNECT":
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        else:
            onward.sendall(self._head(parts._replace(scheme="", netloc="").geturl() or "/"))
        return onward

    def _through(self, proxy: str) -> socket.socket:
        parts, extra = urlsplit(proxy), []
        onward = socket.create_connection(address_of(proxy), SECONDS)
        if parts.scheme == "https":
            onward = ssl.create_default_context().wrap_socket(onward, server_hostname=parts.hostname)
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            extra.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
        onward.sendall(self._head(self.path, *extra))
        return onward

    def _head(self, target: str, *extra: str) -> bytes:
        kept = [
            f"{name}: {value}" for name, value in self.headers.items() if "connection" not in name.lower()
        ]
        closing = [] if self.command == "CONNECT" else ["Connection: close"]
        return "\r\n".join([f"{self.command} {target} HTTP/1.1", *kept, *extra, *closing, "", ""]).encode(
            "latin-1"
        )

    def log_message(self, format: str, *args: object) -> None:
        """The installer says what failed."""


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(2**16):
            target.sendall(chunk)

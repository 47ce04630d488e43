"""What the stand-ins for outside services share."""

import asyncio
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer


@contextmanager
def http_server(handler):
    """Yields a running server on a free port of loopback. Its `url` has no path."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Holdable:
    """A service that can be caught between acting and saying so."""

    _held = None

    @contextmanager
    def holding(self):
        """It acts, but does not answer until the block ends. Yields an event: it has acted."""
        self._held = acted = threading.Event()
        try:
            yield acted
        finally:
            self._held = None

    async def wait_while_held(self):
        if held := self._held:
            held.set()
        while held and held is self._held:
            await asyncio.sleep(0.01)

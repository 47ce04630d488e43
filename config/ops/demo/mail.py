"""The demo's mail catcher: an SMTP server that keeps each message in a folder, and sends nothing on."""

import asyncio
import ssl
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email import message_from_bytes, policy
from pathlib import Path
from typing import Any

from aiosmtpd.smtp import SMTP

from config.ops.processes.children import LOOPBACK
from workspace.common.text import printable
from workspace.runtime import background


class _Catcher:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def handle_DATA(self, server: SMTP, session: Any, envelope: Any) -> str:
        self._folder.mkdir(exist_ok=True)
        (path := self._folder / f"{time.time_ns()}.eml").write_bytes(envelope.content)
        subject = message_from_bytes(envelope.content, policy=policy.default)["Subject"]
        print(
            printable(f"Caught an email to {', '.join(envelope.rcpt_tos)}, “{subject}”: {path}"),
            file=sys.stderr,
        )
        return "250 OK"


@contextmanager
def smtp_server(handler: object, tls: ssl.SSLContext | None = None) -> Iterator[str]:
    """Yields its URL."""

    async def start() -> asyncio.Server:
        loop = asyncio.get_running_loop()
        return await loop.create_server(lambda: SMTP(handler, hostname="localhost"), LOOPBACK, 0, ssl=tls)

    server = background.submit(start()).result()
    try:
        yield f"{'smtps' if tls else 'smtp'}://{LOOPBACK}:{server.sockets[0].getsockname()[1]}"
    finally:
        server.get_loop().call_soon_threadsafe(server.close)


@contextmanager
def catching(folder: Path) -> Iterator[str]:
    with smtp_server(_Catcher(folder)) as url:
        yield url

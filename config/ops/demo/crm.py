"""The demo's CRM: a small MCP server that keeps each agency's follow-ups in memory."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from config.ops.processes.children import LOOPBACK, free_port

#: By bearer token: (contact, note, days from today).
FOLLOW_UPS = {
    "harbour": [
        ("Imogen Thistlewood", "Ring about a second viewing at Anchor Wharf", 1),
        ("Osric Pennywhistle", "Chase the references for Cable Yard", 2),
        ("Marisol Quillfeather", "Send the renewal terms for Gull Point", 5),
    ],
    "maple": [
        ("Tobias Larkspindle", "Confirm the move-in date", 1),
        ("Anouk Fernhollow", "Ask whether a parking space is needed", 3),
    ],
}


class FollowUp(BaseModel):
    id: int
    contact: str
    note: str
    due: date
    cancelled: bool = False


@contextmanager
def serving(port: int = 0) -> Iterator[str]:
    """Yields the URL."""
    with in_background(_server().streamable_http_app(), port) as origin:
        yield f"{origin}/mcp"


@contextmanager
def in_background(app: Any, port: int = 0) -> Iterator[str]:
    """Serve an ASGI application on that loopback port or else a free one, and yield its origin."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
    # Listening already, so that an early request waits for the server.
    with socket.create_server((LOOPBACK, free_port(port) if port else 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True, name="descant-crm")
        thread.start()
        try:
            yield origin
        finally:
            server.should_exit = True
            thread.join(5)


def _server() -> MCPServer:
    server = MCPServer("crm", log_level="WARNING")
    today = datetime.now(UTC).date()
    books = {
        token: [
            FollowUp(id=number, contact=contact, note=note, due=today + timedelta(days))
            for number, (contact, note, days) in enumerate(rows, 1)
        ]
        for token, rows in FOLLOW_UPS.items()
    }

    def book_of(context: Context) -> list[FollowUp]:
        request: Any = context.request_context.request
        if (token := request.headers.get("authorization", "").removeprefix("Bearer ")) not in books:
            raise ToolError("The token is unknown.")
        return books[token]

    # Coroutines all run on the server's one thread, so the books need no lock.
    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def list_follow_ups(context: Context) -> list[FollowUp]:
        """List the open follow-ups, soonest first."""
        return sorted((each for each in book_of(context) if not each.cancelled), key=lambda each: each.due)

    @server.tool(annotations=ToolAnnotations(destructive_hint=False))
    async def add_follow_up(
        context: Context,
        contact: Annotated[str, Field(min_length=1, max_length=200)],
        note: Annotated[str, Field(min_length=1, max_length=2000)],
        due: date | None = None,
    ) -> FollowUp:
        """Add a follow-up with a contact. It is due tomorrow unless a date is given."""
        book = book_of(context)
        due = due or datetime.now(UTC).date() + timedelta(1)
        book.append(FollowUp(id=len(book) + 1, contact=contact, note=note, due=due))
        return book[-1]

    @server.tool()
    async def cancel_follow_up(context: Context, id: int) -> FollowUp:
        """Cancel an open follow-up, by its id."""
        for each in book_of(context):
            if each.id == id and not each.cancelled:
                each.cancelled = True
                return each
        raise ToolError(f"There is no open follow-up {id}.")

    return server

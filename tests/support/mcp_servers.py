"""Real MCP servers on the official SDK. Run as a program, this file serves over stdio."""

import asyncio
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from starlette.responses import Response

STDIO_COMMAND = [sys.executable, "-P", __file__]


@dataclass
class Tool:
    name: str
    #: Takes the arguments. Returns text, or a dict for structured content. An exception is an error result.
    run: Callable = lambda arguments: "done"
    schema: dict = field(default_factory=lambda: {"type": "object"})
    read_only: bool = False
    description: str = "A tool."


class McpServer:
    def __init__(self, tools, page_size=1000, accepts=None):
        self.tools, self._page_size, self._accepts = list(tools), page_size, accepts
        self.url = ""
        self.requests = 0
        #: (tool, arguments) for each call that ran, and the headers of each request.
        self.calls, self.headers = [], []
        #: So many of the next calls run, and then have their connection cut.
        self.cuts = 0
        #: So many of the next requests get a 503.
        self.outages = 0
        #: Changes the bytes of each answer.
        self.rewrite = lambda body: body
        #: Speak only the protocol of before 2026, with its handshake and sessions.
        self.legacy = False
        #: By a page's start, its cursor if that is not the number.
        self.cursors = {}
        self._held = None
        self.sdk = Server("test", on_list_tools=self._list, on_call_tool=self._call)
        self._app = self.sdk.streamable_http_app()

    @contextmanager
    def holding(self):
        """Calls are recorded, but not answered until the block ends. Yields an event: one has come."""
        self._held = arrived = threading.Event()
        try:
            yield arrived
        finally:
            self._held = None

    async def _list(self, context, params):
        cursors = {at: str(at) for at in range(1, len(self.tools))} | self.cursors
        start = next((at for at in cursors if params and params.cursor == cursors[at]), 0)
        end = start + self._page_size
        page = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
            )
            for tool in self.tools[start:end]
        ]
        return types.ListToolsResult(tools=page, next_cursor=cursors.get(end))

    async def _call(self, context, params):
        self.calls.append((params.name, params.arguments))
        if held := self._held:
            held.set()
        while held and held is self._held:
            await asyncio.sleep(0.01)
        try:
            value = {tool.name: tool for tool in self.tools}[params.name].run(params.arguments)
        except MCPError:
            raise
        except Exception as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        if isinstance(value, str):
            return types.CallToolResult(content=[types.TextContent(text=value)])
        return types.CallToolResult(content=[], structured_content=value)

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        self.requests += 1
        self.headers.append(headers := {key.decode(): value.decode() for key, value in scope["headers"]})
        if self.outages:
            self.outages -= 1
            return await Response(status_code=503)(scope, receive, send)
        if self._accepts and not self._accepts(headers.get("authorization", "").removeprefix("Bearer ")):
            return await Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})(
                scope, receive, send
            )
        if self.legacy and headers.get("mcp-method") == "server/discover":
            return await Response(status_code=400)(scope, receive, send)
        calls_before, may_cut = len(self.calls), scope["method"] == "POST"

        async def altered(message):
            nonlocal may_cut
            if message["type"] == "http.response.start":
                message["headers"] = [pair for pair in message["headers"] if pair[0] != b"content-length"]
            elif may_cut and self.cuts and len(self.calls) > calls_before:
                self.cuts, may_cut = self.cuts - 1, False
                send.__self__.transport.abort()
            else:
                message["body"] = self.rewrite(message.get("body", b""))
            await send(message)

        return await self._app(scope, receive, altered)


@contextmanager
def mcp_server(tools, *, page_size=1000, token=None):
    from config.ops.demo.crm import in_background  # Not importable when this file is the program.

    server = McpServer(tools, page_size, token and token.__eq__)
    with in_background(server) as origin:
        server.url = f"{origin}/mcp"
        yield server


def _hang(arguments):
    Path(arguments["pid_file"]).write_text(str(os.getpid()))
    time.sleep(60)


async def _serve_stdio():
    tools = [
        Tool("environment", lambda arguments: json.dumps(dict(os.environ)), read_only=True),
        Tool("crash", lambda arguments: os._exit(1)),
        Tool("hang", _hang),
    ]
    sdk = McpServer(tools).sdk
    async with stdio_server() as streams:
        await sdk.run(*streams, sdk.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(_serve_stdio())

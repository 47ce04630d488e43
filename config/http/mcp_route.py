from importlib import import_module
from typing import Any


def with_mcp(application: Any) -> Any:
    async def route(scope: dict[str, Any], receive: Any, send: Any) -> None:
        # By name, since the MCP SDK is slow to import and many installations never use it.
        serve = import_module("agents.api.mcp_server").serve if scope["path"] == "/mcp" else application
        await serve(scope, receive, send)

    return route

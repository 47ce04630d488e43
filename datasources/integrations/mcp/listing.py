"""The SDK refuses a whole list of tools if one of them is irregular, so each is mended or left out first."""

import logging
from typing import Any

from mcp import types
from mcp.client import MCPMessage, SendNext
from pydantic import ValidationError

logger = logging.getLogger(__name__)


async def mend_listing(message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    return result | {"tools": [mended for tool in result["tools"] if (mended := _mended(tool))]}


def _mended(tool: Any) -> dict[str, Any] | None:
    if not isinstance(tool, dict):
        return None
    # Arguments are always an object, whether or not the schema says so. A reply's schema is not used.
    schema = tool.get("inputSchema") or {}
    tool = {key: value for key, value in tool.items() if key != "outputSchema"}
    if isinstance(schema, dict) and _is_regular(schema):
        tool["inputSchema"] = {"type": "object", **schema}
        if _is_valid(tool):
            return tool
    logger.warning("An MCP server's tool is not valid, and is left out: %.80r", tool.get("name"))
    return None


def _is_regular(schema: dict[str, Any]) -> bool:
    properties, required = schema.get("properties", {}), schema.get("required", [])
    return (
        schema.get("type", "object") == "object"
        and isinstance(properties, dict)
        and all(isinstance(each, dict | bool) for each in properties.values())
        and isinstance(required, list)
        and all(isinstance(name, str) for name in required)
    )


def _is_valid(tool: dict[str, Any]) -> bool:
    try:
        types.Tool.model_validate(tool)
    except ValidationError:
        return False
    return True

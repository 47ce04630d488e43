"""The tools of an MCP server."""

import json
import logging
import re
from typing import Any

from mcp import Client, types

from datasources.integrations.attempts import Attempt
from datasources.integrations.mcp.client import use
from datasources.integrations.mcp.tokens import auth_of, run_oauth
from datasources.integrations.protocol import Link, RemoteTool, Reply
from workspace.common.text import shorten, storable, storable_json
from workspace.runtime.stop import Stop

logger = logging.getLogger(__name__)

MAX_TOOLS = 200
MAX_PAGES = 50
DESCRIPTION_CHARS = 2000
SCHEMA_CHARS = 20_000
LIST_CHARS = 500_000


def tools(link: Link, stop: Stop) -> list[RemoteTool]:
    async def work(client: Client, attempt: Attempt) -> list[RemoteTool]:
        found: dict[str, RemoteTool] = {}
        cursor, room = None, LIST_CHARS
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in filter(None, (_usable(link, each) for each in page.tools)):
                room -= len(tool.description) + len(json.dumps(tool.schema))
                if room < 0 or len(found) == MAX_TOOLS:
                    logger.warning(
                        "`%s` offers too many tools. The first %d are used.", link.name, len(found)
                    )
                    return list(found.values())
                found.setdefault(tool.name, tool)
            if page.next_cursor in (None, cursor):  # An empty cursor is a cursor.
                break
            cursor = page.next_cursor
        return list(found.values())

    return use(link, work, stop, writes=False)


def sign_out(link: Link) -> None:
    run_oauth(link, auth_of(link).delete_tokens())


def call(link: Link, tool: RemoteTool, arguments: dict[str, Any], stop: Stop) -> Reply:
    async def work(client: Client, attempt: Attempt) -> types.CallToolResult:
        if "command" in link.shared:  # Over HTTP, the transport knows the very moment.
            attempt.sending()
        return await client.call_tool(tool.own_name, arguments)

    result = use(link, work, stop, writes=tool.risk != "read")
    text = "\n".join(map(_text_of, result.content))
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    return Reply(text, result.structured_content, bool(result.is_error))


def _usable(link: Link, tool: types.Tool) -> RemoteTool | None:
    try:
        fits = len(json.dumps(tool.input_schema, allow_nan=False)) <= SCHEMA_CHARS
    except ValueError:
        fits = False
    if not fits or not re.fullmatch(r"[A-Za-z0-9_./-]{1,128}", tool.name):
        logger.warning("`%s` offers a tool with an unusable name or schema: %.80r", link.name, tool.name)
        return None
    return RemoteTool(
        f"{link.name}.{tool.name}",
        shorten(storable(tool.description or tool.title or ""), DESCRIPTION_CHARS),
        storable_json(tool.input_schema),
        "read" if tool.annotations and tool.annotations.read_only_hint else "high",
    )


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"({block.type} content is not shown)"

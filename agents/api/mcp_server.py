"""The MCP server at /mcp. It keeps no session: each request is served for its own token's member."""

import asyncio
import itertools
import json
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import Field, ValidationError
from starlette.responses import JSONResponse

from agents import actions
from agents.api import rates
from agents.api.base import BAD_TOKEN, DATABASE_DOWN, bearer_token
from agents.api.live import browsers, feed
from agents.api.plain import objects
from agents.api.plain.shapes import Quoted, pick
from agents.api.routes.wiki import Hits, search_wiki
from agents.harness.events import EventType
from agents.harness.tools import Arguments, describe, schema_of
from agents.metrics import replies
from agents.metrics.requests import ChangeQuery, MetricQuery
from agents.models import Run
from datasources.stores.errors import StoreError, UnfitAttribute
from datasources.stores.executor import run_query
from datasources.stores.scopes import scope_of, scopes_of
from workspace.common.errors import Forbidden, Problem
from workspace.tenants.actions import authenticate
from workspace.tenants.models import Detail, Member

QUERY_ROWS = 1000
PROGRESS_SECONDS = 2


class Ask(Arguments):
    """Ask a business question in plain language. The answer cites the queries that its figures came from."""

    question: str
    conversation_id: UUID | None = Field(None, description="From an earlier answer, to follow it up.")


class SearchWiki(Arguments):
    """Search the descriptions of tables, and the glossary."""

    query: str
    limit: int = Field(5, ge=1, le=50)


class Query(Arguments):
    """Run one read-only query, which sees only this customer's rows. Use search_wiki to learn the tables."""

    source: str
    query: str | dict[str, Any] = Field(
        description="SQL, or for MongoDB {collection, pipeline}, or for Milvus {collection, text, filter}."
    )


class ListMetrics(Arguments):
    """List the business's defined metrics, with their meanings and dimensions."""


class Metric(MetricQuery):
    """Work out defined metrics, which list_metrics names. Prefer it to a query. Without a period it covers all time."""


class ExplainChange(ChangeQuery):
    """Find the segments that carry a defined metric's change between two periods."""


_TOOLS: dict[str, type[Arguments]] = {
    "ask": Ask,
    "search_wiki": SearchWiki,
    "query": Query,
    "list_metrics": ListMetrics,
    "metric": Metric,
    "explain_change": ExplainChange,
}


async def serve(scope: dict[str, Any], receive: Any, send: Callable[..., Any]) -> None:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    token = bearer_token(headers.get("authorization", ""))
    try:
        browsers.check_origin(headers)
        asker = await asyncio.to_thread(authenticate, token)
        await asyncio.to_thread(
            rates.count_request, asker.member if asker else None, (scope.get("client") or [""])[0]
        )
    except Forbidden as refusal:
        return await _refusal(403, refusal.code, str(refusal), {})(scope, receive, send)
    except rates.RateLimited as refusal:
        wait = {"Retry-After": str(refusal.retry_after)}
        return await _refusal(429, refusal.code, str(refusal), wait)(scope, receive, send)
    except (OperationalError, InterfaceError):
        return await _refusal(503, "database_unreachable", DATABASE_DOWN, {})(scope, receive, send)
    if not asker:
        return await _refusal(401, "unauthenticated", BAD_TOKEN, {"WWW-Authenticate": "Bearer"})(
            scope, receive, send
        )
    if scope["method"] != "POST":  # There is nothing to push, so no stream is held open.
        return await _refusal(405, "method_not_allowed", "Use POST.", {"Allow": "POST"})(scope, receive, send)
    caller = _Caller(*asker, token)
    server = Server("descant", on_list_tools=caller.list_tools, on_call_tool=caller.call_tool)
    manager = StreamableHTTPSessionManager(server, stateless=True)
    async with manager.run():
        return await manager.handle_request(scope, receive, send)


def _refusal(status: int, code: str, message: str, headers: dict[str, str]) -> JSONResponse:
    return JSONResponse({"error": {"code": code, "message": message}}, status, headers)


class _Caller:
    def __init__(self, member: Member, detail: Detail, token: str) -> None:
        self._member, self._detail, self._token = member, detail, token
        self._tools = {name: tool for name, tool in _TOOLS.items() if member.is_admin or tool is not Query}

    async def list_tools(self, context: Any, params: Any) -> types.ListToolsResult:
        scopes = await asyncio.to_thread(scopes_of, self._member)
        sources = (
            f" Sources: {', '.join(f'{each.source.name} ({each.source.kind})' for each in scopes) or 'none'}."
        )
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=f"{tool.__doc__}{sources * (tool is Query)}",
                    input_schema=schema_of(tool),
                    annotations=types.ToolAnnotations(read_only_hint=tool is not Ask, destructive_hint=False),
                )
                for name, tool in self._tools.items()
            ]
        )

    async def call_tool(self, context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if not (tool := self._tools.get(params.name)):
                raise Problem(f"There is no such tool. Yours are: {', '.join(self._tools)}.")
            match arguments := tool.model_validate(params.arguments or {}):
                case Ask():
                    async with _showing_progress(context.session):
                        return await self._ask(arguments)
                case SearchWiki():
                    found = await asyncio.to_thread(
                        search_wiki, self._member, arguments.query, arguments.limit
                    )
                    found = self._shown(Hits, found)
                case Query():
                    scope = await asyncio.to_thread(scope_of, self._member, arguments.source)
                    rows = await asyncio.to_thread(run_query, scope, arguments.query, max_rows=QUERY_ROWS)
                    found = vars(rows)
                case ListMetrics():
                    found = await asyncio.to_thread(replies.list_metrics, self._member)
                case Metric():
                    found = await asyncio.to_thread(replies.query_metrics, self._member, arguments)
                case ExplainChange():
                    found = await asyncio.to_thread(replies.explain_change, self._member, arguments)
            return _result(json.dumps(found, ensure_ascii=False), found)
        except ValidationError as error:
            return _result(describe(error), None, is_error=True)
        except (Problem, StoreError) as error:
            about = {"code": error.code, "message": str(error)}
            about |= {"attribute": error.attribute} if isinstance(error, UnfitAttribute) else {}
            told = self._shown(objects.error, about)
            return _result(told["message"], None, is_error=True)

    def _shown(self, plain_shape: Any, value: dict[str, Any]) -> Any:
        return pick(plain_shape, value, Quoted()) if self._detail == Detail.PLAIN else value

    async def _ask(self, asked: Ask) -> types.CallToolResult:
        run, after = await asyncio.to_thread(self._send, asked)
        async with aclosing(feed.follow(run.conversation, after, self._token, self._detail)) as batches:  # type: ignore[type-var]
            async for events in batches:
                if any(
                    each["run_id"] == str(run.pk) and each["type"] in (EventType.DONE, EventType.APPROVAL)
                    for each in events
                ):
                    break
        shown = await asyncio.to_thread(
            lambda: self._shown(objects.Run, actions.describe_run(actions.get_run(self._member, run.pk)))
        )
        if shown["answer"] is None:
            waits = "Nothing has run yet: it is waiting for the user's approval in Descant."
            text = (
                shown["error"]["message"]
                if shown["error"]
                else waits
                if shown["status"] != "cancelled"
                else "It was cancelled."
            )
            return _result(text, shown, is_error=shown["status"] in ("failed", "cancelled"))
        cited = map(_cited, shown["citations"])
        return _result(
            "\n\n".join([shown["answer"], *cited, f"conversation_id: {run.conversation_id}"]), shown
        )

    def _send(self, asked: Ask) -> tuple[Run, int]:
        question, id = actions.checked_question(asked.question), asked.conversation_id
        conversation = (
            actions.get_conversation(self._member, id) if id else actions.start_conversation(self._member)
        )
        return actions.send_message(conversation, question), conversation.last_seq


@asynccontextmanager
async def _showing_progress(session: Any) -> AsyncIterator[None]:
    """Clients give up on a call that stays silent. The SDK sends nothing to one that didn't ask for progress."""

    async def report() -> None:
        for step in itertools.count(1):
            await session.report_progress(step, message="Working on the answer.")
            await asyncio.sleep(PROGRESS_SECONDS)

    reporting = asyncio.create_task(report())
    try:
        yield
    finally:
        reporting.cancel()


def _cited(result: dict[str, Any]) -> str:
    return f"[{result['id']}] {result['source']}" + (f": {result['query']}" if "query" in result else "")


def _result(text: str, data: Any, *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=text)], structured_content=data, is_error=is_error
    )

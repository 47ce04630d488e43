"""The OpenAPI document, and a page that browses it."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import get_resolver

from config.http.openapi.objects import OBJECTS
from config.http.openapi.operations import OPERATIONS, Op
from config.http.openapi.shapes import ID, named, schema_of

PREFIX = "api/v1/"
_PARAMETER = re.compile(r"<(\w+):(\w+)>")
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


def schema(request: HttpRequest) -> JsonResponse:
    return JsonResponse(document())


def docs(request: HttpRequest) -> HttpResponse:
    response = render(request, "api_docs.html")
    response["Content-Security-Policy"] = _POLICY
    return response


def routes() -> Iterator[tuple[str, str, str]]:
    """Each method, with its path as OpenAPI writes it and as Django does."""
    parts: list[Any] = [part for part in get_resolver().url_patterns if str(part.pattern) == PREFIX]
    for route in (route for part in parts for route in part.url_patterns):
        for method in ("get", "post", "put", "patch", "delete"):
            if hasattr(route.callback.view_class, method):
                yield method, _PARAMETER.sub(r"{\2}", str(route.pattern)), str(route.pattern)


@cache
def document() -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for method, path, pattern in routes():
        paths.setdefault(f"/{PREFIX}{path}", {})[method] = _operation(
            OPERATIONS[f"{method} {path}"], method, pattern
        )
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Descant",
            "version": version("descant"),
            "description": (
                "Make a conversation, post a message to it, and follow its events or poll its run. "
                "`descant token` makes a member's token, and `descant key` a server key for the `host` routes. "
                "A token with plain detail, which is what a host mints by default, gets no query's text, usage or cost. "
                "The WebSocket and the events are described in the manual, in `docs/api.md`."
            ),
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                name: {"type": "http", "scheme": "bearer"} for name in ("token", "server_key")
            },
            "schemas": {name: schema_of(shape) for name, shape in OBJECTS.items()},
        },
    }


def _operation(op: Op, method: str, pattern: str) -> dict[str, Any]:
    in_path = {name: {"uuid": ID, "int": int}.get(kind, str) for kind, name in _PARAMETER.findall(pattern)}
    reply = {} if op.reply is None else _content(op.reply, op.reply_type)
    return {
        "operationId": "_".join([method, *re.findall(r"\w+", _PARAMETER.sub(r"by/\2", pattern))]),
        "summary": op.summary,
        "tags": [pattern.partition("/")[0]],
        "parameters": [
            {"name": name.rstrip("?"), "in": place, "required": name[-1] != "?", "schema": schema_of(shape)}
            for place, shapes in (("path", in_path), ("query", op.query), ("header", op.headers))
            for name, shape in shapes.items()
        ],
        **({} if op.body is None else {"requestBody": {"required": True, **_content(op.body, op.body_type)}}),
        **({"security": []} if op.public else {}),
        **({"security": [{"server_key": []}]} if pattern.startswith("host/") else {}),
        "responses": {
            str(op.status): {"description": "Done", **reply},
            "default": {"description": "Refused or failed", **_content(named("Error"), "application/json")},
        },
    }


def _content(shape: Any, media_type: str) -> dict[str, Any]:
    return {"content": {media_type: {"schema": schema_of(shape)}}}

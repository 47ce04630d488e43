"""The OpenAPI document, and a page that browses it. Pydantic writes its schemas from each `@route`'s types."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import get_resolver
from pydantic import TypeAdapter

from agents.api.plain.objects import Error
from config import VERSION

PREFIX = "api/v1/"
_PARAMETER = re.compile(r"<(\w+):(\w+)>")
_CONVERTERS = {"uuid": {"type": "string", "format": "uuid"}, "int": {"type": "integer"}}
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
_DESCRIPTION = (
    "Make a conversation, post a message to it, and follow its events or poll its run. "
    "`descant token` makes a member's token, and `descant key` a server key for the `host` routes. "
    "A token with plain detail, which is what a host mints by default, gets no query's text, usage or cost. "
    "The WebSocket and the events are described in the manual, in `docs/api.md`."
)


def schema(request: HttpRequest) -> JsonResponse:
    return JsonResponse(document())


def docs(request: HttpRequest) -> HttpResponse:
    response = render(request, "api_docs.html")
    response["Content-Security-Policy"] = _POLICY
    return response


def routes() -> Iterator[tuple[str, str, str, Any]]:
    """Each method, with its path as OpenAPI writes it and as Django does, and its view."""
    parts: list[Any] = [part for part in get_resolver().url_patterns if str(part.pattern) == PREFIX]
    for url in (url for part in parts for url in part.url_patterns):
        for method in ("get", "post", "put", "patch", "delete"):
            if hasattr(view := url.callback.view_class, method):
                yield method, _PARAMETER.sub(r"{\2}", str(url.pattern)), str(url.pattern), view


@cache
def document() -> dict[str, Any]:
    declared = [getattr(view, method).route for method, _, _, view in routes()]
    types = dict.fromkeys(kind for each in declared for kind in (Error, each.reply, each.inputs.get("body")))
    found, shared = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in types if kind],
        ref_template="#/components/schemas/{model}",
    )
    schemas = {kind: each for (kind, _), each in found.items()}
    paths: dict[str, dict[str, Any]] = {}
    for method, path, pattern, view in routes():
        paths.setdefault(f"/{PREFIX}{path}", {})[method] = _operation(view, method, pattern, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Descant", "version": VERSION, "description": _DESCRIPTION},
        "paths": paths,
        "components": {
            "securitySchemes": {
                name: {"type": "http", "scheme": "bearer"} for name in ("token", "server_key")
            },
            "schemas": shared["$defs"],
        },
    }


def _operation(view: Any, method: str, pattern: str, schemas: dict[Any, Any]) -> dict[str, Any]:
    def content(kind: Any, media_type: str = "application/json") -> dict[str, Any]:
        return {"content": {media_type: {"schema": schemas[kind]}}} if kind else {}

    route = getattr(view, method).route
    done, body = {"description": "Done", **content(route.reply, route.reply_type)}, route.inputs.get("body")
    return {
        "operationId": "_".join([method, *re.findall(r"\w+", _PARAMETER.sub(r"by/\2", pattern))]),
        "summary": route.summary + (" (admins)" if route.admins_may else ""),
        "tags": [pattern.partition("/")[0]],
        "security": [{each.scheme: []} for each in view.authentication_classes],
        "parameters": list(_parameters(pattern, route.inputs)),
        **({"requestBody": {"required": True, **content(body)}} if body else {}),
        "responses": {
            str(route.status): done,
            **({"201": done | {"description": "Created"}} if route.may_create else {}),
            "default": {"description": "Refused or failed", **content(Error)},
        },
        **route.openapi,
    }


def _parameters(pattern: str, inputs: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for converter, name in _PARAMETER.findall(pattern):
        shape = _CONVERTERS.get(converter, {"type": "string"})
        yield {"name": name, "in": "path", "required": True, "schema": shape}
    for argument, place in (("query", "query"), ("headers", "header")):
        model = inputs[argument].model_json_schema() if argument in inputs else {}
        for name, shape in model.get("properties", {}).items():
            yield {"name": name, "in": place, "required": name in model.get("required", ()), "schema": shape}

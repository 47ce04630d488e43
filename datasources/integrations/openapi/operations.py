"""An operation as it is stored, and the HTTP request that it becomes."""

import json
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import quote, urlencode

from pydantic import BaseModel

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}


class Parameter(BaseModel):
    name: str
    place: Literal["path", "query", "header"]
    #: One of OpenAPI's styles, or `json`.
    style: str
    explode: bool
    #: An object's keys become parameters of their own, so this holds only where the document declares one.
    spreads: bool = False

    def pairs(self, value: Any) -> Iterator[tuple[str, str]]:
        """Its names and values in a query."""
        if isinstance(value, dict) and self.style == "deepObject":
            yield from _bracketed(self.name, value)
        elif isinstance(value, dict) and self.spreads:
            yield from ((key, _text(item)) for key, item in value.items() if item is not None)
        elif isinstance(value, list) and self.explode:
            yield from ((self.name, _text(item)) for item in value)
        else:
            yield self.name, self.joined(value)

    def joined(self, value: Any) -> str:
        if self.style == "json":
            return json.dumps(value)
        if isinstance(value, dict):
            joint = "=" if self.explode else ","
            value = [f"{key}{joint}{_text(item)}" for key, item in value.items()]
        return _SEPARATORS.get(self.style, ",").join(
            map(_text, value if isinstance(value, list) else [value])
        )


class Operation(BaseModel):
    method: str
    path: str
    description: str
    #: The tool's JSON Schema.
    arguments: dict[str, Any]
    #: By the name of their argument.
    parameters: dict[str, Parameter]
    #: Of the argument `body`, if it has one.
    media_type: str = ""
    #: The fields of a form that are written as `name[key]`. Any other object is sent as JSON.
    deep_fields: list[str] = []

    def url(self, base: str, arguments: dict[str, Any]) -> str:
        path = quote(self.path, safe="/{}:@!$&'()*+,;=%")
        for parameter, value in self._given("path", arguments):
            path = path.replace(f"{{{quote(parameter.name)}}}", quote(parameter.joined(value), safe=""))
        pairs = [
            pair for parameter, value in self._given("query", arguments) for pair in parameter.pairs(value)
        ]
        return base.rstrip("/") + path + (f"?{urlencode(pairs, quote_via=quote)}" if pairs else "")

    def headers(self, arguments: dict[str, Any]) -> dict[str, str]:
        own = {
            parameter.name: parameter.joined(value) for parameter, value in self._given("header", arguments)
        }
        # httpx names a multipart body itself, with its boundary.
        is_typed = self._has_body(arguments) and self.media_type != MULTIPART
        return own | ({"Content-Type": self.media_type} if is_typed else {})

    def body(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """As options for httpx."""
        if not self._has_body(arguments):
            return {}
        body = arguments["body"]
        if self.media_type not in (FORM, MULTIPART):
            return {"content": json.dumps(body).encode()}
        fields = [pair for name, value in body.items() for pair in self._fields(name, value)]
        if self.media_type == FORM:
            return {"content": urlencode(fields).encode()}
        return {"files": [(name, (None, text)) for name, text in fields]}

    def _fields(self, name: str, value: Any) -> Iterator[tuple[str, str]]:
        if name in self.deep_fields:
            return _bracketed(name, value)
        return ((name, _text(item)) for item in (value if isinstance(value, list) else [value]))

    def _has_body(self, arguments: dict[str, Any]) -> bool:
        return bool(self.media_type) and "body" in arguments

    def _given(self, place: str, arguments: dict[str, Any]) -> list[tuple[Parameter, Any]]:
        return [
            (parameter, arguments[name])
            for name, parameter in self.parameters.items()
            if parameter.place == place and arguments.get(name) is not None
        ]


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict | list):
        yield name, _text(value)
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _bracketed(f"{name}[{key}]", item)


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)

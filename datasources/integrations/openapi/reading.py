"""Reads the operations that the operator has listed. The rest of the document is not looked at."""

import difflib
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from openapi_pydantic.v3 import v3_0, v3_1
from pydantic import BaseModel, ValidationError

from datasources.integrations import entries
from datasources.integrations.openapi.document import Node
from datasources.integrations.openapi.operations import FORM, MULTIPART, Operation, Parameter
from datasources.integrations.openapi.schemas import DESCRIPTION_CHARS, Converter
from workspace.common.schemas import PLACE
from workspace.common.text import shorten, storable_json, words_of

M = TypeVar("M", bound=BaseModel)

MAX_OPERATIONS = 5000
NAME_CHARS = 150
SUMMARY_CHARS = 2000
SCHEMA_CHARS = 50_000
METHODS = ("get", "head", "post", "put", "patch", "delete")
_ANY_TYPE = r"(\*|application)/\*(\+json)?"
#: Headers that say who is asking, or steer the request. No argument can set one.
_RESERVED = re.compile(
    r"accept(-encoding)?|authorization|connection|content-.*|cookie|descant-.*|forwarded|host|idempotency-key|te"
    r"|proxy-.*|transfer-encoding|upgrade|x-(api-key|forwarded-.*|original-.*|real-ip|rewrite-url|(http-)?method.*)"
)


class BadListing(Exception):
    """A fault in descant.yaml, at these keys of the integration."""

    def __init__(self, keys: tuple[str, ...], message: str) -> None:
        super().__init__(message)
        self.keys = keys


class Read(NamedTuple):
    #: With each operation under its tool's name, however the file named it.
    entry: entries.Api
    operations: dict[str, Operation]


@dataclass(frozen=True)
class _Found:
    method: str
    path: str
    node: Node
    #: The path's own entry, which may hold parameters too.
    item: Node

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def name(self) -> str:
        own = self.node["operationId"].value
        return own if isinstance(own, str) and own else "_".join(words_of(self.route))


def read(document: Node, entry: entries.Api) -> Read:
    """Raises BadDocument or BadListing."""
    if len(entry.risks) > MAX_OPERATIONS:
        raise BadListing(("risks",), f"the limit is {MAX_OPERATIONS:,} operations")
    index = _index(document)
    names, operations = {}, {}
    for key, risk in entry.risks.items():
        found = _find(index, ("risks", key), key)
        if risk == "read" and found.method in ("PUT", "PATCH", "DELETE"):
            message = f"a {found.method} can't be `read`, which runs unasked and is repeated after a crash"
            raise BadListing(("risks", key), message)
        if found.name in operations or len(found.name) > NAME_CHARS:
            message = f"its name must be listed once, and have at most {NAME_CHARS} characters"
            raise BadListing(("risks", key), message)
        names[key], operations[found.name] = found.name, _operation(found, entry.headers)
    risks, shows = {names[key]: risk for key, risk in entry.risks.items()}, {}
    for key, other in entry.shows.items():
        write, shown = (_find(index, ("shows", key), each).name for each in (key, other))
        if write not in risks or risks.get(shown) != "read":
            raise BadListing(("shows", key), f"list both under `risks`, and `{other}` as `read`")
        needed, given = operations[shown].arguments["required"], operations[write].arguments["properties"]
        if missing := [name for name in needed if name not in given]:
            raise BadListing(("shows", key), f"`{other}` needs `{missing[0]}`, which `{key}` doesn't take")
        shows[write] = shown
    return Read(entry.model_copy(update={"risks": risks, "shows": shows}), operations)


def _index(document: Node) -> dict[str, list[_Found]]:
    """By name, and by method and path."""
    if not (paths := document["paths"].mapping()):
        raise document["paths"].fault("there is no operation")
    index: dict[str, list[_Found]] = {}
    for path, item in paths.items():
        item = item.resolved() if str(item["$ref"].value).startswith("#") else item
        for method in filter(lambda method: item[method].value is not None, METHODS):
            found = _Found(method.upper(), path, item[method], item)
            for key in {found.name, found.route}:
                index.setdefault(key, []).append(found)
    return index


def _find(index: dict[str, list[_Found]], keys: tuple[str, ...], key: str) -> _Found:
    method, space, path = key.partition(" ")
    if not (found := index.get(key) or index.get(method.upper() + space + path)):
        nearest = ", ".join(difflib.get_close_matches(key, list(index), n=5, cutoff=0))
        raise BadListing(keys, f"the document has no such operation. Nearest: {nearest}")
    if len(found) > 1:
        routes = " or ".join(f"`{each.route}`" for each in found[:5])
        raise found[1].node.fault(f"several operations are called `{key}`. List one as {routes}")
    return found[0]


def _operation(found: _Found, fixed_headers: Collection[str]) -> Operation:
    if not found.path.startswith("/") or {".", ".."} & set(found.path.split("/")):
        raise found.item.fault("a path starts with `/`, and has no `.` or `..` in it")
    version = v3_0 if str(found.node.root["openapi"]).startswith("3.0") else v3_1
    about = _checked(
        version.Operation, found.node, responses={}, callbacks=None, parameters=None, requestBody=None
    )
    converter, properties, required, parameters = Converter(), {}, [], {}
    media_type, body = _body_of(found.node["requestBody"].resolved(), version)
    for node, parameter, is_required in _parameters(found, version, fixed_headers):
        is_taken = parameter.name in parameters or (media_type and parameter.name == "body")
        name = f"{parameter.place}_{parameter.name}" if is_taken else parameter.name
        parameters[name], properties[name] = _kept_in_place(parameter, _schema_of(node, converter))
        required += [name] if is_required else []
    if media_type:
        as_fields = {"type": "object"} if media_type in (FORM, MULTIPART) else {}
        properties["body"] = _as_mapping(converter.convert(body["content"][media_type]["schema"])) | as_fields
        required += ["body"] if body["required"].value else []
    arguments = {
        "title": shorten(about.summary or " ".join(words_of(found.name)).capitalize(), 100),
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
        **({"$defs": converter.definitions} if converter.definitions else {}),
    }
    _check_size(arguments, found.node)
    said = dict.fromkeys(text.strip().rstrip(".") for text in (about.summary, about.description) if text)
    description = shorten(". ".join(said) or found.route, SUMMARY_CHARS)
    fields = {"method": found.method, "path": found.path, "description": description, "arguments": arguments}
    encodings = body["content"][media_type]["encoding"].mapping()
    return Operation(
        **storable_json(fields),
        parameters=parameters,
        media_type="application/json" if re.fullmatch(_ANY_TYPE, media_type) else media_type,
        deep_fields=[name for name, each in encodings.items() if each["style"].value == "deepObject"],
    )


def _check_size(arguments: dict[str, Any], node: Node) -> None:
    size = 0
    try:
        # Piece by piece, because YAML's aliases can make a short document endless.
        for piece in json.JSONEncoder(allow_nan=False).iterencode(arguments):
            if (size := size + len(piece)) > SCHEMA_CHARS:
                raise node.fault(f"its arguments take more than {SCHEMA_CHARS:,} characters to describe")
    except (TypeError, ValueError):
        raise node.fault("its schemas hold a value that JSON can't") from None


def _parameters(
    found: _Found, version: Any, fixed_headers: Collection[str]
) -> Iterator[tuple[Node, Parameter, bool]]:
    """Each with whether it is required."""
    declared = {}
    for node in (each.resolved() for each in [*found.item["parameters"], *found.node["parameters"]]):
        said = _checked(version.Parameter, node, schema=None, content=None, examples=None)
        declared[said.param_in.value, said.name] = node, said
    in_path = re.findall(r"\{([^}]*)\}", found.path)
    if missing := [name for name in in_path if ("path", name) not in declared]:
        raise found.node.fault(f"the path has `{{{missing[0]}}}`, but no parameter of that name")
    fixed = {_header_key(name) for name in fixed_headers}
    for (place, name), (node, said) in sorted(declared.items(), key=lambda each: each[0][0] != "path"):
        if place == "header" and (_header_key(name) in fixed or _RESERVED.fullmatch(_header_key(name))):
            continue
        if place == "cookie":  # The operator can set cookies in `headers`.
            continue
        if said.style in ("matrix", "label"):
            raise node["style"].fault("this style is not supported")
        if place == "header" and not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise node["name"].fault("expected the name of a header")
        style = "json" if node["content"].value else said.style or ("form" if place == "query" else "simple")
        explode = style != "json" and (style == "form" if node["explode"].value is None else said.explode)
        parameter = Parameter(name=name, place=place, style=style, explode=explode)
        yield node, parameter, place == "path" or said.required


def _header_key(name: str) -> str:
    """Many servers treat `_` as `-`."""
    return name.lower().replace("_", "-")


def _schema_of(node: Node, converter: Converter) -> dict[str, Any]:
    holder = next(iter(node["content"].mapping().values()), node)
    schema = _as_mapping(converter.convert(holder["schema"]))
    if description := node["description"].value:
        schema["description"] = shorten(" ".join(description.split()), DESCRIPTION_CHARS)
    return schema


def _kept_in_place(parameter: Parameter, schema: dict[str, Any]) -> tuple[Parameter, dict[str, Any]]:
    """So that no value can name another route, header or parameter."""
    if parameter.place != "query":
        is_harmless = schema.get("type") in ("integer", "number", "boolean")
        return parameter, schema if is_harmless else schema | {PLACE: parameter.place}
    objects = list(_objects_in(schema))
    if not (objects and parameter.explode and parameter.style != "deepObject"):
        return parameter, schema
    keys = list(dict.fromkeys(key for each in objects for key in each.get("properties", ())))
    named = {"propertyNames": {"enum": keys}} if keys else {}
    return parameter.model_copy(update={"spreads": True}), schema | named


def _objects_in(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Itself and its alternatives, where they describe an object."""
    if "properties" in schema or schema.get("type") in ("object", ["object", "null"]):
        yield schema
    for keyword in ("allOf", "anyOf", "oneOf"):
        for each in schema.get(keyword, ()):
            yield from _objects_in(_as_mapping(each))


def _body_of(node: Node, version: Any) -> tuple[str, Node]:
    if node.value is None:
        return "", node
    said = _checked(version.RequestBody, node, content={})
    offered = list(node["content"].mapping())
    kinds = (r"application/json(;.*)?", r"application/[\w.-]+\+json(;.*)?", FORM, MULTIPART, _ANY_TYPE)
    chosen = next((each for kind in kinds for each in offered if re.fullmatch(kind, each)), "")
    if not chosen and said.required:
        raise node["content"].fault("a body can be sent only as JSON or as a form")
    return chosen, node


def _as_mapping(schema: Any) -> dict[str, Any]:
    return schema if isinstance(schema, dict) else {} if schema else {"not": {}}


def _checked(model: type[M], node: Node, **apart: Any) -> M:
    """`apart` stands in for the keys that are read separately, or not at all."""
    node.mapping()
    try:
        return model.model_validate((node.value or {}) | apart)
    except ValidationError as error:
        fault = error.errors()[0]
        raise (node[fault["loc"][0]] if fault["loc"] else node).fault(fault["msg"]) from None

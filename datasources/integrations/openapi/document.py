"""An OpenAPI document as plain values, in which each value knows where it stands."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import yaml

from datasources.integrations import entries, web
from datasources.integrations.attempts import Attempt
from datasources.integrations.errors import NotSent
from workspace.common.text import shorten
from workspace.runtime.stop import Stop

MAX_BYTES = 20 * 2**20
MAX_REFERENCES_IN_A_ROW = 20


class BadDocument(Exception):
    """Its text names the line or the pointer."""


@dataclass(frozen=True)
class Node:
    value: Any
    root: dict[str, Any]
    pointer: str = "#"

    def __getitem__(self, key: str | int) -> Self:
        """Its value is None if there is no such key."""
        value = None
        if isinstance(self.value, dict):
            value = self.value.get(key)
        elif isinstance(self.value, list) and str(key).isdecimal() and int(key) < len(self.value):
            value = self.value[int(key)]
        step = str(key).replace("~", "~0").replace("/", "~1")
        return type(self)(value, self.root, f"{self.pointer}/{step}")

    def mapping(self) -> dict[str, Self]:
        if not isinstance(self.value, dict | None):
            raise self.fault("expected keys and values")
        return {key: self[key] for key in self.value or ()}

    def __iter__(self) -> Iterator[Self]:
        if not isinstance(self.value, list | None):
            raise self.fault("expected a list")
        return (self[index] for index in range(len(self.value or ())))

    def target(self) -> Self:
        """What its `$ref` names. Nothing outside the document is ever read."""
        reference = self["$ref"]
        if not (isinstance(reference.value, str) and reference.value.startswith("#/")):
            raise reference.fault(
                "only a `$ref` that starts with `#/` is read. Bundle the document into one file"
            )
        node = type(self)(self.root, self.root)
        for step in reference.value.split("/")[1:]:
            node = node[unquote(step).replace("~1", "/").replace("~0", "~")]
        if node.value is None:
            raise reference.fault(f"the document has no `{shorten(reference.value, 200)}`")
        return node

    def resolved(self) -> Self:
        node = self
        for _ in range(MAX_REFERENCES_IN_A_ROW):
            if node["$ref"].value is None:
                return node
            node = node.target()
        raise self.fault("its `$ref`s lead in a circle")

    def fault(self, message: str) -> BadDocument:
        return BadDocument(f"at {shorten(self.pointer, 300)}: {message}")


class _Loader(yaml.CSafeLoader):
    """OpenAPI is YAML 1.2, in which `no`, `10:30` and `2026-01-01` are text, and so is every key."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep) for key, value in node.value}


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]{0,30})",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def load(entry: entries.Api, folder: Path) -> Node:
    """`folder` holds descant.yaml. Raises BadDocument."""
    is_url = entry.openapi.lower().startswith(("http://", "https://"))
    content = _fetched(entry) if is_url else _read(folder / entry.openapi)
    if len(content) > MAX_BYTES:
        raise BadDocument(f"is larger than the limit of {MAX_BYTES // 2**20} MB")
    return parse(content)


def parse(content: bytes) -> Node:
    try:
        is_json = content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{")
        value = json.loads(content) if is_json else yaml.load(content, _Loader)
    except json.JSONDecodeError as error:
        raise BadDocument(f"at line {error.lineno}: not valid JSON: {error.msg}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadDocument(f"at line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise BadDocument("is not JSON or YAML in UTF-8, or is nested too deeply") from None
    if not isinstance(value, dict):
        raise BadDocument("at line 1: expected an OpenAPI document, with the keys `openapi` and `paths`")
    document = Node(value, value)
    if not re.fullmatch(r"3\.[01](\.\d+)?", str(document["openapi"].value)):
        raise document["openapi"].fault("expected version 3.0 or 3.1. Convert a Swagger 2.0 document first")
    return document


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadDocument(f"can't be read from {path}: {error.strerror}") from None


def _fetched(entry: entries.Api) -> bytes:
    is_the_api = urlsplit(entry.openapi)[:2] == urlsplit(entry.url)[:2]
    try:
        response = web.request(
            "GET",
            entry.openapi,
            trusted=True,
            stop=Stop(),
            attempt=Attempt("its server", writes=False),
            most_bytes=MAX_BYTES + 1,
            headers=entry.headers if is_the_api else {},
        )
    except NotSent as error:
        raise BadDocument(f"can't be fetched. {str(error).rstrip('.')}") from None
    if not response.is_success:
        advice = ". Redirects are not followed, so give its final URL" if response.is_redirect else ""
        raise BadDocument(f"can't be fetched: its server answered with HTTP {response.status_code}{advice}")
    return response.content

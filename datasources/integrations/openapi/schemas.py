"""An operation's schemas as plain JSON Schema 2020-12 that stands without its document.

A `$ref` is written out in place, because a model and a form both read that best. One that is recursive, or that
comes after the schema has grown large, stays a reference into `$defs`.
"""

import re
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from datasources.integrations.openapi.document import Node
from workspace.common.text import shorten

WRITTEN_OUT = 300
MAX_SCHEMAS = 3000
MAX_DEPTH = 60
DESCRIPTION_CHARS = 300

_ONE_SCHEMA = "items additionalProperties not if then else contains propertyNames".split()
_LIST_OF_SCHEMAS = ("allOf", "anyOf", "oneOf", "prefixItems")
_SCHEMAS_BY_NAME = ("properties", "patternProperties", "dependentSchemas")
#: Everything else, such as examples and vendors' extensions, is left out.
_KEPT = """title description type format enum const default required dependentRequired pattern minLength
    maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems
    minProperties maxProperties readOnly""".split()
_ANNOTATIONS = ("title", "description", "default", "readOnly")
_META = Draft202012Validator(Draft202012Validator.META_SCHEMA)


class Converter:
    """For one operation."""

    def __init__(self) -> None:
        self.definitions: dict[str, Any] = {}
        self._names: dict[str, str] = {}
        self._count = 0

    def convert(self, node: Node, above: tuple[str, ...] = ()) -> Any:
        """`above` are the pointers of the schemas that this one stands in."""
        self._count += 1
        if self._count > MAX_SCHEMAS or len(above) > MAX_DEPTH:
            raise node.fault(f"an operation may have {MAX_SCHEMAS:,} schemas, {MAX_DEPTH} levels deep")
        if isinstance(node.value, bool):
            return node.value
        keys, above = node.mapping(), (*above, node.pointer)
        schema = _own_keywords(node)
        for key, child in keys.items():
            if key in _ONE_SCHEMA:
                schema[key] = self.convert(child, above)
            elif key in _LIST_OF_SCHEMAS:
                schema[key] = [self.convert(each, above) for each in child]
            elif key in _SCHEMAS_BY_NAME:
                schema[key] = {name: self.convert(each, above) for name, each in child.mapping().items()}
        if "$ref" in keys:
            schema["allOf"] = [self._referred(node.target(), above), *schema.get("allOf", ())]
        if "discriminator" in keys and "oneOf" in schema:  # It lets the choices overlap.
            schema["anyOf"] = schema.pop("oneOf")
        schema = _without_read_only(_merged(schema))
        return _or_null(schema) if node["nullable"].value is True else schema

    def _referred(self, target: Node, above: tuple[str, ...]) -> Any:
        if target.pointer not in above and self._count <= WRITTEN_OUT:
            return self.convert(target, above)
        if target.pointer not in self._names:
            name = re.sub(r"\W", "_", target.pointer.rpartition("/")[2])
            while name in self._names.values():
                name += "_"
            self._names[target.pointer] = name
            self.definitions[name] = self.convert(target)
        return {"$ref": f"#/$defs/{self._names[target.pointer]}"}


def _own_keywords(node: Node) -> dict[str, Any]:
    schema = {key: value for key, value in (node.value or {}).items() if key in _KEPT}
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        # In OpenAPI 3.0 it is a flag beside the bound.
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    if error := best_match(_META.iter_errors(schema)):
        raise node[error.absolute_path[0]].fault(shorten(error.message, 200))
    if "description" in schema:
        schema["description"] = shorten(" ".join(schema["description"].split()), DESCRIPTION_CHARS)
    return schema


def _merged(schema: dict[str, Any]) -> dict[str, Any]:
    """One schema in place of an `allOf`, unless its parts contradict each other."""
    merged: dict[str, Any] = {}
    for part in [*schema.get("allOf", ()), {key: schema[key] for key in schema if key != "allOf"}]:
        if not isinstance(part, dict):
            return schema
        for key, value in part.items():
            if key not in merged or key in _ANNOTATIONS:
                merged[key] = value
            elif key == "required":
                merged[key] = list(dict.fromkeys([*merged[key], *value]))
            elif key == "properties":
                both = {
                    name: _merged({"allOf": [merged[key][name], value[name]]})
                    for name in value
                    if name in merged[key]
                }
                merged[key] = merged[key] | value | both
            elif merged[key] != value:
                return schema
    return merged


def _without_read_only(schema: dict[str, Any]) -> dict[str, Any]:
    """A request may not set these, and needn't, even where they are required."""
    properties = schema.get("properties", {})
    fixed = {name for name, each in properties.items() if isinstance(each, dict) and each.get("readOnly")}
    if not fixed:
        return schema
    return schema | {
        "properties": {name: each for name, each in properties.items() if name not in fixed},
        "required": [name for name in schema.get("required", ()) if name not in fixed],
    }


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    if isinstance(schema.get("type"), str) and schema.keys().isdisjoint({"$ref", "const", *_LIST_OF_SCHEMAS}):
        choices = {"enum": [*schema["enum"], None]} if None not in schema.get("enum", [None]) else {}
        return schema | {"type": [schema["type"], "null"]} | choices
    notes = {key: schema[key] for key in _ANNOTATIONS if key in schema}
    return notes | {"anyOf": [{key: schema[key] for key in schema if key not in notes}, {"type": "null"}]}

"""Mends a tool call's arguments where their meaning is plain."""

import contextlib
import json
import re
from typing import Any


def coerced(value: Any, schema: Any) -> Any:
    if not isinstance(schema, dict):
        return value
    options = [option for option in schema.get("anyOf", [schema]) if isinstance(option, dict)]
    by_type = {type: option for option in options for type in _types(option)}
    if not by_type or value is None:
        return value
    if isinstance(value, str) and "string" not in by_type:
        value = _parsed(value.strip(), by_type)
    elif type(value) in (int, float) and by_type.keys() & {"string", "number", "integer"} == {"string"}:
        value = str(value)
    if "array" in by_type and not isinstance(value, list) and by_type.keys() <= {"array", "null"}:
        value = [value]
    if isinstance(value, list) and "array" in by_type:
        return [coerced(item, by_type["array"].get("items")) for item in value]
    if isinstance(value, dict) and isinstance(
        properties := by_type.get("object", {}).get("properties"), dict
    ):
        return {key: coerced(item, properties.get(key)) for key, item in value.items()}
    return value


def _types(schema: dict[str, Any]) -> list[str]:
    declared = schema.get("type", [])
    return [
        type for type in (declared if isinstance(declared, list) else [declared]) if isinstance(type, str)
    ]


def _parsed(text: str, types: dict[str, Any]) -> Any:
    if "boolean" in types and text.lower() in ("true", "false"):
        return text.lower() == "true"
    is_number = re.fullmatch(r"-?\d{1,18}(\.\d{1,15})?", text) and types.keys() & {"integer", "number"}
    if is_number or (text.startswith(("[", "{")) and types.keys() & {"array", "object"}):
        with contextlib.suppress(ValueError, RecursionError):
            parsed = json.loads(text)
            json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()
            return parsed
    return text

"""A short way to write JSON Schema: a dict is an object, a list an array, a tuple a choice, and `key?` optional."""

from typing import Any

_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    None: "null",
    dict: "object",
    list: "array",
}


class Schema(dict[str, Any]):
    """JSON Schema as it stands."""


ANY = Schema()
ID = Schema(type="string", format="uuid")
TIME = Schema(type="string", format="date-time")


def one_of(words: str) -> Schema:
    return Schema(type="string", enum=words.split())


def named(name: str) -> Schema:
    return Schema({"$ref": f"#/components/schemas/{name}"})


def page(name: str) -> dict[str, Any]:
    return {"results": [named(name)]}


def schema_of(shape: Any) -> dict[str, Any]:
    match shape:
        case Schema():
            return shape
        case dict():
            properties = {key.rstrip("?"): schema_of(each) for key, each in shape.items()}
            return {
                "type": "object",
                "properties": properties,
                "required": [key for key in shape if key[-1] != "?"],
            }
        case list():
            return {"type": "array", "items": schema_of(shape[0])}
        case tuple():
            return {"anyOf": list(map(schema_of, shape))}
    return {"type": _TYPES[shape]}

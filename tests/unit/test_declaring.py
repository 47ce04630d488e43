"""What follows from a route's declaration, without a server."""

from pathlib import Path
from typing import NotRequired

from typing_extensions import TypedDict

from agents.api.plain import objects
from agents.api.plain.shapes import Plain, Quoted, adjusted_by, pick
from config.http.openapi import document
from tests.support.contract import outline

#: A line for each operation that has been published, with its parameters and fields. Only add to it.
PUBLISHED = Path(__file__).parents[1] / "data" / "api_fields.txt"


def test_no_published_route_parameter_or_field_is_lost():
    today = outline(document())
    for method, path, *words in map(str.split, PUBLISHED.read_text().splitlines()):
        assert set(words) - set(today[f"{method} {path}"]) == set(), (method, path)


def test_plain_detail_gets_only_marked_fields_at_any_depth():
    class Inner(TypedDict):
        shown: Plain[int]
        unmarked: NotRequired[int]

    class Outer(TypedDict):
        one: Plain[Inner | None]
        many: NotRequired[Plain[list[Inner]]]
        named: Plain[dict[str, Inner]]
        unmarked: list[Plain[int]]
        usage: Plain[objects.Usage]

    full, plain = {"shown": 1, "unmarked": 2, "undeclared": 3}, {"shown": 1}
    reply = {"one": full, "many": [full], "named": {"a": full}, "unmarked": [1], "usage": {"cost_usd": 1}}
    assert pick(Outer, reply, Quoted()) == {"one": plain, "many": [plain], "named": {"a": plain}, "usage": {}}


def test_an_adjustment_reaches_subclasses():
    @adjusted_by(lambda value, quoted: value | {"text": "screened"})
    class Parent(TypedDict):
        text: Plain[str]

    class Child(Parent):
        id: Plain[int]

    assert pick(Child, {"id": 1, "text": "secret"}, Quoted()) == {"id": 1, "text": "screened"}

"""A collection's fields, and which of them a tenant may name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from datasources.stores.errors import Refused
from datasources.stores.objects import nearest, quoted

INTEGERS = frozenset({"int8", "int16", "int32", "int64"})
NUMBERS = INTEGERS | {"float", "double"}
TEXTS = frozenset({"varchar", "string", "text"})
#: The type of whatever the schema leaves open: a dynamic field, or a part of a JSON field.
UNTYPED = "json"
DYNAMIC = "$meta"


@dataclass(frozen=True)
class Field:
    name: str
    #: Milvus's name for it, in small letters.
    type: str
    description: str = ""
    element_type: str = ""
    dimension: int = 0
    is_primary: bool = False
    is_nullable: bool = False

    @property
    def is_vector(self) -> bool:
        return "vector" in self.type

    @property
    def full_type(self) -> str:
        detail = self.element_type or self.dimension
        return f"{self.type}({detail})" if detail else self.type


@dataclass(frozen=True)
class Schema:
    name: str
    fields: tuple[Field, ...]
    #: Whether rows may hold further, undeclared fields.
    is_dynamic: bool = False
    description: str = ""
    #: Fields, and dotted paths to keys inside JSON.
    hidden: tuple[str, ...] = ()
    #: The only fields that exist for a tenant, unless they are hidden. None for all.
    listed: frozenset[str] | None = None

    @property
    def visible(self) -> list[Field]:
        return [field for field in self.fields if self.shows(field.name)]

    @property
    def primary(self) -> Field:
        return next(field for field in self.fields if field.is_primary)

    def find(self, name: str) -> Field | None:
        """For the policy's own use: hidden fields are found too."""
        declared = next((field for field in self.fields if field.name == name), None)
        return declared or (Field(name, UNTYPED) if self.is_dynamic and is_name(name) else None)

    def shows(self, name: str) -> bool:
        return name not in self.hidden and (self.listed is None or name in self.listed)

    def field(self, name: str) -> Field:
        if not self.shows(name) or not (found := self.find(name)):
            others = nearest(name, (field.name for field in self.visible), "fields")
            # The same words whether or not there is such a field.
            newer = (
                "" if self.listed is None else " A new field waits for the operator's next `descant apply`."
            )
            raise Refused(f"`{self.name}` has no field {quoted(name)}. {others}{newer}")
        return found

    def hidden_inside(self, name: str) -> list[list[str]]:
        return [
            inside for field, *inside in (path.split(".") for path in self.hidden) if field == name and inside
        ]

    def check_part(self, name: str, keys: Sequence[object]) -> None:
        """Refuses a filter on a hidden key, on what is inside one, or on what holds one."""
        if not (hidden := self.hidden_inside(name)):
            return
        path = [key for key in map(str, keys) if not re.fullmatch(r"-?\d+", key)]  # Positions don't count.
        # A server splits a path at brackets and joins it with slashes, so such a key could stand for two.
        is_plain = all(re.fullmatch(r"[\w -]+", key) for key in path)
        if not is_plain or any(path[: len(inside)] == inside[: len(path)] for inside in hidden):
            raise Refused(f"That part of `{name}` can't be filtered on. Name a key that its rows show.")


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()

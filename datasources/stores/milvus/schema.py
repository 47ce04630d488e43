"""A collection's fields, and which of them a tenant may name."""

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
    hidden: tuple[str, ...] = ()

    @property
    def visible(self) -> list[Field]:
        return [field for field in self.fields if field.name not in self.hidden]

    @property
    def primary(self) -> Field:
        return next(field for field in self.fields if field.is_primary)

    def find(self, name: str) -> Field | None:
        """For the policy's own use: hidden fields are found too."""
        declared = next((field for field in self.fields if field.name == name), None)
        return declared or (Field(name, UNTYPED) if self.is_dynamic and is_name(name) else None)

    def field(self, name: str) -> Field:
        if name in self.hidden or not (found := self.find(name)):
            others = nearest(name, (field.name for field in self.visible), "fields")
            raise Refused(f"`{self.name}` has no field {quoted(name)}. {others}")
        return found


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()

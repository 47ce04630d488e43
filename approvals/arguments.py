"""An approval's arguments as a form's fields: text stays text, and anything else is JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from approvals.models import Approval
from workspace.common.errors import Problem

MOST_LINES = 16


@dataclass(frozen=True)
class Field:
    name: str
    text: str
    is_json: bool

    @property
    def key(self) -> str:
        return f"argument:{self.name}"

    @property
    def lines(self) -> int:
        return min(MOST_LINES, sum(1 + len(line) // 80 for line in self.text.split("\n")))


def as_fields(approval: Approval, typed: Mapping[str, Any] | None = None) -> list[Field]:
    """`typed` is what a person last sent, which a mistake must not cost them."""
    fields = []
    for name, value in approval.arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        fields.append(Field(name, (typed or {}).get(f"argument:{name}", text), not isinstance(value, str)))
    return fields


def from_fields(approval: Approval, typed: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {}
    for before, after in zip(as_fields(approval), as_fields(approval, typed), strict=True):
        text = after.text.replace("\r\n", "\n")  # Browsers send every line break as CRLF.
        try:
            unchanged = text == before.text.replace("\r\n", "\n")
            arguments[after.name] = (
                approval.arguments[after.name] if unchanged else json.loads(text) if after.is_json else text
            )
        except (ValueError, RecursionError):
            raise Problem(f"`{after.name}` must be JSON, as it was.") from None
    return arguments

"""What working out a recipe gives: rows, or the reason why there are none."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from agents.harness.results import Result
from workspace.common.provenance import Provenance

Reason = Literal[
    "rights",
    "literals",
    "attribute",
    "unavailable",
    "too_slow",
    "too_many_rows",
    "moved",
    "no_such_value",
    "broken",
]
#: For any viewer, so none says anything of the query.
MESSAGES: dict[Reason, str] = {
    "rights": "It uses data that your rights don't include.",
    "literals": "It holds values from its author's own answer, which your rights don't cover.",
    "attribute": "Your account lacks a detail that says which data is yours. An administrator must set it.",
    "unavailable": "Its database can't be reached at the moment.",
    "too_slow": "It took too long to work out.",
    "too_many_rows": "It now rests on too many rows.",
    "moved": "It picks out rows, and those have changed. Ask again, and pin the new answer.",
    "no_such_value": "It is filtered by a value that its data doesn't have.",
    "broken": "It can no longer be worked out. Ask again, and pin the new answer.",
}
FORBIDDING: tuple[Reason, ...] = ("rights", "literals", "attribute")


class NoRows(Exception):
    def __init__(self, reason: Reason, cause: str = "") -> None:
        super().__init__(MESSAGES[reason])
        self.reason, self.cause = reason, cause


class Outcome(BaseModel):
    at: datetime
    reason: Reason | None = None
    #: The error behind the reason, which may quote the query.
    cause: str = ""
    columns: list[str] = []
    rows: list[list[Any]] = []
    truncated: bool = False
    provenance: Provenance = Field(default_factory=Provenance)

    def as_result(self, query: Any) -> Result:
        """Raises NoRows."""
        if self.reason:
            raise NoRows(self.reason, self.cause)
        return Result(
            id="The tile",
            source="board",
            query=query,
            columns=self.columns,
            rows=self.rows,
            truncated=self.truncated,
            queried_at=self.at,
            provenance=self.provenance,
        )

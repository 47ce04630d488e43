"""A figure while it is being checked: the cells that it may still stand for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from agents.harness.figures.claims import Claim
from agents.harness.figures.columns import Column
from agents.harness.figures.evidence import Evidence, Hit
from agents.harness.results import unpadded
from workspace.common.text import shorten


@dataclass(frozen=True)
class Objection:
    #: Follows the figure, in words that a member can read.
    reason: str
    #: For the model.
    advice: str


@dataclass(eq=False)
class Finding:
    claim: Claim
    text: str
    #: The results that it relies on.
    near: list[Evidence]
    #: Every cell of data that has its value, whatever the text says of it.
    candidates: list[Hit]
    #: Those that the text doesn't contradict.
    hits: list[Hit]
    #: Code wrote it, as a part of a table.
    is_settled: bool = False
    is_placed: bool = False
    #: The text names its row or its column.
    is_named: bool = False
    objection: Objection | None = None
    #: What the text says that it is: by result, the rows; and the columns.
    named_rows: dict[str, frozenset[int]] = field(default_factory=dict)
    named_columns: frozenset[Column] = frozenset()

    @property
    def start(self) -> int:
        return self.claim.number.start

    @property
    def end(self) -> int:
        return self.claim.number.end

    @property
    def columns(self) -> set[Column]:
        return {hit.column for hit in self.candidates}

    def narrow(
        self, rows_left: Callable[[Hit], Iterable[int]], objection: Callable[[Hit], Objection]
    ) -> None:
        """If that leaves no cell, the objection is made to the first that it had."""
        before = self.hits
        self.hits = [replace(hit, rows=rows) for hit in before if (rows := frozenset(rows_left(hit)))]
        if before and not self.hits:
            self.objection = objection(before[0])

    def reject(self, objection: Objection) -> None:
        self.narrow(lambda hit: (), lambda hit: objection)


def row_in_words(column: Column, row: int) -> str:
    cells = [
        each
        for each in column.result.rows[row]
        if isinstance(each, str) and not each.replace(".", "").isdigit()
    ]
    return ", ".join(f'"{shorten(each, 40)}"' for each in cells[:2]) or f"row {row}"


def cell_in_words(column: Column, row: int) -> str:
    where = f" for {row_in_words(column, row)}" if len(column.cells) > 1 else ""
    return f"{column.result.id} has {shorten(str(unpadded(column.cells[row])), 40)} as `{shorten(column.name, 60)}`{where}"

"""The queries, in each store's language, with which the wiki looks at a tenant's rows.

A probe only writes queries and reads their replies. They run through the executor, like anyone's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from django.utils.module_loading import import_string

from datasources.stores.protocol import ForeignKey, Rows

#: For each field, its commonest values, and of each its start.
MAX_VALUES = 31
VALUE_CHARS = 61

Run = Callable[[Any], Rows]
#: How often each value occurs. A number is a number only where the store holds it as one.
Tally = dict[str | int, int]


@dataclass(frozen=True)
class Field:
    #: A column, and then the keys inside it.
    path: tuple[str, ...]
    type: str

    @property
    def name(self) -> str:
        return ".".join(self.path)


class Probes(Protocol):
    def spell_table(self, table: str) -> str:
        """As a query would write its name."""

    def spell_column(self, column: str) -> str: ...

    def count(self, run: Run, table: str) -> int:
        """Of all the rows that the scope shows."""

    def tally(self, run: Run, table: str, fields: Sequence[Field]) -> list[Tally]:
        """One for each field, over a bounded number of rows. The items of a list count one by one."""

    def overlap(self, run: Run, table: str, key: ForeignKey) -> tuple[int, int] | None:
        """How many of the key's values were tried, and how many the other table has. None if it can't join."""


class WithoutJoins:
    """For a store whose names need no quotes, and whose joins are never guessed."""

    def spell_table(self, table: str) -> str:
        return table

    def spell_column(self, column: str) -> str:
        return column

    def overlap(self, run: Run, table: str, key: ForeignKey) -> None:
        return None


def probes_of(kind: str) -> Probes:
    probes: Probes = import_string(f"datasources.stores.{kind}.probes.PROBES")
    return probes

"""Which of a result's cells are evidence, as opposed to something that a model wrote into its query."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, ConfigDict

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?(?:[eE][+-]?\d{1,3})?")
_FOLD = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": operator.mod}
_ZERO, _FLAGS = frozenset({Decimal(0)}), frozenset({Decimal(0), Decimal(1)})
_MAX_FOLDED = 400


class UsedMetric(BaseModel, frozen=True):
    name: str
    #: As it was defined at the time.
    description: str
    unit: str


class Provenance(BaseModel):
    """Stored with each result as JSON. The default says that every cell came from data."""

    model_config = ConfigDict(frozen=True)

    #: By position, the columns that don't come from data.
    unbacked_columns: tuple[int, ...] = ()
    #: For columns that mix data with literals: (position, a literal without its sign).
    literals: tuple[tuple[int, str], ...] = ()
    #: The columns that mix data with words of the query's own.
    worded_columns: tuple[int, ...] = ()
    #: The columns that were aggregated over a cut result.
    partial_columns: tuple[int, ...] = ()
    #: The query itself chose how many rows there are.
    unbacked_count: bool = False
    #: The rows were made from a cut result, so some may be missing.
    partial_count: bool = False
    #: For rows from a source: a defined metric, a verified query, or a query that a model wrote.
    basis: Literal["", "metric", "verified", "query"] = ""
    metrics: tuple[UsedMetric, ...] = ()
    #: What a reader must know of a metric's rows, such as their period and filters.
    note: str = ""

    @property
    def holds_literals(self) -> bool:
        """Whether any cell may be something that the query's author wrote into it."""
        return bool(self.unbacked_columns or self.literals or self.worded_columns)

    def origin(self, column: int) -> "Origin":
        backed = column not in self.unbacked_columns
        literals = frozenset(Decimal(text) for at, text in self.literals if at == column)
        return Origin(
            backed,
            literals,
            opaque=not backed,
            partial=column in self.partial_columns,
            words=not backed or column in self.worded_columns,
        )

    @classmethod
    def of(cls, columns: Sequence["Origin"], rows: "Origin") -> "Provenance":
        return cls(
            unbacked_columns=tuple(
                at for at, column in enumerate(columns) if column.opaque or not column.data
            ),
            literals=tuple(
                (at, str(number.copy_abs()))
                for at, column in enumerate(columns)
                if column.data
                for number in sorted(column.literals)
            ),
            worded_columns=tuple(at for at, column in enumerate(columns) if column.data and column.words),
            partial_columns=tuple(at for at, column in enumerate(columns) if column.partial),
            unbacked_count=not rows.data,
            partial_count=rows.partial,
        )


@dataclass(frozen=True)
class Origin:
    """Where the values of an expression, or a set of rows, come from. The same in every query language."""

    data: bool = False
    #: Numbers that the query's author chose and that may come out as they are.
    literals: frozenset[Decimal] = frozenset()
    #: It may be a number that the author chose, and we can't tell which.
    opaque: bool = False
    partial: bool = False
    #: Words that the query's author chose may come out as they are.
    words: bool = False


DATA = Origin(data=True)


def constant(value: object) -> Origin:
    numbers = frozenset(Decimal(text.replace(",", "")) for text in _NUMBER.findall(str(value)))
    return Origin(
        literals=numbers, words=isinstance(value, str) and any(map(str.isalpha, _NUMBER.sub("", value)))
    )


def either(origins: Iterable[Origin]) -> Origin:
    """One of these, or several side by side."""
    found = list(origins)
    return Origin(
        any(origin.data for origin in found),
        frozenset().union(*(origin.literals for origin in found)),
        any(origin.opaque for origin in found),
        any(origin.partial for origin in found),
        any(origin.words for origin in found),
    )


def choice(origins: Iterable[Origin]) -> Origin:
    """Beside data, a zero is the honest way to say that there was nothing."""
    merged = either(origins)
    return replace(merged, literals=merged.literals - _ZERO) if merged.data else merged


def derived(origins: Sequence[Origin]) -> Origin:
    """Some function of these. Its constant arguments are settings, such as a count of decimals."""
    if any(origin.data for origin in origins):
        return either(origin for origin in origins if origin.data)
    merged = either(origins)
    return replace(merged, opaque=merged.opaque or bool(merged.literals))


def arithmetic(sign: str, left: Origin, right: Origin, same: bool = False) -> Origin:
    if same and sign in ("-", "/", "%"):
        return constant(int(sign == "/"))
    zero = constant(0)
    if (sign in ("*", "/") and left == zero) or (sign, right) in (("*", zero), ("%", constant(1))):
        return zero
    if sign not in _FOLD or len(left.literals) * len(right.literals) > _MAX_FOLDED:
        return derived([left, right])
    folded = set()
    for first in left.literals:
        for second in right.literals:
            try:
                folded.add(_FOLD[sign](first, second))
            except ArithmeticError:
                continue
    merged = either([left, right])
    if merged.data and sign in ("+", "-"):
        folded |= merged.literals - _FLAGS
    elif merged.data:
        # A number comes through `%` whole if it is the smaller.
        folded |= derived([left, right]).literals | (left.literals - _FLAGS if sign == "%" else set())
    # What is added or multiplied is no text, though it may be spelled as `interval '1 day'`.
    return replace(merged, literals=frozenset(folded), words=False)


def aggregated(name: str, value: Origin, rows: Origin) -> Origin:
    """`name` is count, sum or avg; any other aggregate is taken to pass its values on."""
    if name == "count" or (name == "sum" and not value.opaque) or (name == "avg" and len(value.literals) > 1):
        kept = frozenset() if name == "count" else value.literals - _FLAGS
        data = rows.data and (name != "sum" or value != constant(0))
        value = Origin(data, kept, not data or (name == "avg" and value.opaque), value.partial)
    return replace(value, partial=value.partial or rows.partial)

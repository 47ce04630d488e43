"""An expression as we wrote it out, with what is known of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto
from functools import cached_property

from datasources.stores.mysql.catalog import Attribute, Kind, Relation


class Role(Enum):
    VALUE = auto()
    #: Can't stand alone: an interval, a row, `*` or a window's frame.
    FRAGMENT = auto()
    #: The name of a selected value, which is its only part.
    ALIAS = auto()
    AGGREGATE = auto()
    WINDOW = auto()
    #: ANY_VALUE(...).
    VOUCHED = auto()
    #: Its parts are all that is inside it.
    SUBQUERY = auto()


@dataclass(eq=False)
class TableUse:
    """One place where a query reads a table."""

    relation: Relation
    alias: str
    #: By the name that we gave it, each column that the query reads.
    read: dict[str, Attribute] = field(default_factory=dict)
    #: The query's harmless conditions on this table alone.
    filters: list[str] = field(default_factory=list)
    #: Each of its columns that must equal one of another table's: its SQL, the other's, and that table.
    partners: list[tuple[str, str, "TableUse"]] = field(default_factory=list)


@dataclass(frozen=True, eq=False, kw_only=True)
class Field:
    """A column of something in FROM."""

    name: str
    #: The name that we gave it.
    alias: str
    #: The SELECT whose FROM it is in.
    level: object
    use: TableUse | None = None
    attribute: Attribute | None = None
    #: What a subquery makes it from.
    input: "Term | None" = None


@dataclass(frozen=True, eq=False)
class Term:
    sql: str
    kind: Kind = Kind.OTHER
    parts: tuple["Term", ...] = ()
    #: Whether it is cheap, and no ordinary value makes it fail. See confinement.py.
    is_harmless: bool = False
    role: Role = Role.VALUE
    field: Field | None = None
    #: For an aggregate: the SELECT whose rows it is taken over.
    level: object = None
    #: For a moment in time: the zone on whose clock the SQL gives it. Other times are on the tenant's clock.
    zone: str | None = None
    #: For a date column: the SQL that an index serves, in which a zero date is not null.
    stored: str | None = None
    tests_null: bool = False
    #: For a literal: its text or its digits.
    literal: str | None = None
    #: Its value, if that is a time that we can work out ourselves.
    known: datetime | None = None

    @cached_property
    def is_constant(self) -> bool:
        is_computed = self.role in (Role.VALUE, Role.FRAGMENT) and not self.field
        return is_computed and all(part.is_constant for part in self.parts)

    @cached_property
    def is_totalled(self) -> bool:
        """Whether it is worked out only once all rows have been joined and filtered."""
        if self.role in (Role.AGGREGATE, Role.WINDOW, Role.SUBQUERY):
            return self.role != Role.SUBQUERY
        return any(part.is_totalled for part in self.parts)

    @property
    def copied(self) -> Field | None:
        """The table's column that it passes on unchanged."""
        if not self.field or self.field.attribute:
            return self.field
        return self.field.input.copied if self.field.input else None


def combined(sql: str, kind: Kind, parts: Iterable[Term], is_harmless: bool = True) -> Term:
    """It is harmless only if its parts are too."""
    parts = tuple(parts)
    return Term(sql, kind, parts, is_harmless and all(part.is_harmless for part in parts))


def fragment(sql: str, parts: list[Term]) -> Term:
    return replace(combined(sql, Kind.OTHER, parts), role=Role.FRAGMENT)


def row_of(items: list[Term]) -> Term:
    return fragment(f"({joined(items)})", items)


def joined(terms: Iterable[Term], separator: str = ", ") -> str:
    return separator.join(term.sql for term in terms)


def walk(
    terms: Iterable[Term], beneath: Callable[[Term], Iterable[Term]] = lambda term: term.parts
) -> Iterator[Term]:
    seen: set[Term] = set()
    pending = list(terms)
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            yield term
            pending += beneath(term)


def fields_in(terms: Iterable[Term]) -> list[Field]:
    return [term.field for term in walk(terms) if term.field]


def stored_fields(terms: Iterable[Term]) -> list[Field]:
    """The tables' columns that they draw on, through subqueries in FROM too."""
    found = walk(terms, lambda term: [term.field.input] if term.field and term.field.input else term.parts)
    return [term.field for term in found if term.field and term.field.attribute]

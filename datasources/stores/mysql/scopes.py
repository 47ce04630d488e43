"""What each name in a query means. We decide that, and send the server only names that we made up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Literal, NamedTuple

from sqlglot import exp

from datasources.stores.errors import Refused
from datasources.stores.mysql.budget import Budget
from datasources.stores.mysql.catalog import Catalog, Kind
from datasources.stores.mysql.syntax import MYSQL
from datasources.stores.mysql.terms import Role, TableUse, Term
from datasources.stores.mysql.times import Times
from datasources.stores.protocol import Viewer
from datasources.stores.sql.catalog import UnknownColumn

#: Starts the text of a warning that we raise ourselves. The number of its message follows.
ALARM = "descant:"
#: As a LIMIT, it leaves no row out.
MOST_ROWS = 2**64 - 1


@dataclass
class Writing:
    """What is gathered while one query is written out."""

    catalog: Catalog
    viewer: Viewer
    #: The query's own, which shows how a string was quoted.
    text: str = ""
    uses: list[TableUse] = field(default_factory=list)
    #: Whether something that is not harmless is in a condition; or in a key to sort or group by.
    has_risky_condition: bool = False
    has_risky_key: bool = False
    has_window: bool = False
    alarms: list[str] = field(default_factory=list)
    scopes: list["Scope"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.budget = Budget()
        self.times = Times(self.viewer.timezone, self.budget)
        self._numbers = count(1)

    def new_name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def alarm_unless(self, condition: str, message: str) -> str:
        """SQL that is true if the condition is. If not it warns, and so the query fails with the message."""
        self.alarms.append(message)
        return f"CAST(IF({condition}, '1', '{ALARM}{len(self.alarms) - 1}') AS SIGNED)"


@dataclass(frozen=True)
class Output:
    """A column of a SELECT."""

    name: str
    alias: str
    term: Term

    @property
    def by_alias(self) -> Term:
        term = self.term
        return Term(self.alias, term.kind, (term,), term.is_harmless, Role.ALIAS, zone=term.zone)


#: Gives what to select in place of a term, which is at that position.
Finish = Callable[[int, Term], Term]


def unchanged(position: int, term: Term) -> Term:
    return term


@dataclass(frozen=True)
class Written:
    """A SELECT, or several that are combined."""

    outputs: list[Output]
    #: Gives its SQL up to LIMIT.
    body: Callable[[Finish], str]
    #: Everything in it.
    terms: list[Term]
    limit: int | None = None
    offset: int = 0
    has_one_row: bool = False

    def sql(self, finish: Finish = unchanged) -> str:
        return self.body(finish) + limit_clause(self.limit, self.offset)


def limit_clause(limit: int | None, offset: int) -> str:
    return "" if limit is None else f" LIMIT {limit}" + (f" OFFSET {offset}" if offset else "")


class Cte(NamedTuple):
    #: The name that we gave it.
    alias: str
    outputs: list[Output]
    #: How many tables it stands for.
    tables: int


@dataclass(eq=False)
class Source:
    """Something in FROM."""

    name: str
    columns: list[Term]
    #: For a table without an alias, which may be named with its database.
    schema: str = ""
    use: TableUse | None = None
    #: Whether an outer join may fill it with nulls.
    is_optional: bool = False


@dataclass(eq=False)
class Scope:
    """One SELECT."""

    writing: Writing
    outer: "Scope | None" = None
    node: exp.Select | None = None
    ctes: dict[str, Cte] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    #: Those that need no table's name, in the order of `*`.
    columns: list[Term] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    grouped: list[Term] = field(default_factory=list)
    windows: dict[str, str] = field(default_factory=dict)
    #: Every expression in it, and the aggregates over its rows.
    terms: list[Term] = field(default_factory=list)
    aggregates: list[Term] = field(default_factory=list)
    #: Each join's equalities between columns. A join without ON has none.
    joins: list[list[tuple[Term, ...]]] = field(default_factory=list)
    #: What is being written, where `rows` is FROM and WHERE.
    #: HAVING looks among the outputs first, and the select list can't use their aliases.
    clause: Literal["rows", "select", "having", "other"] = "rows"

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def column(self, node: exp.Column) -> Term:
        for scope in self.outwards():
            if found := scope.find(node, is_own=scope is self):
                return mark_read(found)
        written = ".".join(part.name for part in node.parts)
        relations = (use.relation for use in self.writing.uses)
        raise UnknownColumn(MYSQL.no_such_column(f"There is no column {written}", node.name, relations))

    def find(self, node: exp.Column, *, is_own: bool = True) -> Term | None:
        if self.clause == "having":
            return self._in_having(node)
        if column := _only(self.in_sources(node), node):
            return column
        if output := self.output(node):
            return (
                output.term
                if self.clause == "select" and (is_own or not output.term.is_totalled)
                else output.by_alias
            )
        return None

    def in_sources(self, node: exp.Column) -> list[Term]:
        columns = (
            [each for source in self.named(node) for each in source.columns] if node.table else self.columns
        )
        return [each for each in columns if is_called(each, node.name)]

    def named(self, node: exp.Column) -> list[Source]:
        """Those that the qualifier of a column or a star names."""
        folded = self.writing.catalog.folded
        return [
            source
            for source in self.sources
            if folded(source.name) == folded(node.table) and folded(node.db) in ("", folded(source.schema))
        ]

    def output(self, node: exp.Column) -> Output | None:
        self.writing.budget.spend(chars=len(self.outputs))
        found = [each for each in self.outputs if not node.table and each.name.lower() == node.name.lower()]
        return found[0] if _only([each.term for each in found], node) else None

    def _in_having(self, node: exp.Column) -> Term | None:
        """The server lets HAVING name only what is selected or grouped by."""
        columns = self.in_sources(node)
        named = columns if node.table else self.grouped
        grouped = [each for each in self.grouped if each in named and is_called(each, node.name)]
        if not grouped and (output := self.output(node)):
            return output.by_alias
        if grouped and (output := self.output(node)) and output.term.is_totalled:
            raise Refused(f"In HAVING, {node.name} could mean the column or the alias. Choose another alias.")
        column = _only(grouped or columns, node)
        return next((each.by_alias for each in self.outputs if each.term is column), column)


def is_called(column: Term, name: str) -> bool:
    return column.field is not None and column.field.name.lower() == name.lower()


def mark_read(term: Term) -> Term:
    if (column := term.field) and column.use and column.attribute:
        column.use.read[column.alias] = column.attribute
    return term


def as_condition(term: Term) -> Term:
    """Text that is used as a truth value is coerced to a number, which may warn."""
    return term if term.kind in (Kind.NUMBER, Kind.NULL) else replace(term, is_harmless=False)


def _only(found: list[Term], node: exp.Column) -> Term | None:
    if len({each.sql for each in found}) > 1:
        raise Refused(f"The column {node.name} is ambiguous. Put its table's alias before it.")
    return found[0] if found else None

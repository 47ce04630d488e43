"""What a kind of store must provide. Only the executor runs queries through it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Literal, Protocol, runtime_checkable

from datasources.stores.errors import UnfitAttribute
from datasources.stores.lists import Lookup
from datasources.stores.measures import Measure
from datasources.stores.policy import Policy
from workspace.common.provenance import Origin, Provenance
from workspace.runtime.stop import Stop
from workspace.tenants.rights import Attributes, values_of

JSON_TYPES = ("json", "jsonb")


@dataclass(frozen=True)
class Viewer:
    """Whose rows a query sees. This is the part of a member's scope that a guard needs."""

    #: The tenant's key in this source, as JSON. None only where the tenant owns the source.
    key: Any
    timezone: str = "UTC"
    attributes: Attributes = field(default_factory=dict)

    def values_of(self, attribute: str) -> list[Any]:
        """Raises UnfitAttribute if the member lacks it, since no rows would look like an answer."""
        if attribute not in self.attributes:
            raise UnfitAttribute(
                f"This member's group needs the attribute `{attribute}` to tell which rows are theirs, and "
                "they have none. An administrator must set it.",
                attribute,
            )
        return values_of(self.attributes[attribute])


def wrong_type(attribute: str) -> UnfitAttribute:
    return UnfitAttribute(
        f"This member's attribute `{attribute}` has the wrong type for the column that their group matches it "
        "with. An administrator must correct it.",
        attribute,
    )


@dataclass(frozen=True)
class Limits:
    rows: int = 10_000
    #: For the whole result, as JSON.
    bytes: int = 8 * 2**20
    seconds: float = 30


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    #: Strict JSON values: see `values.to_json`.
    rows: list[list[Any]]
    truncated: bool = False


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    comment: str = ""
    #: The only values that its type allows, as an enum's are.
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """A table or collection as the store's catalog declares it. Nothing here comes from rows."""

    #: As the policy spells it.
    name: str
    columns: tuple[Column, ...] = ()
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    comment: str = ""
    #: The columns that it has and doesn't show, so that their names can be cut from comments.
    withheld: tuple[str, ...] = ()

    @property
    def is_open(self) -> bool:
        """Whether its rows have fields that the catalog doesn't declare."""
        return not self.columns or any(column.type in JSON_TYPES for column in self.columns)


@dataclass(frozen=True)
class Sample:
    """A query for the fields that only a table's rows reveal: see `Table.is_open` and `shapes.shape_of`."""

    table: str


@dataclass(frozen=True)
class Finding:
    """One line of `descant doctor`. It is for the operator, so it may name hidden things."""

    level: Literal["ok", "warning", "problem"]
    text: str


class Guarded(Protocol):
    """A query that the guard has accepted and confined to one tenant."""

    @property
    def tables(self) -> frozenset[str]:
        """The tables that it reads, as the policy spells them."""


class Sink(Protocol):
    """Takes rows one at a time, for a result that need not fit in memory."""

    count: int

    def add(self, columns: Sequence[str], row: Sequence[Any]) -> bool:
        """False if it is full, and did not take the row."""


@runtime_checkable
class Streaming(Protocol):
    """A store that can fill a sink as it reads."""

    def stream(self, guarded: Any, limits: Limits, stop: Stop, into: Sink) -> bool:
        """As `execute`, but `limits.bytes` is for each row. Returns whether rows were left behind."""


class Store(ABC):
    """One source's connections and guard. An instance is shared by all threads of a process.

    The static methods know the kind's query language, and need no connection.
    """

    #: How to write a query for this kind, for a model that sees nothing else.
    query_help: ClassVar[str]

    @abstractmethod
    def __init__(self, url: str, policy: Policy) -> None:
        """Connects to nothing. Raises PolicyError for a URL or rule that this kind can't use."""

    @property
    @abstractmethod
    def server(self) -> str:
        """Its host and port, as the URL spells them. Sources on one server share its connections."""

    @staticmethod
    @abstractmethod
    def literal(value: str | datetime) -> str:
        """The value, quoted so that it can stand in a query's text."""

    @abstractmethod
    def with_lists(self, query: Any, values_of: Lookup) -> Any:
        """The query with the values in place of each `lists.PLACEHOLDER`. It has still to pass the guard."""

    @staticmethod
    def time_value(text: str) -> Any:
        """A time in ISO 8601, as a value in a query that is an object."""
        return text

    @staticmethod
    @abstractmethod
    def trace(query: Any, columns: list[str]) -> Provenance:
        """Which cells of the result came from data, and which from the query's author, as in `SELECT 900`."""

    @classmethod
    def provenance(cls, query: Any, columns: list[str]) -> Provenance:
        """As `trace`. Nothing counts as data in a query that it fails to follow."""
        try:
            return cls.trace(query, columns)
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
            unknown = Origin(opaque=True)
            return Provenance.of([unknown] * len(columns), unknown)

    @staticmethod
    def measure(query: Any) -> Measure | None:
        """Of its first aggregate. None if that can't be taken out of the query and keep its meaning."""
        return None

    @abstractmethod
    def narrowed(self, policy: Policy) -> "Store":
        """This store on the same connections, under its policy as narrowed to a group. It is never closed."""

    @abstractmethod
    def check_key(self, key: Any) -> None:
        """Raises ValueError unless `key` can name a tenant in this kind of store."""

    @abstractmethod
    def key_types(self) -> set[str]:
        """Of the columns that hold tenants' keys. A key must fit each. Raises a StoreError."""

    @abstractmethod
    def key_fits(self, key: Any, type: str) -> bool:
        """For a key that has passed `check_key`, and one of the `key_types`."""

    @abstractmethod
    def key_as_text(self, key: Any) -> str:
        """The same for any two keys that mark the same rows, such as 7 and "7"."""

    @abstractmethod
    def tables(self) -> list[Table]:
        """The visible tables, without hidden columns or keys that touch anything invisible."""

    @abstractmethod
    def guard(self, query: Any, viewer: Viewer) -> Guarded:
        """Raises Refused. May read the catalog, and so raise Unavailable."""

    @abstractmethod
    def execute(self, guarded: Any, limits: Limits, stop: Stop) -> Rows:
        """Raises a StoreError, or Stopped once it has cancelled the query on the server."""

    @abstractmethod
    def diagnose(self) -> list[Finding]:
        """Whether the policy matches the schema and the credentials are read-only."""

    @abstractmethod
    def close(self) -> None: ...


@runtime_checkable
class Preparing(Protocol):
    def prepare(self) -> None:
        """Starts, in the background, what the next query would otherwise wait for."""

"""What a kind of store must provide so that its policies can be drafted and proved."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from datasources.stores.policy import Policy, Via, Where
from datasources.stores.protocol import Table

#: A value as text, spelt so that two are equal exactly where the store's guard would match them.
#: A list, or a path that runs through one, gives a tuple.
Key = str | tuple[str, ...] | None


@dataclass(frozen=True)
class Origin:
    """A table's column that a view's column is made from."""

    table: str
    column: str
    #: Whether the view passes it on unchanged.
    is_copy: bool = False
    #: The one top-level JSON key that the view takes from it, if that is all it takes.
    key: str | None = None


@dataclass(frozen=True)
class View:
    #: The tables beneath it, with the columns that it reads of each for any purpose.
    reads: Mapping[str, frozenset[str]] = field(default_factory=dict)
    #: By the view's column.
    origins: Mapping[str, frozenset[Origin]] = field(default_factory=dict)
    #: Tables whose rows it surely works into rows that are not theirs, as a window over all rows does.
    mixes: frozenset[str] = frozenset()
    #: Why a row of it might draw on several tenants. Empty if each comes from one row of one table, from its
    #: parents by foreign key, or from a group that has the `grouped_by` columns in common.
    doubt: str = ""
    #: The view's columns that it groups by. None if it doesn't aggregate.
    grouped_by: frozenset[str] | None = None
    #: The foreign keys that its joins follow, each after its table. Only the data says if they keep to a tenant.
    joins: tuple[tuple[str, Via], ...] = ()


@dataclass(frozen=True)
class Surveyed(Table):
    """A table with all its columns, whatever the policy hides.

    Where rows have no declared fields, `columns` holds the dotted paths that a sample shows, with the type
    names of `shapes.shape_of`, such as `objectId` and `string[]`.
    """

    #: Sets of columns that a constraint keeps unique, the primary key included.
    unique: tuple[tuple[str, ...], ...] = ()
    #: Columns that a constraint keeps from being null.
    required: frozenset[str] = frozenset()
    #: The server's estimate, or 0 if it has none.
    rows: int = 0
    view: View | None = None
    #: Tables that hold some of the same rows, beyond those that `view` reads: relatives by inheritance or
    #: partitioning, its own or those of a table beneath it, and the views that a MongoDB view is built on.
    overlaps: tuple[str, ...] = ()
    #: Timestamps without a zone.
    zoneless: tuple[str, ...] = ()
    #: Why the credentials can't read it, or can read only a part. Empty if they can.
    unreadable: str = ""
    #: The settings that its row security compares with a column, by that column.
    row_settings: Mapping[str, str] = field(default_factory=dict)
    #: Whether its rows may have fields that nobody declared.
    is_schemaless: bool = False
    #: Columns that the credentials may not read. They are not among `columns`.
    forbidden: tuple[str, ...] = ()
    #: Whether row security shows it one tenant at a time, so that only the given keys' rows are read.
    by_tenant: bool = False
    #: Columns that hold the vectors of a vector store.
    vectors: tuple[str, ...] = ()

    @cached_property
    def types(self) -> dict[str, str]:
        return {column.name: column.type for column in self.columns}


@dataclass(frozen=True)
class Reading:
    rows: list[tuple[Key, ...]]
    #: False if there were more rows than the limit, so that these are a sample.
    complete: bool = True


@dataclass(frozen=True)
class Objection:
    """A reason to refuse a policy."""

    #: The keys that lead to the line at fault, such as ("tables", "notes").
    path: tuple[str, ...]
    text: str


class Survey(Protocol):
    """Every call is bounded in time and size, and raises a StoreError if it fails."""

    def __init__(self, url: str, policy: Policy, keys: Sequence[Any] = ()) -> None:
        """Connects to nothing. `keys` are some tenants', for tables that show rows to one at a time."""

    def tables(self) -> list[Surveyed]:
        """All that the credentials can see, listed in the policy or not, spelt as a policy would."""

    def read(
        self,
        table: str,
        columns: Sequence[str],
        limit: int,
        where: Sequence[Where] = (),
        among: Collection[str] | None = None,
    ) -> Reading:
        """These columns of the rows that pass every `where`, and whose first column is `among` the keys.

        A sample is spread over the table. A first column that is a list passes if one item is among the keys.
        """

    def documents(self, table: str, limit: int) -> list[dict[str, Any]]:
        """Whole rows, old and new, as JSON values. Long texts may be cut, and vectors are left out."""

    def columns_to_admit(self, table: str) -> list[str]:
        """The top-level columns that the table has now, rare ones included."""

    def has_field(self, table: str, path: str) -> bool | None:
        """Whether some row has a value at this dotted path. None if there is no row to tell by."""

    def objections(self) -> list[Objection]:
        """What only this kind of store can find wrong with its policy, such as a `where` that can't run."""

    def equals(self, column: str, value: str | int | bool) -> Where:
        """A condition for a draft, as is the next."""

    def is_unset(self, column: str, *, flag: bool) -> Where:
        """The column is null or missing; or, for a `flag`, anything but true."""

    def guess_embedding_model(self) -> str | None:
        """A model that gives the stored vectors from the stored text, where the store has both."""

    def close(self) -> None: ...

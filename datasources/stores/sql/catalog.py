"""What a guard knows of a database at one moment: its catalog, seen through the policy."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from datasources.stores.errors import Refused, Unavailable
from datasources.stores.policy import TIMESTAMPS_ADVICE, UNSEEN_TABLE, TableRule, Via
from datasources.stores.protocol import Column, ForeignKey, Table, Viewer
from datasources.stores.visibility import EVERY_ROW, Condition, HasParent, HoldsKey, ListsKey, parts_of
from workspace.common.zones import keeps_utc


class UnknownTable(Refused):
    """Where one tenant owns the database, this may only mean that the catalog is stale."""


class UnknownColumn(Refused):
    """May only mean that the catalog is stale."""


@dataclass(frozen=True, kw_only=True)
class SqlAttribute(ABC):
    name: str
    #: As a person would write it.
    type: str
    #: The name by which its store tells types apart.
    base_type: str
    comment: str = ""
    #: An enum's labels.
    choices: tuple[str, ...] = ()
    required: bool = False

    # The rest is what the policy makes of it.
    shown: bool = True
    #: Paths inside its JSON.
    hidden_keys: tuple[tuple[str, ...], ...] = ()
    #: The zone whose clock a timestamp without one holds. Queries then see it as a moment in time.
    stored_zone: str | None = None
    has_unknown_zone: bool = False

    @property
    @abstractmethod
    def is_zoneless(self) -> bool:
        """Whether it holds times of day whose zone the database doesn't know."""

    @property
    def type_as_seen(self) -> str:
        return self.type


A = TypeVar("A", bound=SqlAttribute)


@dataclass(frozen=True, kw_only=True)
class SqlRelation(Generic[A]):
    #: As the policy spells it.
    label: str
    schema: str
    name: str
    rule: TableRule
    #: Hidden ones included.
    attributes: dict[str, A]
    rows: Condition = EVERY_ROW
    #: False for views and foreign tables, where a filter is not sure to be applied as rows are read.
    stored: bool = True
    partition: bool = False
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    comment: str = ""

    @property
    def visible(self) -> list[A]:
        return [attribute for attribute in self.attributes.values() if attribute.shown]

    @property
    def is_filtered(self) -> bool:
        return self.rows != EVERY_ROW

    @property
    def has_parent(self) -> bool:
        return any(isinstance(part, HasParent) for part in parts_of(self.rows))

    def link(self, column: str, table: str, key: str) -> tuple[str, Via] | None:
        """Its label and the path, if a foreign key declares that path."""
        if ForeignKey((column,), table, (key,)) not in self.foreign_keys:
            return None
        return self.label, Via(column=column, table=table, key=key)

    def path_of(self, name: str) -> tuple[str, ...]:
        """A column, then any keys inside it. A column's own name may have dots."""
        return (name,) if name in self.attributes else tuple(name.split("."))

    def refuse_guesses(self, read: Iterable[A], viewer: Viewer) -> None:
        """No timestamp is read by a guess at its zone."""
        unknown = next((each for each in read if each.has_unknown_zone), None)
        if unknown and not keeps_utc(viewer.timezone):
            what = (
                f"{self.label}.{unknown.name}"
                if unknown.shown
                else f"A column that the rule for {self.label} reads"
            )
            raise Refused(
                f"{what} is a timestamp without a zone, and the source's policy doesn't say what it holds, so its "
                f"times could be hours off. Do without it, or have an administrator mend the policy: {TIMESTAMPS_ADVICE}"
            )


R = TypeVar("R", bound=SqlRelation[Any])


@dataclass(frozen=True, kw_only=True)
class SqlCatalog(Generic[R]):
    database: str
    #: Those that can be queried, by label.
    relations: dict[str, R]
    #: Why the policy can't be applied to a table, by label. For the operator: it names hidden things.
    faults: dict[str, str] = field(default_factory=dict)
    #: Whether one tenant owns the whole database.
    owned: bool = False
    #: Each `where` that has been written out so far.
    conditions: dict[tuple[str, ...], Any] = field(default_factory=dict, compare=False)
    #: In a group's catalog: all that the tenant can query. The group's rules may lead through any of them.
    tenants_relations: dict[str, R] | None = None

    def as_a_parent(self, label: str) -> R | None:
        return (self.tenants_relations or self.relations).get(label)

    def parent_in(self, look_up: HasParent) -> R:
        parent = self.as_a_parent(look_up.via.table)
        assert parent, "a table whose parent is missing can't be queried"
        return parent

    def mention(self, relation: R) -> str:
        """As `Policy.mention`."""
        return relation.label if relation.label in self.relations else UNSEEN_TABLE

    def refuse_guesses_in_a_rule(self, relation: R, read: Iterable[SqlAttribute], viewer: Viewer) -> None:
        """A parent comes from the tenant's catalog, and a message must name no more than a group's shows."""
        if own := self.relations.get(relation.label):
            own.refuse_guesses([own.attributes[each.name] for each in read], viewer)
        else:
            unseen = replace(relation, label=UNSEEN_TABLE)
            unseen.refuse_guesses([replace(each, shown=False) for each in read], viewer)

    def key_does_not_fit(self, relation: R) -> Refused:
        # Not Unavailable, which would pause the table for every tenant.
        return Refused(
            f"The tenant's key for this source has the wrong type for {self.mention(relation)}. "
            "An administrator must correct it."
        )

    def key_columns(self) -> Iterator[Any]:
        """The attributes that hold tenants' keys."""
        for relation in self.relations.values():
            for part in parts_of(relation.rows):
                if isinstance(part, HoldsKey | ListsKey):
                    yield relation.attributes[part.column]

    def tables(self) -> list[Table]:
        return [self._table(each) for _, each in sorted(self.relations.items()) if not each.partition]

    def _table(self, relation: R) -> Table:
        def shows(label: str, columns: tuple[str, ...]) -> bool:
            other = self.relations.get(label)
            return other is not None and all(other.attributes[name].shown for name in columns)

        return Table(
            name=relation.label,
            columns=tuple(
                Column(each.name, each.type_as_seen, each.comment, each.choices) for each in relation.visible
            ),
            primary_key=relation.primary_key if shows(relation.label, relation.primary_key) else (),
            foreign_keys=tuple(
                key
                for key in relation.foreign_keys
                if shows(relation.label, key.columns) and shows(key.table, key.keys)
            ),
            comment=relation.comment,
            withheld=tuple(name for name, each in relation.attributes.items() if not each.shown),
        )


C = TypeVar("C", bound=SqlCatalog[Any])


def at_fault(label: str) -> Unavailable:
    """For a query that names one of a catalog's `faults`."""
    return Unavailable(
        f"The table {label} is missing or no longer matches this source's policy. "
        "An administrator can find the cause with `descant doctor`.",
        frozenset({label}),
    )

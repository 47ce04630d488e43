"""What the guard knows of a database at one moment: its catalog, seen through the policy."""

from dataclasses import dataclass, field
from typing import Any

from datasources.stores.policy import UNSEEN_TABLE, TableRule
from datasources.stores.protocol import ForeignKey
from datasources.stores.visibility import EVERY_ROW, Condition, HasParent, parts_of

#: Each with the type that queries see once the policy has given it a zone.
ZONELESS_TYPES = {
    "timestamp": "timestamp with time zone",
    "_timestamp": "timestamp with time zone[]",
    "tsrange": "tstzrange",
}


@dataclass(frozen=True)
class Attribute:
    name: str
    #: As a person would write it.
    type: str
    #: The type beneath any domains, by its internal name: `int4`, `_text`. Every enum is `anyenum`.
    base_type: str
    #: Where the base type's equality operator lives.
    operator_schema: str = "pg_catalog"
    groupable: bool = True
    #: False for a view's computed columns and for unusual collations: reading or comparing those may raise.
    plain: bool = True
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
    def is_zoneless(self) -> bool:
        return self.base_type in ZONELESS_TYPES

    @property
    def is_rewritten(self) -> bool:
        return bool(self.hidden_keys or self.stored_zone)


@dataclass(frozen=True)
class RowSecurity:
    """What the database's own policies do to this source's reading of a table."""

    #: How they hold rows back, and the mend. For the operator. Empty if they don't.
    trouble: str = ""
    #: Whether they show one tenant's rows at a time, by a setting that `session` gives.
    follows_session: bool = False
    #: Each setting that they compare with a single column, after that column.
    settings: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Relation:
    oid: int
    #: As the policy spells it.
    label: str
    schema: str
    name: str
    rule: TableRule
    #: Hidden ones included.
    attributes: dict[str, Attribute]
    rows: Condition = EVERY_ROW
    row_security: RowSecurity = RowSecurity()
    #: False for views and foreign tables, where a filter is not sure to be applied as rows are read.
    stored: bool = True
    partition: bool = False
    #: The OIDs of the tables that it inherits from, or is a partition of.
    inherits: tuple[int, ...] = ()
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    comment: str = ""

    @property
    def visible(self) -> list[Attribute]:
        return [attribute for attribute in self.attributes.values() if attribute.shown]

    @property
    def is_filtered(self) -> bool:
        return self.rows != EVERY_ROW

    @property
    def has_parent(self) -> bool:
        return any(isinstance(part, HasParent) for part in parts_of(self.rows))


@dataclass(frozen=True)
class Routines:
    """Functions, operators and types beyond the built-in allow-lists."""

    #: The schemas that hold a function which the policy vouches for or an allowed extension provides.
    functions: dict[str, frozenset[str]] = field(default_factory=dict)
    #: Names of functions on the search path that are neither built in nor allowed.
    overloaded: frozenset[str] = frozenset()
    #: Names for which `x.name` would call or cast to something that is not allowed.
    unsafe_attributes: frozenset[str] = frozenset()
    operators: frozenset[str] = frozenset()
    #: (schema, name) of the types that a query may cast to.
    types: frozenset[tuple[str, str]] = frozenset()
    #: The application's own operators and casts, described, by the OID of the function that they run.
    untrusted: dict[int, str] = field(default_factory=dict)
    untrusted_operator_ids: frozenset[int] = frozenset()
    #: Whether one is a cast to json, which to_json() and its kin look up only as they run.
    has_untrusted_json_cast: bool = False


@dataclass(frozen=True)
class Catalog:
    database: str
    major_version: int
    search_path: tuple[str, ...]
    #: Those that can be queried, by label.
    relations: dict[str, Relation]
    #: Why the policy can't be applied to a table, by label. For the operator: it names hidden things.
    faults: dict[str, str]
    routines: Routines
    #: For each array type's OID, its elements' base type and their delimiter.
    arrays: dict[int, tuple[int, str]]
    #: Whether one tenant owns the whole database.
    owned: bool = False
    #: How many decimals the type `money` has, which depends on the server's locale.
    money_scale: int = 2
    #: Each `where` that has been written out so far: see conditions.py.
    conditions: dict[tuple[str, str, str], Any] = field(default_factory=dict, compare=False)
    #: In a group's catalog: all that the tenant can query. The group's rules may lead through any of them.
    tenants_relations: dict[str, Relation] | None = None

    def as_a_parent(self, label: str) -> Relation | None:
        return (self.tenants_relations or self.relations).get(label)

    def mention(self, relation: Relation) -> str:
        """As `Policy.mention`."""
        return relation.label if relation.label in self.relations else UNSEEN_TABLE


def label_of(schema: str, name: str) -> str:
    return name if schema == "public" else f"{schema}.{name}"

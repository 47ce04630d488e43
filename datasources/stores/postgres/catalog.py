"""What the guard knows of a database at one moment: its catalog, seen through the policy."""

from dataclasses import dataclass, field

from datasources.stores.sql.catalog import SqlAttribute, SqlCatalog, SqlRelation

#: Each with the type that queries see once the policy has given it a zone.
ZONELESS_TYPES = {
    "timestamp": "timestamp with time zone",
    "_timestamp": "timestamp with time zone[]",
    "tsrange": "tstzrange",
}


@dataclass(frozen=True, kw_only=True)
class Attribute(SqlAttribute):
    """Its `base_type` is the type beneath any domains, by its internal name: `int4`, `_text`, `anyenum`."""

    #: Where the base type's equality operator lives.
    operator_schema: str = "pg_catalog"
    groupable: bool = True
    #: False for a view's computed columns and for unusual collations: reading or comparing those may raise.
    plain: bool = True

    @property
    def is_zoneless(self) -> bool:
        return self.base_type in ZONELESS_TYPES

    @property
    def type_as_seen(self) -> str:
        return ZONELESS_TYPES[self.base_type] if self.stored_zone else self.type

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


@dataclass(frozen=True, kw_only=True)
class Relation(SqlRelation[Attribute]):
    oid: int
    row_security: RowSecurity = RowSecurity()
    #: The OIDs of the tables that it inherits from, or is a partition of.
    inherits: tuple[int, ...] = ()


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


@dataclass(frozen=True, kw_only=True)
class Catalog(SqlCatalog[Relation]):
    major_version: int
    search_path: tuple[str, ...]
    routines: Routines
    #: For each array type's OID, its elements' base type and their delimiter.
    arrays: dict[int, tuple[int, str]]
    #: How many decimals the type `money` has, which depends on the server's locale.
    money_scale: int = 2


def label_of(schema: str, name: str) -> str:
    return name if schema == "public" else f"{schema}.{name}"

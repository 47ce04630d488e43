"""A MySQL database's catalog, seen through the policy."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from datasources.stores.mysql import zones
from datasources.stores.sql.catalog import SqlAttribute, SqlCatalog, SqlRelation

INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}


class Kind(Enum):
    """What a value is, as far as it matters to how it is compared and shown."""

    NUMBER = auto()
    TEXT = auto()
    #: A date, with or without a time of day.
    TIME = auto()
    JSON = auto()
    #: A UUID kept as 16 bytes.
    PACKED_UUID = auto()
    NULL = auto()
    OTHER = auto()


_KINDS = {
    **dict.fromkeys([*INTEGER_BITS, "decimal", "float", "double", "bit", "year"], Kind.NUMBER),
    **dict.fromkeys("char varchar tinytext text mediumtext longtext enum set uuid".split(), Kind.TEXT),
    **dict.fromkeys(("date", "datetime", "timestamp"), Kind.TIME),
    "json": Kind.JSON,
}


def kind_of_type(base_type: str) -> Kind:
    return _KINDS.get(base_type, Kind.OTHER)


@dataclass(frozen=True, kw_only=True)
class Attribute(SqlAttribute):
    """Its `base_type` has no size or sign: `int`, `varchar`."""

    collation: str | None = None
    #: False for an INVISIBLE column.
    is_in_star: bool = True
    is_readable: bool = True

    @property
    def is_zoneless(self) -> bool:
        return self.base_type == "datetime"

    @property
    def is_flag(self) -> bool:
        return self.type.startswith(("tinyint(1)", "bit(1)"))

    @property
    def kind(self) -> Kind:
        return Kind.PACKED_UUID if self.type == "binary(16)" else kind_of_type(self.base_type)

    @property
    def zone(self) -> str | None:
        """Whose clock it reads as, if it holds moments. Every connection reads a TIMESTAMP in UTC."""
        if self.base_type == "timestamp":
            return "UTC"
        return self.stored_zone and zones.canonical(self.stored_zone)


@dataclass(frozen=True, kw_only=True)
class Relation(SqlRelation[Attribute]):
    #: The primary key included.
    unique: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True, kw_only=True)
class Catalog(SqlCatalog[Relation]):
    is_mariadb: bool
    #: Whether the server takes `Leads` and `leads` for one table. Columns always ignore case.
    ignores_case: bool
    #: The database and name of each function that the policy vouches for.
    functions: frozenset[tuple[str, str]] = frozenset()

    @property
    def select(self) -> str:
        """How each SELECT starts. MySQL 8.0 can drop a condition when it copies a subquery's rows to join them.

        It looks for this hint beside the subquery's first table, so a table's replacement needs it too.
        """
        return "SELECT" if self.is_mariadb else "SELECT /*+ NO_SEMIJOIN(MATERIALIZATION) */"

    def folded(self, name: str) -> str:
        """For the name of a database, a table or a table's alias."""
        return name.lower() if self.ignores_case else name

    def label_for(self, schema: str, name: str) -> str | None:
        """Of a relation or a fault."""
        return self._labels.get((self.folded(schema or self.database), self.folded(name)))

    @cached_property
    def _labels(self) -> dict[tuple[str, str], str]:
        places = {label: place_of(label, self.database) for label in self.faults}
        places |= {label: (each.schema, each.name) for label, each in self.relations.items()}
        return {(self.folded(schema), self.folded(name)): label for label, (schema, name) in places.items()}


def place_of(label: str, database: str) -> tuple[str, str]:
    """A policy writes `database.name` for what is outside the URL's database."""
    schema, dot, name = label.partition(".")
    return (schema, name) if dot else (database, label)

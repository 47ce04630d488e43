"""What the names in a query stand for."""

from dataclasses import dataclass, field

from datasources.stores.postgres.catalog import Attribute, Relation
from datasources.stores.postgres.syntax import Node


@dataclass(eq=False)
class TableUse:
    """One appearance of a table in a FROM clause."""

    node: Node
    relation: Relation
    alias: str
    aliased: bool
    #: False under ONLY.
    inherits: bool
    sampled: bool = False
    fields: list["Field"] = field(default_factory=list)
    #: The column references that name it, such as `leads.id`.
    references: list[Node] = field(default_factory=list)


@dataclass(eq=False)
class Field:
    """A column of something in FROM. With neither `use` nor `inputs`, nothing is known of its values."""

    #: None where the server derives a name in a way that is not followed here.
    name: str | None
    use: TableUse | None = None
    attribute: Attribute | None = None
    #: What a subquery computes it from: one entry for each branch of a UNION or row of VALUES.
    inputs: tuple["Node | Field", ...] = ()


@dataclass(eq=False)
class Source:
    """A table, subquery, function or join in FROM, or the output of a SELECT."""

    alias: str | None
    fields: list[Field]
    #: False if it may have further columns, at unknown positions.
    complete: bool = True
    use: TableUse | None = None

    def find(self, name: str) -> Field | None:
        return next((field for field in self.fields if field.name == name), None)

    @property
    def fully_named(self) -> bool:
        return self.complete and all(field.name for field in self.fields)


@dataclass(eq=False)
class Namespace:
    #: What `alias.column` can name.
    qualified: list[Source] = field(default_factory=list)
    #: What a bare column can come from, and `*` expands to.
    unqualified: list[Source] = field(default_factory=list)
    uses: list[TableUse] = field(default_factory=list)

    def __add__(self, other: "Namespace") -> "Namespace":
        return Namespace(
            self.qualified + other.qualified, self.unqualified + other.unqualified, self.uses + other.uses
        )


@dataclass(eq=False)
class Cte:
    body: Node
    #: None while its own body is being read.
    output: Source | None = None


@dataclass(frozen=True)
class Context:
    #: Innermost first.
    levels: tuple[Namespace, ...] = ()
    ctes: dict[str, Cte] = field(default_factory=dict)

    def within(self, namespace: Namespace) -> "Context":
        return Context((namespace, *self.levels), self.ctes)

    def source(self, qualifier: list[str]) -> Source | None:
        for level in self.levels:
            for source in level.qualified:
                if source.alias == qualifier[-1] and (
                    len(qualifier) == 1 or _in_schema(source, qualifier[-2])
                ):
                    return source
        return None

    def column(self, name: str) -> Field | Source | None:
        """A bare name's column, or else the whole row of that name. None if it can't be told."""
        for level in self.levels:
            for source in level.unqualified:
                if found := source.find(name):
                    return found
            if not all(source.fully_named for source in level.unqualified):
                return None
        return self.source([name])


def _in_schema(source: Source, schema: str) -> bool:
    return bool(source.use and not source.use.aliased and source.use.relation.schema == schema)


@dataclass(eq=False)
class Join:
    left: list[TableUse]
    right: list[TableUse]
    #: The columns that USING or NATURAL compares.
    pairs: list[tuple[Field, Field]]


@dataclass(eq=False)
class Select:
    node: Node
    namespace: Namespace
    output: Source


@dataclass
class Bindings:
    """The dictionaries are keyed by the `id` of a node's contents."""

    uses: list[TableUse] = field(default_factory=list)
    aliases: list[Source] = field(default_factory=list)
    columns: dict[int, Field | Source] = field(default_factory=dict)
    selects: dict[int, Select] = field(default_factory=dict)
    joins: dict[int, Join] = field(default_factory=dict)
    ctes: dict[int, Cte] = field(default_factory=dict)

    def meaning(self, node: Node) -> Field | Source | None:
        return self.columns.get(id(node.get("ColumnRef")))

    def column(self, node: Node) -> Field | None:
        meaning = self.meaning(node)
        return meaning if isinstance(meaning, Field) else None

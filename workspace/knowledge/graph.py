"""A reader's tables, and which of them join."""

from collections.abc import Mapping
from dataclasses import dataclass

from workspace.knowledge.models import Page
from workspace.knowledge.reading import Reader
from workspace.knowledge.versions import KeptUntilChanged

#: What is left of a word's strength after each join.
FADING = 0.75
#: Any two tables of a schema count as this many joins apart at most, since a join may be unknown.
FARTHEST = 4

Schema = tuple[str, str]


@dataclass(frozen=True)
class Node:
    source: str
    table: str
    schema: Schema
    #: Paths.
    neighbours: set[str]


@dataclass(frozen=True)
class Graph:
    #: By path.
    nodes: dict[str, Node]

    def spread(self, strengths: Mapping[str, float]) -> dict[str, float]:
        """For each table, the greatest strength that reaches it along joins."""
        in_schema: dict[Schema, float] = {}
        for path in sorted(strengths, key=strengths.__getitem__):
            in_schema[self.nodes[path].schema] = strengths[path] * FADING**FARTHEST
        reached = {
            path: max(in_schema[node.schema], strengths.get(path, 0))
            for path, node in self.nodes.items()
            if node.schema in in_schema
        }
        front = dict(strengths)
        for _ in range(FARTHEST - 1):
            before, front = front, {}
            for path, strength in before.items():
                for neighbour in self.nodes[path].neighbours:
                    if strength * FADING > reached.get(neighbour, 0):
                        reached[neighbour] = front[neighbour] = strength * FADING
        return reached


def _read(reader: Reader) -> Graph:
    catalog = reader.pages.filter(layer=Page.Layer.CATALOG).order_by("path")
    rows = list(catalog.values_list("path", "source", "table", "neighbours"))
    paths = {path for path, *_ in rows}
    return Graph(
        {
            path: Node(source, table, (source, table.rpartition(".")[0]), paths.intersection(neighbours))
            for path, source, table, neighbours in rows
        }
    )


graph_of = KeptUntilChanged(_read, readers=64)

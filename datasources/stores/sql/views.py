"""Follows views through the views that they read, down to tables."""

from collections import defaultdict
from collections.abc import Callable, Collection

from datasources.stores.survey.protocol import Origin, View

NOT_FOLLOWED = "its definition could not be followed"


class Views:
    def __init__(self, labels: Collection[str], analyse: Callable[[str], View]) -> None:
        """`analyse` reads the definition of the view with a label, and goes no deeper."""
        self._labels, self._analyse = labels, analyse
        self._known: dict[str, View] = {}

    def get(self, label: str) -> View | None:
        if label in self._labels and label not in self._known:
            self._known[label] = View()  # For a view that reads itself.
            self._known[label] = self._through_inner_views(self._analyse(label))
        return self._known.get(label)

    def _through_inner_views(self, view: View) -> View:
        inner = {table: found for table in view.reads if (found := self.get(table))}
        reads = {table: set(columns) for table, columns in view.reads.items()}
        for table, columns in (item for each in inner.values() for item in each.reads.items()):
            reads.setdefault(table, set()).update(columns)

        def deeper(origin: Origin) -> set[Origin]:
            beneath = inner[origin.table].origins.get(origin.column, ()) if origin.table in inner else ()
            return {origin} | {
                each
                if origin.is_copy
                else Origin(each.table, each.column, key=origin.key if each.is_copy else each.key)
                for each in beneath
            }

        mixed_views = (inner[table].reads for table in view.mixes if table in inner)
        return View(
            {table: frozenset(columns) for table, columns in reads.items()},
            {name: frozenset(set().union(*map(deeper, found))) for name, found in view.origins.items()},
            view.mixes.union(*mixed_views, *(each.mixes for each in inner.values())),
            view.doubt or next((each.doubt for each in inner.values() if each.doubt), ""),
            view.grouped_by,
            (*view.joins, *(join for each in inner.values() for join in each.joins)),
        )


def by_table(origins: frozenset[Origin]) -> dict[str, frozenset[str]]:
    columns = defaultdict(set)
    for origin in origins:
        columns[origin.table].add(origin.column)
    return {table: frozenset(names) for table, names in columns.items()}

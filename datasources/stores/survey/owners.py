"""Works out from the data which tenants see a row, under a condition from `visibility`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from datasources.stores.policy import Where
from datasources.stores.survey.protocol import Key
from datasources.stores.survey.reader import Reader, items_of
from datasources.stores.visibility import AllOf, AnyOf, Condition, HasParent, HoldsKey, ListsKey, Passes

#: Their keys.
Tenants = frozenset[str]
NOBODY: Tenants = frozenset()

Step = HoldsKey | ListsKey | HasParent
#: A step may hold only for the rows where a column has some value.
When = tuple[str, str] | None


@dataclass(frozen=True)
class Route:
    """One way to a tenant, for the rows that pass its conditions."""

    step: Step
    where: tuple[Where, ...] = ()

    @property
    def column(self) -> str:
        return column_of(self.step)


def column_of(step: Step) -> str:
    return step.via.column if isinstance(step, HasParent) else step.column


def routes(condition: Condition, where: tuple[Where, ...] = ()) -> Iterator[Route]:
    if isinstance(condition, AllOf):
        where += tuple(part.where for part in condition.parts if isinstance(part, Passes))
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.parts:
            yield from routes(part, where)
    elif isinstance(condition, HoldsKey | ListsKey | HasParent):
        yield Route(condition, where)


class Owners:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._known: dict[tuple[str, str, str], dict[str, Tenants]] = defaultdict(dict)
        # One set for each tenant, not one for each row.
        self._sets: dict[Tenants, Tenants] = {}

    def by_row(
        self, table: str, where: Sequence[Where], steps: Sequence[tuple[Step, When]]
    ) -> list[list[Tenants]]:
        """For each step, the tenants that it gives each of the same rows: all that pass `where`, or a sample."""
        wanted = [column_of(step) for step, _ in steps] + [when[0] for _, when in steps if when]
        columns = list(dict.fromkeys(wanted))
        rows = self._reader.rows(table, columns, where)
        found = []
        for step, when in steps:
            place, type_place = columns.index(column_of(step)), columns.index(when[0]) if when else 0
            values = [row[place] if not when or row[type_place] == when[1] else None for row in rows]
            found.append(self.along(step, values))
        return found

    def along(self, step: Step, values: Sequence[Key]) -> list[Tenants]:
        """For each value of the step's column, the tenants that it leads to."""
        distinct = set(values)
        if isinstance(step, HasParent):
            keys = {value for value in distinct if isinstance(value, str)}
            found = self.of(step.via.table, step.via.key, keys, step.parent)
            return [found.get(value, NOBODY) if isinstance(value, str) else NOBODY for value in values]
        takes_lists = isinstance(step, ListsKey)
        tenants = {
            value: self._shared(frozenset(items_of(value)))
            for value in distinct
            if takes_lists or isinstance(value, str)
        }
        return [tenants.get(value, NOBODY) for value in values]

    def of(
        self, table: str, column: str, keys: Collection[str], condition: Condition
    ) -> Mapping[str, Tenants]:
        """For each key, the tenants that see a row which has it in the column."""
        known = self._known[table, column, repr(condition)]
        wanted = {key for key in keys if key not in known}
        if not wanted or self._reader.tables[table].unreadable:
            return known
        found = dict.fromkeys(wanted, NOBODY)
        for route in routes(condition):
            rows = self._reader.rows_among(table, [column, route.column], route.where, wanted)
            pairs = [(key, value) for cell, value in rows for key in items_of(cell) if key in wanted]
            for (key, _), tenants in zip(
                pairs, self.along(route.step, [value for _, value in pairs]), strict=True
            ):
                found[key] = self._shared(found[key] | tenants) if found[key] else tenants
        known |= found
        return known

    def _shared(self, tenants: Tenants) -> Tenants:
        return self._sets.setdefault(tenants, tenants)

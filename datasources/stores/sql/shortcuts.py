"""Takes needless look-ups out of a group's condition.

A group's `via` often runs against the source's: a job is the member's by its assignment, which is the tenant's
by its job. The second look-up finds the row that the first one came from, so it can tell nothing new.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic

from datasources.stores.policy import Via, Where
from datasources.stores.sql.catalog import C, R
from datasources.stores.visibility import AllOf, AnyOf, Condition, HasParent, Matches, Passes


@dataclass(frozen=True)
class Shortcuts(Generic[C, R]):
    catalog: C
    #: As `Fitting` has them.
    is_symmetric: Callable[[Via, R, R], bool]
    may_fail: Callable[[Where, R, C], bool]

    def shortened(self, condition: Condition, relation: R) -> Condition:
        """The same rows meet it."""
        if isinstance(condition, AnyOf):
            return AnyOf(tuple(self.shortened(part, relation) for part in condition.parts))
        if isinstance(condition, HasParent):
            parent = self.catalog.parent_in(condition)
            return replace(condition, parent=self.shortened(condition.parent, parent))
        if not isinstance(condition, AllOf):
            return condition
        parts = [self.shortened(part, relation) for part in condition.parts]
        return AllOf(
            tuple(
                self._without_the_way_back(part, parts, relation) if isinstance(part, HasParent) else part
                for part in parts
            )
        )

    def _without_the_way_back(self, look_up: HasParent, known: list[Condition], relation: R) -> HasParent:
        """`known` is all that the row must meet anyway."""
        via, parent = look_up.via, self.catalog.parent_in(look_up)
        if not self.is_symmetric(via, relation, parent):
            return look_up
        parts = _conjuncts(look_up.parent)
        for position, part in enumerate(parts):
            leads_back = isinstance(part, HasParent) and (
                (part.via.column, part.via.table, part.via.key) == (via.key, relation.label, via.column)
                and all(each in known for each in _conjuncts(part.parent))
            )
            # What comes later relies on it to keep away rows on which it could fail.
            later = parts[position + 1 :]
            if leads_back and all(self._cannot_fail(each, parent) for each in later):
                return replace(look_up, parent=AllOf((*parts[:position], *later)))
        return look_up

    def _cannot_fail(self, part: Condition, relation: R) -> bool:
        if isinstance(part, Passes):
            return not self.may_fail(part.where, relation, self.catalog)
        return isinstance(part, Matches)


def _conjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, AllOf) else (condition,)

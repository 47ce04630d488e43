"""Subtotals: the ways to cut a table into groups that each end in a row that sums them up."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workspace.artifacts.tables.summaries.ledger import SLACK_UNITS, Ledger, Relation, Run

#: The most rows in a row that belong to no group: averages, totals of higher levels, or groups of one.
MAX_LOOSE = 6
#: For each start and column, the most rows that are tried as the group's end.
MAX_ENDS = 12
#: Groups that end in an average can't be looked up, so each length up to this is tried.
MAX_AVERAGED = 60
#: A search that takes more tests than this, and three for each row, finds nothing.
MAX_TESTS = 20_000


class Group(NamedTuple):
    #: Positions in the order searched. The details are `start` to `end`, and what follows up to `last` sums them up.
    start: int
    end: int
    last: int
    odds: float


def groups_in(ledger: Ledger, rows: Sequence[int], relation: Relation) -> list[Group]:
    """Those that leave the fewest rows loose."""
    search, count = _Search(ledger, rows, relation), len(rows)
    #: By the position after a group: its cost in loose rows and groups, that group, and where the one before ended.
    best: dict[int, tuple[tuple[int, int], Group | None, int]] = {0: ((0, 0), None, 0)}
    for start in range(count):
        if not (origins := [at for at in range(start - MAX_LOOSE, start + 1) if at in best]):
            continue
        cost, origin = min(((best[at][0][0] + start - at, best[at][0][1] + 1), at) for at in origins)
        for group in search.starting_at(start):
            if group.last + 1 not in best or cost < best[group.last + 1][0]:
                best[group.last + 1] = cost, group, origin
        if search.tests > MAX_TESTS + 3 * count:
            return []
    ends = [at for at in range(count - 2 * MAX_LOOSE, count + 1) if at in best]
    at = min(ends, key=lambda at: (best[at][0][0] + count - at, best[at][0][1]), default=0)
    found = []
    while last := best[at][1]:
        found.append(last)
        at = best[at][2]
    return found[::-1]


class _Search:
    def __init__(self, ledger: Ledger, rows: Sequence[int], relation: Relation) -> None:
        self._run, self._rows, self._relation = Run(ledger, rows), rows, relation
        self._measures, self.tests = ledger.measures, 0
        # A subtotal says what the running sum was where its group began, so groups can be looked up by that.
        self._origins = [
            sorted(
                (sums[end] - value, end, last)
                for last, row in enumerate(rows)
                if (value := measure.values[row])
                for end in (last, last - 1)  # An average may stand between a group and its subtotal.
                if end > 0
            )
            for measure, sums in zip(ledger.measures, self._run.sums, strict=True)
            if relation == "sum"
        ]

    def starting_at(self, start: int) -> Iterator[Group]:
        run, rows = self._run, self._rows
        for end, last in self._candidates(start):
            self.tests += 1
            odds = run.odds(rows[last], self._relation, start, end)
            if odds is not None and (end == last or run.odds(rows[end], "mean", start, end) is not None):
                yield Group(start, end, last, odds)

    def _candidates(self, start: int) -> list[tuple[int, int]]:
        if self._relation == "mean":
            return [(end, end) for end in range(start + 1, min(len(self._rows), start + MAX_AVERAGED + 1))]
        found = set()
        for measure, sums, origins in zip(self._measures, self._run.sums, self._origins, strict=True):
            reach = measure.unit * SLACK_UNITS * 1.01 + abs(sums[start]) * 1e-12
            low = bisect_left(origins, (sums[start] - reach,))
            near = origins[low : min(low + 20 * MAX_ENDS, bisect_right(origins, (sums[start] + reach,)))]
            self.tests += len(near) // 20
            ends = [
                (end, last)
                for origin, end, last in near
                if end > start
                and abs(origin - sums[start])
                <= measure.slack(sums[end] - origin, end - start) + abs(origin) * 1e-12
            ]
            found.update(sorted(ends)[:MAX_ENDS])
        return sorted(found)

"""Summaries of a whole table, above or below it."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from workspace.artifacts.tables.summaries.ledger import TELLING, Ledger, Run

#: The most summary rows at the top, and at the bottom.
TOP, BOTTOM = 4, 10
_STATISTICS = (min, max, len, statistics.median)


@dataclass(frozen=True)
class Edges:
    rows: list[int]
    #: One of them is the sum of all that lies between, which shows that to be free of subtotals.
    has_total: bool


def at_edges(ledger: Ledger, rows: Sequence[int]) -> Edges:
    run, count = Run(ledger, rows), len(rows)
    cuts = [(top, count - bottom) for top in range(TOP + 1) for bottom in range(BOTTOM + 1)]
    cuts = sorted((cut for cut in cuts if 2 <= cut[1] - cut[0] < count), key=lambda cut: cut[0] - cut[1])
    for is_sure in (_is_total, _is_average, _is_filtered_total):
        for start, end in cuts:
            outside = [*rows[:start], *rows[end:]]
            sure = next((row for row in outside if is_sure(ledger, run, row, start, end)), None)
            if sure is not None and _go_together(ledger, run, sure, outside, start, end):
                return Edges(outside, is_sure is _is_total)
    return Edges([], False)


def in_doubt(ledger: Ledger, rows: Sequence[int]) -> list[int]:
    """Rows that look like a summary, without enough to show it."""
    if (count := len(rows)) < 3:
        return []
    run = Run(ledger, rows)
    found = [rows[at] for at in range(3, count - 1) if run.odds(rows[at], "sum", 0, at) is not None]
    for row, start, end in ((rows[0], 1, count), (rows[-1], 0, count - 1)):
        unlabelled = not any(text for _, text in ledger.labels(row)[:1]) and ledger.is_bare(
            row, rows[start:end]
        )
        is_mean = count > 3 and (run.odds(row, "mean", start, end) or 0) >= 1
        is_sum = run.odds(row, "sum", start, end) is not None
        if unlabelled or is_mean or is_sum or (count > 3 and _is_near_the_sum(ledger, run, row, start, end)):
            found.append(row)
    return sorted(found)


def _is_near_the_sum(ledger: Ledger, run: Run, row: int, start: int, end: int) -> bool:
    """As a total is that was typed before a row was added or changed."""
    pairs = [
        (each.values[row], sums[end] - sums[start])
        for each, sums in zip(ledger.measures, run.sums, strict=True)
    ]
    return all(abs(value - total) < abs(total) / 4 for value, total in pairs if value is not None)


def _is_total(ledger: Ledger, run: Run, row: int, start: int, end: int) -> bool:
    if (odds := run.odds(row, "sum", start, end)) is None:
        return False
    if end - start > 2:
        return True
    # One row is often the sum of two by chance, but hardly with their mean or their sum again beside it.
    return len(run.rows) > 3 and (odds >= TELLING or ledger.is_bare(row, run.rows[start:end]))


def _is_average(ledger: Ledger, run: Run, row: int, start: int, end: int) -> bool:
    if end - start < 3 or (odds := run.odds(row, "mean", start, end)) is None:
        return False
    return (odds > 0 and ledger.is_bare(row, run.rows[start:end])) or (
        odds >= TELLING and not ledger.has_key(row)
    )


def _is_filtered_total(ledger: Ledger, run: Run, row: int, start: int, end: int) -> bool:
    """A filtered sheet that is saved as CSV has all of its rows, and the total of those that showed."""
    is_last = end > 2 and row == run.rows[-1] and (start, end) == (0, len(run.rows) - 1)
    return (
        is_last and ledger.is_bare(row, run.rows[:end]) and _sums_a_category(ledger, row, run.rows[:end], 2)
    )


def _go_together(ledger: Ledger, run: Run, sure: int, outside: list[int], start: int, end: int) -> bool:
    """Whether the rows around a sure summary sum up the same stretch. The more there are, the surer it must be."""
    others, inside = [row for row in outside if row != sure], run.rows[start:end]
    if (run.odds(sure, "sum", start, end) or 0) >= 1.5 or (
        run.odds(sure, "mean", start, end) or 0
    ) >= TELLING:
        return all(_sums_up(ledger, run, row, start, end) for row in others)
    # Among small or round numbers, some row is nearly always the mean, the most or the least of some others.

    def is_mean(row: int) -> bool:
        return run.odds(row, "mean", start, end) is not None

    if not others:
        return True
    sizes = [max(abs(each.values[row] or 0) for each in ledger.measures) for row in (sure, *others)]
    is_large = any(
        abs(each.values[sure] or 0) >= max(15 * each.unit, 6 * each.grain) for each in ledger.measures
    )
    if len(others) > 1:
        is_varied = len(set(sizes)) == len(sizes) and (len(inside) in sizes or sum(map(is_mean, others)) == 1)
        is_together = start == 0 or end == len(run.rows)
        return (
            is_large
            and is_varied
            and is_together
            and all(_sums_up(ledger, run, row, start, end) for row in others)
        )
    fits = is_mean(others[0]) or run.odds(others[0], "sum", start, end) is not None
    return fits and (is_large or all(ledger.is_bare(row, inside) for row in outside))


def _sums_up(ledger: Ledger, run: Run, row: int, start: int, end: int) -> bool:
    if run.odds(row, "sum", start, end) is not None or run.odds(row, "mean", start, end) is not None:
        return True
    if ledger.has_key(row):
        return False
    columns = [(each.values[row], run.values(each, start, end)) for each in ledger.measures]
    return any(
        all(values and statistic(values) == value for value, values in columns if value is not None)
        for statistic in _STATISTICS
    ) or _sums_a_category(ledger, row, run.rows[start:end], 1)


def _sums_a_category(ledger: Ledger, row: int, others: Sequence[int], fewest: int) -> bool:
    """As `Total North` does, of the rows that say North."""
    categories = defaultdict(list)
    for other in others:
        for label in ledger.labels(other):
            categories[label].append(other)
    few = [rows for rows in categories.values() if len(rows) >= fewest]
    # Among very many, one would fit by chance.
    return any(
        Run(ledger, rows).odds(row, "sum", 0, len(rows)) is not None
        for rows in sorted(few, key=len, reverse=True)[: 4 * BOTTOM]
    )

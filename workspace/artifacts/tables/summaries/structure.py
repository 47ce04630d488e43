"""Decides whether groups that add up are the table's structure or a coincidence."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from workspace.artifacts.tables.summaries.edges import at_edges
from workspace.artifacts.tables.summaries.groups import Group, groups_in
from workspace.artifacts.tables.summaries.ledger import TELLING, Ledger, Relation, Run

#: A total of a higher level may span this many groups, or all of them.
MAX_SPANNED = 200
#: In a table of up to this many rows, round numbers may add up as well as any.
SHORT = 40


@dataclass(frozen=True)
class Structure:
    summaries: set[int]
    #: How many rows are in no group, and sum up none.
    strays: int
    #: Its subtotals share a word or an empty cell that no other row has.
    is_marked: bool


def structure_of(ledger: Ledger) -> Structure | None:
    rows = range(len(ledger.rows))
    relations: tuple[Relation, ...] = ("sum", "mean")
    for relation in relations:
        # Read backwards, subtotals that head their groups end them.
        found = [each for order in (rows, rows[::-1]) if (each := _weighed(ledger, order, relation))]
        if found:
            return min(found, key=lambda each: (not each.is_marked, each.strays))
    return None


def _weighed(ledger: Ledger, rows: Sequence[int], relation: Relation) -> Structure | None:
    if not (groups := groups_in(ledger, rows, relation)):
        return None
    summaries, has_higher_total = _with_higher_levels(ledger, rows, groups)
    edges = at_edges(ledger, [row for row in sorted(rows) if row not in summaries])
    summaries.update(edges.rows)
    grouped = {row for group in groups for row in rows[group.start : group.end]}
    if grouped & summaries:
        return None
    strays = len(rows) - len(grouped) - len(summaries)
    subtotals = [rows[group.last] for group in groups]
    shared = set.intersection(*map(ledger.marks, subtotals))
    for row in grouped:
        if shared:
            shared -= ledger.marks(row)
    odds = [group.odds for group in groups if group.end - group.start > 1]
    if len(groups) == 1:
        # One subtotal repeats nothing, so it must be the sum of three or more rows, and have some other sign.
        [group] = groups
        has_sign = any(not word for _, word in shared) or (
            has_higher_total and not ledger.has_key(subtotals[0])
        )
        needed = 1.5 if has_sign else math.inf if ledger.has_key(subtotals[0]) else 3 + group.start
        sure = relation == "sum" and group.end - group.start >= 3 and group.odds >= needed
    elif (edges.has_total or has_higher_total) and relation == "sum":
        sure = strays <= len(groups) and sum(group.odds for group in groups) >= 1 + strays
    elif not odds or strays > len(groups):
        sure = False
    else:
        # Any optional column has empty cells, so those say less than a word does.
        by_marks = (
            shared and sum(odds) >= (1 if any(word.strip() for _, word in shared) else 3) + 1.5 * strays
        )
        by_digits = not strays and sum(group.odds for group in groups) >= (1 + len(groups)) * TELLING
        sure = bool(by_marks) or by_digits or _is_telling(ledger, subtotals, odds, strays, relation)
    return Structure(summaries, strays, bool(shared) and len(groups) > 1) if sure else None


def _is_telling(
    ledger: Ledger, subtotals: list[int], odds: list[float], strays: int, relation: Relation
) -> bool:
    """With only arithmetic to go by."""
    if len(odds) < 2 or any(map(ledger.has_key, subtotals)):
        return False
    usual = statistics.median(odds)
    if strays or relation == "mean":
        return usual >= TELLING and sum(odds) >= TELLING * (1 + strays)
    if len(ledger.rows) > SHORT:
        return usual >= 1
    # Small counts, and prices from a short list, add up all the time. But then the sums recur among the details.
    aside = set(subtotals)
    figures = [tuple(each.values[row] or 0 for each in ledger.measures) for row in range(len(ledger.rows))]
    details = {each for row, each in enumerate(figures) if row not in aside}
    fresh = [figures[row] for row in subtotals if figures[row] not in details]
    return usual >= 1.5 or sum(max(map(abs, each)) >= 10 for each in fresh) * 2 > len(odds)


def _with_higher_levels(ledger: Ledger, rows: Sequence[int], groups: list[Group]) -> tuple[set[int], bool]:
    """The groups' own summaries and the loose rows that sum up groups; and whether one is a telling total of all."""
    summaries: set[int] = set()
    details, whole, starts, has_total = Run(ledger, []), Run(ledger, rows), [], False
    for row in rows[: groups[0].start]:
        if whole.odds(row, "mean", groups[0].start, groups[0].end) is not None:
            summaries.add(row)
    for group, following in zip(groups, [*groups[1:], None], strict=True):
        starts.append(len(details.rows))
        for row in rows[group.start : group.end]:
            details.append(row)
        summaries.update(rows[group.end : group.last + 1])
        span = starts[-1]
        for row in rows[group.last + 1 : following.start if following else None]:
            end = len(details.rows)
            tried = [*starts[: -MAX_SPANNED - 1 : -1], 0]
            if (
                start := next((at for at in tried if details.odds(row, "sum", at, end) is not None), None)
            ) is not None:
                span, is_higher = start, not (start or following) and end > group.end - group.start
                has_total = has_total or (is_higher and (details.odds(row, "sum", 0, end) or 0) >= 1)
            elif not (
                any(details.odds(row, "mean", at, end) is not None for at in {span, starts[-1]})
                or (following and whole.odds(row, "mean", following.start, following.end) is not None)
                or (not following and details.odds(row, "mean", 0, end) is not None)
            ):
                starts.append(end)
                details.append(row)
                continue
            summaries.add(row)
    return summaries, has_total

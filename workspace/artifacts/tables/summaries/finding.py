"""Summaries are known by their formulas and their arithmetic. What they are called depends on the language."""

from itertools import accumulate

from workspace.artifacts.tables.common import Row
from workspace.artifacts.tables.summaries.edges import BOTTOM, at_edges, in_doubt
from workspace.artifacts.tables.summaries.ledger import Ledger, Run
from workspace.artifacts.tables.summaries.structure import structure_of


def summaries_in(body: list[Row]) -> tuple[list[Row], list[Row]]:
    """Those that are, and those that may be."""
    by_formula = [row for row in body if row.summarises is not None]
    if not (rest := [row for row in body if row.summarises is None]):
        return [], []
    ledger = Ledger(rest)
    everything = range(len(ledger.rows))
    edges = at_edges(ledger, everything)
    structure = None if edges.has_total else structure_of(ledger)
    found = structure.summaries if structure else set(edges.rows or _above_the_last_gap(ledger))
    doubts = [] if found else in_doubt(ledger, everything)
    if by_formula and (found or doubts) and _is_totalled(body):
        return by_formula, []
    details = _summed(by_formula, body[-1].number)
    loose = {row.number for row in ledger.rows if not details[row.number]}
    aside = {ledger.rows[at].number for at in found} or (
        _beside_a_total(body) if by_formula and loose else set()
    )
    return (
        [row for row in body if row.summarises is not None or (row.number in aside and row.number in loose)],
        [row for at in doubts if (row := ledger.rows[at]).number in loose and row.number not in aside],
    )


def _beside_a_total(body: list[Row]) -> set[int]:
    """By number. A mean says little alone, but much beside a formula's total of the same rows."""
    ledger = Ledger(body)
    edges = at_edges(ledger, range(len(ledger.rows)))
    return {ledger.rows[at].number for at in edges.rows} if edges.has_total else set()


def _above_the_last_gap(ledger: Ledger) -> list[int]:
    """A total is still the last row if a few other figures, such as a rate, stand apart below it."""
    rows = ledger.rows
    gaps = [at for at in range(1, len(rows)) if rows[at].number > rows[at - 1].number + 1]
    if not gaps or len(gaps) > 2 or len(rows) - gaps[-1] > BOTTOM:
        return []
    edges = at_edges(ledger, range(gaps[-1]))
    return edges.rows if edges.has_total else []


def _is_totalled(body: list[Row]) -> bool:
    """Whether a formula's value is the sum of all the rows without one, which shows those to be details."""
    ledger = Ledger(body)
    run = Run(ledger, [at for at, row in enumerate(ledger.rows) if row.summarises is None])
    formulas = (at for at, row in enumerate(ledger.rows) if row.summarises is not None)
    return any(run.odds(at, "sum", 0, len(run.rows)) is not None for at in formulas)


def _summed(formulas: list[Row], last: int) -> list[int]:
    """By row number, how many formulas take that row for a detail."""
    changes = [0] * (last + 2)
    for rows in (rows for formula in formulas for rows in formula.summarises or ()):
        if rows and rows.start <= last:
            changes[rows.start] += 1
            changes[min(rows.stop, last + 1)] -= 1
    return list(accumulate(changes))

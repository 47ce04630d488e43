"""Holds each figure in a table to the column that its title names, and keeps the table's rows and columns whole."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from agents.harness.figures.columns import Column
from agents.harness.figures.evidence import Hit
from agents.harness.figures.findings import Finding, Objection, row_in_words
from agents.harness.figures.measures import Measures, own_words, wrong_column


def bind_tables(cells: Sequence[Sequence[Finding]], measures: Measures) -> None:
    """Each cell comes as its figures. All but the first are asides, such as a share in brackets."""
    columns: dict[object, list[Finding]] = defaultdict(list)
    tables: dict[int, dict[int, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in (figures[0] for figures in cells if not figures[0].is_settled):
        _bind_to_its_title(finding, measures)
        if finding.hits:
            line = finding.claim.place.line
            columns[line.block_start, finding.claim.place.column].append(finding)
            tables[line.block_start][line.start].append(finding)
    for column in columns.values():
        _keep_column_whole(column)
    for rows in tables.values():
        _keep_rows_whole(list(rows.values()))


def _bind_to_its_title(finding: Finding, measures: Measures) -> None:
    """In a table that is turned on its side, the first cell of its row is the title."""
    place, line = finding.claim.place, finding.claim.place.line
    label = line.text.strip("| ").partition("|")[0] if place.column else ""
    named = finding.named_columns = measures.called(place.title) or measures.called(label)
    said = own_words(f"{place.title} {label}")
    introduced = own_words(line.introduction.text) if line.introduction else frozenset()

    def is_allowed(column: Column) -> bool:
        words = measures.words_of(column)
        if column in named or (not named and words & said):
            finding.is_named = True
            return True
        if not (named and column.is_measure):
            return True
        if any(column in measures.called(title) for title in line.header.split("|")):
            return False
        rivals = [each for each in named if each.result is column.result]
        is_other_kind = finding.claim.number.percent and not any(each.is_a_share for each in rivals)
        return bool(not rivals or is_other_kind or not words or words & (said | introduced))

    finding.narrow(lambda hit: hit.rows if is_allowed(hit.column) else (), partial(wrong_column, finding))


def _keep_column_whole(cells: Sequence[Finding]) -> None:
    """Whatever its title, a column of a table comes from one column of a result."""
    [(usual, count)] = Counter(
        each for cell in cells for each in {hit.column for hit in cell.hits}
    ).most_common(1)
    if count < 2 or count != len(cells) - 1 or not usual.is_measure:
        return
    [odd] = [cell for cell in cells if all(hit.column is not usual for hit in cell.hits)]
    rows = odd.named_rows.get(usual.result.id, frozenset())
    shown = {row for cell in cells for hit in cell.hits if hit.column is usual for row in hit.rows}
    # A row of totals has no label, and may come from anywhere.
    if (
        len(rows) == 1
        and rows.isdisjoint(shown)
        and all(hit.column.result is usual.result for hit in odd.hits)
    ):
        odd.named_columns = frozenset([usual])
        odd.narrow(lambda hit: (), partial(wrong_column, odd))


def _keep_rows_whole(lines: Sequence[Sequence[Finding]]) -> None:
    """Its labels may be translated beyond recognition, yet a row of a table still comes from one row of a result."""
    clashes = [_clash_in(line) for line in lines]
    # One odd line could be a row of maximums. Swapped cells spoil two, and the other lines show what is usual.
    if sum(map(bool, clashes)) == 2 < len(lines):
        for first, second in filter(None, clashes):
            hit, other = first.hits[0], second.hits[0]
            mine, its = (row_in_words(each.column, min(each.rows)) for each in (hit, other))
            reason = f"is the value for {mine} in {hit.column.result.id}, and stands beside one for {its}"
            first.reject(Objection(reason, "Give each row of the table its own row's figures."))


def _clash_in(line: Sequence[Finding]) -> tuple[Finding, Finding] | None:
    def is_apart(one: Hit, other: Hit) -> bool:
        is_alike = one.column.result is other.column.result and one.column is not other.column
        return (
            is_alike and one.column.is_measure and other.column.is_measure and one.rows.isdisjoint(other.rows)
        )

    cells = [each for each in line[:12] if each.hits and not each.named_rows]
    if not cells or re.search(r"(?i)prev|prior|last|vs", cells[0].claim.place.line.header):
        return None
    clashing = (
        each
        for each in cells[1:]
        if all(is_apart(one, other) for one in cells[0].hits for other in each.hits)
    )
    return next(((cells[0], each) for each in clashing), None)

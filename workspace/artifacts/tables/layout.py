"""Finds the table among a file's rows, and accounts for every row that is not part of it."""

from collections.abc import Iterable
from itertools import pairwise

from workspace.artifacts.tables import common, header
from workspace.artifacts.tables.common import (
    Account,
    Options,
    Reason,
    Row,
    Unreadable,
    is_missing,
    named,
    quoted,
)
from workspace.artifacts.tables.kinds import Kind, is_value, kind_of, typed_columns
from workspace.artifacts.tables.summaries.finding import summaries_in
from workspace.common.text import counted

MAX_FOOTER_ROWS = 20
_REASONS: dict[Reason, str] = {
    "summary": "Set aside as totals or other summaries",
    "remark": "Left out as remarks",
    "repeat": "Left out, since they repeat the column names",
    "empty": "Left out, with only dashes or other marks for no value",
    "hidden": "Left out, since they are hidden",
    "chosen": "Left out by choice",
}


def table_in(
    found: Iterable[Row], options: Options, account: Account, *, ragged: bool
) -> tuple[list[str], list[Row], list[Row]]:
    """The names, the rows, and the summaries. In a `ragged` file, a stray separator can lengthen a row."""
    _take_within_limits(found, rows := account.rows)
    place = header.find(rows, options.header_row)
    levels, body = rows[place.start : place.stop], rows[place.stop :]
    account.header_row = levels[-1].number
    if place.start:
        account.notes.append(
            f"The column names are in row {levels[0].number}. What is above it was left out."
        )
    headings, left_out = header.titles(levels), account.left_out

    def leave_out(rows: Iterable[Row], reason: Reason) -> list[Row]:
        for row in rows:
            if row.number not in options.keep:
                left_out.setdefault(row.number, reason)
        return [row for row in body if row.number not in left_out]

    names = [level.filled for level in levels if len(level.filled) > 1]
    body = leave_out((row for row in body if all(map(is_missing, row.filled))), "empty")
    body = leave_out((row for row in body if row.filled in names), "repeat")
    typed = {at: kind for at, kind in typed_columns(body).items() if at < len(headings) and headings[at]}
    body = leave_out(_remarks(body, headings, typed), "remark")
    chosen = [row for row in body if row.number not in options.skip]
    kept = _columns(levels[-1], headings, chosen, typed, account, ragged)
    if len(body) > common.MAX_ROWS or len(kept) * len(body) > common.MAX_CELLS:
        raise common.too_large()
    last_named = max(at for at, heading in enumerate(headings) if heading)
    body = [_narrowed(row, kept, last_named) for row in body]
    # Before the member's choices apply, since a total still counts the rows that they leave out.
    summaries, doubts = summaries_in(body)
    leave_out(summaries, "summary")
    left_out |= {row.number: "chosen" for row in rows[place.stop :] if row.number in options.skip}
    body = leave_out((row for row in body if row.hidden and options.hidden == "skip"), "hidden")
    _check(body, levels[-1], names_given=bool(options.header_row))
    doubts = [row for row in doubts if row.number not in left_out and row.number not in options.keep]
    _account_for(body, doubts, account)
    return header.as_names([headings[at] if at < len(headings) else "" for at in kept]), body, summaries


def _narrowed(row: Row, kept: list[int], last_named: int) -> Row:
    """A formula among the workings beside the table says nothing of its row."""
    summarises = row.summarises if row.summary_at <= last_named else None
    return row._replace(cells=[row.cell(at) for at in kept], summarises=summarises)


def _take_within_limits(found: Iterable[Row], rows: list[Row]) -> None:
    cells = chars = 0
    for row in found:
        if filled := row.filled:
            cells, chars = cells + len(filled), chars + sum(len(str(cell)) for cell in filled)
            too_wide = any(cell != "" for cell in row.cells[common.MAX_COLUMNS :])
            too_long = (
                len(rows) >= common.MAX_ROWS + header.ABOVE or cells > common.MAX_CELLS + common.MAX_COLUMNS
            )
            if too_wide or too_long or chars > common.MAX_CHARS:
                raise common.too_large()
            rows.append(row)
    if not rows:
        raise Unreadable("The file has no rows.")


def _remarks(body: list[Row], headings: list[str], typed: dict[int, Kind]) -> list[Row]:
    """Rows that lie wholly beside the table, a row of units under the names, and a footer."""
    found = [row for row in body if not any(cell != "" for cell in row.cells[: len(headings)])]
    if len(body) < 2 or sum(map(bool, headings)) < 2:
        return found

    def has_data(row: Row) -> bool:
        kinds = {kind for at, kind in typed.items() if kind_of(row.cell(at)) == kind}
        is_label = str(row.filled[0]).endswith(":")  # As in "Printed:".
        return "number" in kinds or (bool(kinds) and not is_label)

    if body[0].cell(0) == "" and not has_data(body[0]) and any(body[0].cell(at) for at in typed):
        found.append(body[0])
    end = len(body)
    while end > max(1, len(body) - MAX_FOOTER_ROWS) and not has_data(body[end - 1]):
        end -= 1
    usual_gap = min(after.number - before.number for before, after in pairwise(body))
    for at in range(end, len(body)):
        above, rest = body[max(0, at - header.ABOVE) : at], body[at:]
        fewest = sorted(len(row.filled) for row in above)[len(above) // 3]
        most = max(len(row.filled) for row in rest)
        apart = body[at].number - body[at - 1].number > (usual_gap if len(body) > 2 else 1)
        # A name without figures is as likely as a footer, unless it is much longer than any name.
        wordy = len(str(rest[0].filled[0])) > 1.5 * max(len(str(row.filled[0])) for row in above)
        if (most == 1 < fewest and wordy) or (apart and (bool(typed) or most < fewest)):
            return found + rest
    return found


def _columns(
    names: Row, headings: list[str], body: list[Row], typed: dict[int, Kind], account: Account, ragged: bool
) -> list[int]:
    """Those with a name, and any other that holds something, such as labels or notes at the side."""
    with_name = {at for at, heading in enumerate(headings) if heading}
    others: dict[int, Row] = {}
    for row in body:
        for at, cell in enumerate(row.cells):
            if cell == "" or at in with_name:
                continue
            others.setdefault(at, row)
            if ragged and at >= len(headings) and not _is_side_note(row, at, max(with_name), typed):
                raise Unreadable(
                    f"Row {row.number} has {quoted(cell)} in column {at + 1}, which has no name in row "
                    f"{names.number}. Name the column, or put quotes around a value that holds the separator."
                )
    kept = sorted({*with_name, *others})
    for at in sorted(others):
        if at > min(with_name):
            account.notes.append(
                f"A column without a name, which has {quoted(others[at].cells[at])} in row {others[at].number}, "
                f"was read as `column_{kept.index(at) + 1}`."
            )
    return kept


def _is_side_note(row: Row, at: int, last_named: int, typed: dict[int, Kind]) -> bool:
    """Words after a number that is in its place can't be the second half of a split value."""
    in_place = all(kind_of(row.cell(each)) in ("", kind) for each, kind in typed.items())
    return in_place and last_named in typed and not is_value(row.cells[at])


def _check(body: list[Row], names: Row, *, names_given: bool) -> None:
    if not body:
        raise Unreadable(f"There are column names in row {names.number}, but no rows below them.")
    if names_given or any(map(is_value, body[0].cells)):
        return
    for at in typed_columns(body[1:]):
        if kind_of(word := body[0].cells[at]) == "words":
            raise Unreadable(
                f"Row {body[0].number} looks like units or a second header, with {quoted(word)} among numbers or "
                f"dates. Leave it out with skip={body[0].number}, or say which row names the columns with header_row=N."
            )


def _account_for(body: list[Row], doubts: list[Row], account: Account) -> None:
    """These notes come first, because they decide what a sum comes to."""
    notes = []
    for reason, words in _REASONS.items():
        if rows := [row for row in account.rows if account.left_out.get(row.number) == reason]:
            notes.append(f"{words}: {named(rows)}.")
    if doubts:
        account.doubts = [row.number for row in doubts]
        notes.append(f"Kept, but perhaps a total that sums should leave out: {named(doubts)}.")
    if hidden := [row for row in body if row.hidden]:
        notes.append(
            f"Includes {counted(len(hidden), 'row')} that the sheet hides or filters out: {named(hidden)}."
        )
    account.notes[:0] = notes

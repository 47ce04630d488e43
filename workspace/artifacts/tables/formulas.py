"""Tells a formula that sums up other rows from one that works out its own row."""

import re

_QUOTED = re.compile(r'"[^"]*"')
_REFERENCE = re.compile(
    r"(?<![\w$])(?P<sheet>(?<=!))?\$?(?P<left>[A-Z]{1,3})\$?(?P<top>\d{1,7})"
    r"(?::\$?(?P<right>[A-Z]{1,3})\$?(?P<bottom>\d{1,7}))?(?![\w(!])"
)
#: What a spreadsheet writes in the totals row of a table, as in SUBTOTAL(109,[Rent]).
_OF_A_COLUMN = re.compile(r"=[A-Z]+\((?:\d+, ?)?[\w.]*\[[^\]@#]+\]\)")
_COUNT = re.compile(r"=COUNTA?\([^()]*\)")
#: As in MAX(A$1:A4)+1, which numbers a row, or SUM(C2:C5)*0.2, which is a tax.
_ADJUSTED = re.compile(r"[-+*] ?[\d.]+%?$")


def summarised(formula: str, column: str, row: int) -> tuple[range, ...] | None:
    """The ranges of rows that it takes for details. None unless it rests on other rows of its own column."""
    if _OF_A_COLUMN.fullmatch(formula := formula.upper()):
        return ()
    ranges, singles = [], 0
    for each in _REFERENCE.finditer(_QUOTED.sub("", formula)):
        if each["sheet"] is not None:
            continue
        rows = range(int(each["top"]), int(each["bottom"] or each["top"]) + 1)
        if row in rows and not re.match(r"=[A-Z]+IFS?\(", formula):  # SUMIF reads its own row's label.
            return None  # A running balance or a share.
        # A count of rows is often taken over their names.
        if each["left"] == column == (each["right"] or column) or (
            len(rows) > 1 and _COUNT.fullmatch(formula)
        ):
            ranges += [rows] * bool(each["bottom"])
            singles += not each["bottom"]
    if _ADJUSTED.search(formula) or not (ranges or (singles > 1 and not re.search(r"[*/]", formula))):
        return None
    # Other formulas, such as SUM(C2:C9)/2 and SUBTOTAL, may span rows that are summaries themselves.
    return tuple(ranges) if re.fullmatch(r"=SUM\([^()]*\)", formula) else ()

"""Works out the named expressions of one `compute` call, and which of them are evidence."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from decimal import Context, Decimal, localcontext
from typing import Any

from agents.harness.figures.given import numbers_given
from agents.harness.results import Found, Results, unpadded
from agents.tools.calculation.clock import in_zone
from agents.tools.calculation.expressions import Evaluator, Value
from workspace.common.durations import as_iso, seconds_of
from workspace.common.errors import Problem
from workspace.common.provenance import Provenance
from workspace.common.text import shorten, storable

MAX_CHARS = 1000
_ARITHMETIC = Context(prec=80, Emax=200, Emin=-200)
#: A quotient that never ends is cut to these many digits after its whole part.
_FRACTION_DIGITS = 12
_ERRORS = (ArithmeticError, AttributeError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError)


def calculate(expressions: Mapping[str, str], results: Results, given: Sequence[str], zone: str) -> Found:
    row: list[Any] = []
    lines, unbacked, partial = [], [], []
    with localcontext(_ARITHMETIC), in_zone(zone):
        users = numbers_given(given)
        real, shaken = Evaluator(results, users), Evaluator(results, users, shaken=True)
        for at, (name, text) in enumerate(expressions.items()):
            value = real.names[name] = _evaluate(real, name, text)
            row.append(_cell(value.content))
            lines.append(
                f"{json.dumps(storable(name), ensure_ascii=False)} = {json.dumps(unpadded(row[-1]))}"
            )
            ignores_cells = _ignores_cells(shaken, name, text, value)
            if value.chosen or ignores_cells or not (value.cells or value.given):
                unbacked.append(at)
                lines[-1] += " (not evidence: it rests on a number from neither the data nor the user)"
            elif value.partial:
                partial.append(at)
                lines[-1] += " (not evidence: aggregated over a CUT result; aggregate in the query)"
    return Found(
        source="compute",
        query=dict(expressions),
        columns=[storable(name) for name in expressions],
        rows=[row],
        provenance=Provenance(
            unbacked_columns=tuple(unbacked), partial_columns=tuple(partial), unbacked_count=True
        ),
        shown="\n".join(lines),
    )


def _evaluate(evaluator: Evaluator, name: str, text: str) -> Value:
    try:
        if len(text) > MAX_CHARS or not 0 < len(name) <= 80:
            raise Problem(f"A name has 1 to 80 characters, and an expression at most {MAX_CHARS:,}.")
        value = evaluator.evaluate(text)
        if isinstance(value.content, Decimal) and not (
            value.content.is_finite() and abs(value.content.adjusted()) < 200
        ):
            raise OverflowError
        return value
    except Problem as problem:
        advice = str(problem)
    except _ERRORS as error:
        if isinstance(error, SyntaxError | RecursionError | MemoryError):
            advice = "It is not an expression. Write it like (r1.total[0] - r2.total[0]) / r2.total[0] * 100."
        elif isinstance(error, ArithmeticError):
            advice = "Its value is undefined or out of range."
        else:
            advice = "A function got the wrong number or kind of arguments, or a date is invalid."
    raise Problem(f"Nothing was computed. Mend `{shorten(name, 80)}`: {advice}")


def _ignores_cells(shaken: Evaluator, name: str, text: str, value: Value) -> bool:
    """True of `r1.n[0] * 0 + 100`, whose value stays whatever the cells hold."""
    try:
        moved = shaken.names[name] = _evaluate(shaken, name, text)
    except Problem:
        shaken.names[name] = value
        return False
    before, after = (
        seconds_of(each) if isinstance(each, timedelta) else each for each in (value.content, moved.content)
    )
    if not (value.cells and isinstance(before, Decimal) and isinstance(after, Decimal)):
        return False
    return abs(after - before) <= abs(before).scaleb(-60)


def _cell(content: Decimal | date | timedelta | None) -> int | str | None:
    if isinstance(content, timedelta):
        return as_iso(content)
    if not isinstance(content, Decimal):
        return content.isoformat() if content else None
    if len(content.as_tuple().digits) > _ARITHMETIC.prec - 10:
        digits = max(0, content.adjusted() + 1) + _FRACTION_DIGITS
        content = content.normalize(Context(prec=digits))
    return int(content) if content == int(content) and abs(content) <= 2**53 else format(content, "f")

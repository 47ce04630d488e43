"""Works out formulas that were saved without their values, as programs other than spreadsheets save them."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from openpyxl.utils import range_boundaries

from workspace.artifacts.tables.common import Cell, Row, Uncalculated
from workspace.artifacts.tables.kinds import is_value

#: Terms and cells, for a whole sheet. What is left after that stays uncalculated.
MAX_STEPS = 1_000_000
MAX_CHARS = 1000
_REFERENCE = re.compile(r"\b[A-Z]{1,3}\d{1,7}(?::[A-Z]{1,3}\d{1,7})?\b")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_FUNCTIONS: dict[str, Callable[[list[Decimal]], Decimal]] = {
    "SUM": lambda values: sum(values, Decimal(0)),
    "AVERAGE": lambda values: sum(values, Decimal(0)) / len(values),
    "MIN": min,
    "MAX": max,
    "ABS": lambda values: abs(values[0]),
    "ROUND": lambda values: values[0].quantize(Decimal(1).scaleb(-int(values[1])), ROUND_HALF_UP),
}


def calculate(rows: Mapping[int, Row]) -> None:
    """In place. Only arithmetic on this sheet's numbers, which is how most columns of amounts are made."""
    sheet = _Sheet(rows)
    for row in rows.values():
        for at, cell in enumerate(row.cells):
            if isinstance(cell, Uncalculated):
                sheet.cell(row.number, at)


class _Sheet:
    def __init__(self, rows: Mapping[int, Row]) -> None:
        self._rows, self._steps = rows, 0
        #: Each is tried once, which also ends a circular reference.
        self._tried: set[tuple[int, int]] = set()

    def cell(self, number: int, at: int) -> Cell:
        cell = row.cell(at) if (row := self._rows.get(number)) else ""
        if not (row and isinstance(cell, Uncalculated)) or (number, at) in self._tried:
            return cell
        self._tried.add((number, at))
        if len(cell) <= MAX_CHARS and self._steps < MAX_STEPS and not set(cell) & set("\"'#"):
            text = _REFERENCE.sub(r'"\g<0>"', cell[1:].upper().replace("$", ""))
            try:
                value = self._value(
                    ast.parse(re.sub(r"([\d.]+)%", r"(\1/100)", text).strip(), mode="eval").body
                )
                row.cells[at] = Decimal(f"{float(value):.15g}") if abs(value) < 10**30 else cell
            except (ArithmeticError, LookupError, MemoryError, RecursionError, SyntaxError, ValueError):
                return cell
        return row.cells[at]

    def _value(self, node: Any) -> Decimal:
        self._spend(1)
        match node:
            case ast.Constant(value=str(reference)):
                [cell] = self._cells(reference)
                if isinstance(cell, Decimal) or cell == "":
                    return Decimal(cell or 0)
            case ast.Constant(value=int() | float()):
                return Decimal(str(node.value))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return self._value(operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(left=left, op=op, right=right):
                return _OPERATORS[type(op)](self._value(left), self._value(right))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return _FUNCTIONS[name]([each for one in arguments for each in self._values(one)])
        raise ValueError

    def _values(self, node: Any) -> list[Decimal]:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and ":" in node.value:
            return [cell for cell in self._cells(node.value) if isinstance(cell, Decimal)]
        return [self._value(node)]

    def _cells(self, reference: str) -> list[Cell]:
        left, top, right, bottom = (each or 0 for each in range_boundaries(reference))
        self._spend(abs((right - left + 1) * (bottom - top + 1)))
        cells = [self.cell(row, at) for row in range(top, bottom + 1) for at in range(left - 1, right)]
        # SUM skips words. Skipping a duration, an error or a formula without a value would give a wrong number.
        if any(isinstance(cell, str) and (is_value(cell) or cell.startswith("#")) for cell in cells):
            raise ValueError
        return cells

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise ValueError

"""Walks an expression's syntax tree, and notes what its value rests on. Nothing is ever run as code."""

import ast
import random
import re
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

from agents.harness.results import Result, Results
from agents.tools.calculation.functions import AGGREGATES, SCALARS, operate, parse
from agents.tools.calculation.lookup import column_of, result_of
from workspace.common.durations import span_of
from workspace.common.errors import Problem

MAX_STEPS = 500_000
#: Factors that convert units or split periods. Any other literal is an assumption of the model's.
UNITS = frozenset(
    map(Decimal, (1, 2, 3, 4, 7, 12, 24, 30, 52, 60, 100, 365, 1000, 1024, 3600, 86400, 10**6, 10**9))
)
_SIGNS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
}
_SYNTAX = 'Use numbers, + - * / % **, functions, and cells such as r1.total[0] or r1["unit price"][0].'


@dataclass(frozen=True)
class Value:
    #: A cell, a column as a list, or a whole result.
    content: Any
    #: It draws on stored cells; on the user's own numbers or a date.
    cells: bool = False
    given: bool = False
    #: It draws on a number that the model chose.
    chosen: bool = False
    #: It is a column of a cut result; it was aggregated over one.
    cut: bool = False
    partial: bool = False


def _from(content: Any, parts: list[Value]) -> Value:
    flags = ("cells", "given", "chosen", "cut", "partial")
    return Value(content, **{flag: any(getattr(part, flag) for part in parts) for flag in flags})


class Evaluator:
    """With `shaken`, every cell is moved and nothing is rounded, which shows whether the cells matter."""

    def __init__(self, results: Results, given: set[Decimal], shaken: bool = False) -> None:
        self.names: dict[str, Value] = {}
        self._results, self._given, self._shaken = results, given, shaken
        self._columns: dict[tuple[str, int], Value] = {}
        self._fetched: dict[str, Result] = {}
        self._random = random.Random(0)
        self._counts: dict[str, Decimal] = {}
        self._steps, self._text = 0, ""

    def evaluate(self, text: str) -> Value:
        # Columns may have the names of Python's keywords, as in r1.from.
        self._text = re.sub(r"\b(r\d+)\.([^\W\d]\w*)", r'\1["\2"]', " ".join(text.split())).replace("^", "**")
        value = self._value(ast.parse(self._text, mode="eval").body)
        if isinstance(value.content, list | Result):
            value = self._only(value)
        return replace(value, content=parse(value.content))

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=str(text)):
                content = parse(text)
                if isinstance(content, timedelta):
                    return Value(content, chosen=True)
                return self._literal(content) if isinstance(content, Decimal) else self._date(content)
            case ast.Constant(value=int() | float()) if not isinstance(node.value, bool):
                return self._literal(Decimal(ast.get_source_segment(self._text, node) or ""))
            case ast.Name(id=name):
                return self._named(name)
            case ast.Subscript(value=base, slice=index):
                return self._part(self._value(base), index)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return self._operate(
                    "-" if isinstance(sign, ast.USub) else "+", Value(0), self._value(operand)
                )
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _SIGNS:
                return self._binary(_SIGNS[type(op)], self._value(left), self._value(right))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._call(name.lower(), arguments)
        raise Problem(_SYNTAX)

    def _literal(self, number: Decimal) -> Value:
        # The user's 15% may be written 0.15, 1.15 or 0.85.
        given = number in self._given or (
            number % 1 != 0 and bool({number * 100, abs(number - 1) * 100} & self._given)
        )
        return Value(number, given=given, chosen=not given and number != 0 and number not in UNITS)

    def _date(self, day: Any) -> Value:
        """Like a unit, a date may be set against data; two that the user never gave prove nothing."""
        return Value(day, given=bool({day.year, day.day} & self._given))

    def _named(self, name: str) -> Value:
        if name in self.names:
            return self.names[name]
        if not re.fullmatch(r"r\d+", name):
            raise Problem(f"`{name}` is neither a result nor the name of an earlier expression. {_SYNTAX}")
        if name not in self._fetched:
            self._fetched[name] = result_of(self._results, name)
        result = self._fetched[name]
        cut = result.truncated or result.provenance.partial_count
        return Value(result, cells=True, chosen=result.provenance.unbacked_count, cut=cut)

    def _part(self, base: Value, index: ast.expr) -> Value:
        if (
            isinstance(base.content, Result)
            and isinstance(index, ast.Constant)
            and isinstance(index.value, str)
        ):
            return self._column(base, column_of(base.content, index.value))
        if not isinstance(base.content, list):
            raise Problem(f"Name the column first, then the row. {_SYNTAX}")
        if isinstance(index, ast.Slice) and not index.step:
            start, end = (self._row(bound) if bound else None for bound in (index.lower, index.upper))
            whole = end is not None and 0 <= end <= len(base.content) and (start or 0) >= 0
            return replace(base, content=base.content[start:end], cut=base.cut and not whole)
        row = self._row(index)
        if not -len(base.content) <= row < len(base.content):
            raise Problem(f"There is no row {row}: rows count from 0, and there are {len(base.content)}.")
        return replace(base, content=base.content[row], cut=False)

    def _row(self, index: ast.expr) -> int:
        if not re.fullmatch(r"-?\d{1,9}", written := ast.unparse(index)):
            raise Problem("A row is a whole number, from 0. To pick rows by value, use `combine`.")
        return int(written)

    def _column(self, base: Value, at: int) -> Value:
        result: Result = base.content
        if (result.id, at) not in self._columns:
            origin, cells = result.provenance.origin(at), [row[at] for row in result.rows]
            self._spend(len(cells))
            numbers = [_number(cell) for cell in cells] if origin.literals or self._shaken else []
            chosen = not origin.data or any(
                one is not None and abs(one) in origin.literals for one in numbers
            )
            if self._shaken:
                cells = [self._shake(cell) for cell in cells]
            self._columns[result.id, at] = Value(cells, True, False, chosen, base.cut, origin.partial)
        return self._columns[result.id, at]

    def _shake(self, cell: Any) -> Any:
        try:
            step = Decimal(self._random.randrange(1, 10**6)) / 1009
            return operate("+", cell, span_of(step) if isinstance(parse(cell), timedelta) else step)
        except (Problem, ValueError, ArithmeticError):
            return cell

    def _only(self, value: Value) -> Value:
        if isinstance(value.content, Result) and len(value.content.columns) == 1:
            value = self._column(value, 0)
        if isinstance(value.content, list) and len(value.content) == 1:
            return replace(value, content=value.content[0], cut=False)
        raise Problem(
            "It gives many values. Pick a row, as in r1.total[0], or aggregate, as in sum(r1.total)."
        )

    def _binary(self, sign: str, left: Value, right: Value) -> Value:
        value = self._operate(sign, left, right)
        for side, other in ((left, right), (right, left)):
            if side.cells or side.given or not (other.cells or other.given):
                continue
            # A unit may scale a figure. Added to one, only the 1 of a growth rate and the 100 of a share pass.
            if sign in ("+", "-") and isinstance(side.content, Decimal) and side.content not in (0, 1, 100):
                value = replace(value, chosen=True)
        return value

    def _operate(self, sign: str, left: Value, right: Value) -> Value:
        if isinstance(left.content, Result) or isinstance(right.content, Result):
            raise Problem(f"Name a column. {_SYNTAX}")
        pairs = self._rows([left, right])
        if pairs is None:
            return _from(operate(sign, left.content, right.content), [left, right])
        return _from([operate(sign, *pair) for pair in pairs], [left, right])

    def _rows(self, values: list[Value]) -> list[tuple[Any, ...]] | None:
        """The arguments row by row, if any is a column. A column of one row acts as its cell."""
        lengths = {len(value.content) for value in values if isinstance(value.content, list)}
        if not lengths:
            return None
        if len(lengths - {1}) > 1:
            raise Problem("These columns differ in length. Join them with `combine`.")
        length = next(iter(lengths - {1}), 1)
        self._spend(length)
        columns = [value.content if isinstance(value.content, list) else [value.content] for value in values]
        return list(
            zip(*(column * length if len(column) == 1 else column for column in columns), strict=True)
        )

    def _call(self, name: str, arguments: list[ast.expr]) -> Value:
        values = [self._value(argument) for argument in arguments]
        if name in AGGREGATES:
            return self._aggregate(name, values, ast.dump(ast.Tuple(arguments)))
        if name not in SCALARS:
            raise Problem(f"There is no function `{name}`. There are: {', '.join([*AGGREGATES, *SCALARS])}.")
        if name == "round" and self._shaken and values:
            return values[0]

        def apply(*cells: Any) -> Any:
            return None if None in cells else SCALARS[name](*map(parse, cells))

        rows = self._rows(values)
        content = (
            apply(*(value.content for value in values)) if rows is None else [apply(*row) for row in rows]
        )
        return _from(content, values[:1] if name == "round" else values or [Value(None, given=True)])

    def _aggregate(self, name: str, values: list[Value], written: str) -> Value:
        cells: list[Any] = []
        for value in values:
            if isinstance(value.content, Result) and name != "count":
                raise Problem(f"Name a column, as in {name}({value.content.id}.total).")
            content = value.content.rows if isinstance(value.content, Result) else value.content
            cells += content if isinstance(content, list) else [content]
        self._spend(len(cells))
        cells = [cell if name == "count" else parse(cell) for cell in cells if cell is not None]
        content = AGGREGATES[name](cells) if cells or name in ("sum", "count") else None
        if self._shaken and (name == "count" or not cells):
            content = self._counts.setdefault(written, self._shake(content))
        merged = _from(content, values)
        typed = any(not (value.cells or value.given) and value.content != 0 for value in values)
        return replace(merged, cut=False, partial=merged.partial or merged.cut, chosen=merged.chosen or typed)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise Problem("This is too much work for one call. Use `combine`.")


def _number(cell: Any) -> Decimal | None:
    try:
        return Decimal(str(cell))
    except ArithmeticError:
        return None

"""Arithmetic on metrics, such as `invoiced / jobs_completed`."""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any, TypeVar

from datasources.stores.policy import PolicyError

MAX_CHARS = 500
#: Of a quotient that has no end.
DIGITS = 28
_SIGNS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}

T = TypeVar("T")


@dataclass(frozen=True)
class Operation:
    apply: Callable[[Any, Any], Any]
    left: "Term"
    right: "Term"


#: A name stands for a metric.
Term = str | Fraction | Operation


def parse(text: str) -> Term:
    try:
        term = _term(ast.parse(" ".join(text.split()), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise PolicyError(
            "a formula has only metrics' names, numbers, + - * / and brackets", "formula"
        ) from None
    if not names_in(term):
        raise PolicyError("a formula names at least one metric", "formula")
    return term


def _term(node: ast.expr) -> Term:
    match node:
        case ast.Name(id=name):
            return name
        case ast.Constant(value=number) if type(number) in (int, float):
            return Fraction(str(number))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return Operation(operator.sub, Fraction(0), _term(operand))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _SIGNS:
            return Operation(_SIGNS[type(sign)], _term(left), _term(right))
    raise ValueError


def names_in(term: Term) -> list[str]:
    if isinstance(term, Operation):
        return list(dict.fromkeys([*names_in(term.left), *names_in(term.right)]))
    return [term] if isinstance(term, str) else []


def evaluate(term: Term, values: Mapping[str, T], constant: Callable[[Fraction], T]) -> T:
    """In whatever arithmetic the values have."""
    if isinstance(term, Operation):
        result: T = term.apply(evaluate(term.left, values, constant), evaluate(term.right, values, constant))
        return result
    return values[term] if isinstance(term, str) else constant(term)


def as_decimal(number: Fraction) -> Decimal:
    whole_digits = len(str(abs(int(number))))
    return Context(prec=max(DIGITS, whole_digits + 12)).divide(number.numerator, number.denominator)

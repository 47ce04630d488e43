"""Writes conditions that no row can make fail.

Milvus evaluates a filter on every tenant's rows, so an error that depends on a value would reveal it.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.milvus.schema import INTEGERS, NUMBERS, TEXTS, UNTYPED, Schema
from datasources.stores.milvus.tokens import INT64, Constant, literal, literals
from datasources.stores.objects import quoted

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
MAX_STEPS = 8
MAX_UNTYPED_CHOICES = 200
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": lambda a, b: type(a)(math.copysign(abs(a) % abs(b), a)),
    "**": math.pow,
}


@dataclass(frozen=True)
class Condition:
    text: str


@dataclass(frozen=True)
class Value:
    """A field, a part of one or a typed literal, and the arithmetic with constants that is done on it."""

    base: str
    type: str
    steps: tuple[tuple[str, int | float], ...] = ()
    is_nullable: bool = False

    @property
    def text(self) -> str:
        text = self.base
        for symbol, constant in self.steps:
            text = f"({text} {symbol} {literal(constant)})"
        return text


Term = Condition | Value | Constant

#: Never sent: a Milvus server's parser rejects a constant beside a condition, though Lite's takes it.
ALWAYS, NEVER = Condition("true"), Condition("false")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def condition(term: Term) -> Condition:
    if isinstance(term, Condition):
        return term
    if isinstance(term, bool):
        return ALWAYS if term else NEVER
    if isinstance(term, Value) and term.type in ("bool", UNTYPED):
        return Condition(f"({term.text} == true)")
    raise Refused(f"{_shown(term)} is not a condition. Compare it with something.")


def joined(word: str, terms: Sequence[Term]) -> Condition:
    neutral, decisive = (ALWAYS, NEVER) if word == "and" else (NEVER, ALWAYS)
    parts = [part for part in map(condition, terms) if part != neutral]
    if decisive in parts:
        return decisive
    if len(parts) < 2:
        return parts[0] if parts else neutral
    return Condition(f"({f' {word} '.join(part.text for part in parts)})")


def negated(term: Term) -> Condition:
    inner = condition(term)
    return {ALWAYS: NEVER, NEVER: ALWAYS}.get(inner) or Condition(f"(not {inner.text})")


def written(whole: Condition, schema: Schema) -> str:
    """As a request's `filter`."""
    if whole == NEVER:
        key, any_value = schema.primary.name, literal("" if schema.primary.type in TEXTS else 0)
        return f"(({key} == {any_value}) and ({key} != {any_value}))"
    return "" if whole == ALWAYS else whole.text


def calculate(left: Term, symbol: str, right: Term) -> Term:
    for term in (left, right):
        if _kind(term) not in ("number", UNTYPED):
            raise Refused(f"`{symbol}` takes numbers, and {_shown(term)} is not one.")
    if symbol in ("/", "%") and right == 0:
        raise Refused("The filter divides by zero.")
    if isinstance(left, int | float) and isinstance(right, int | float):
        return _fold(left, symbol, right)
    if isinstance(left, int | float) and symbol in ("+", "*"):
        return calculate(right, symbol, left)
    if isinstance(left, int | float) and symbol == "-":
        return calculate(calculate(right, "*", -1), "+", left)
    if isinstance(left, Value) and isinstance(right, int | float) and symbol != "**":
        if len(left.steps) == MAX_STEPS:
            raise Refused(f"A field can go through at most {MAX_STEPS} operations. Simplify the arithmetic.")
        return replace(left, steps=(*left.steps, (symbol, right)))
    raise Refused(
        "Arithmetic takes one field and constants, as in `price * 2 > 10`, and can't divide by a field."
    )


def compare(left: Term, symbol: str, right: Term) -> Condition:
    if isinstance(left, Condition) or isinstance(right, Condition):
        raise Refused("Conditions can't be compared. Join them with `and` or `or`.")
    if not isinstance(left, Value) and not isinstance(right, Value):
        _check_comparable(left, right)
        return condition(_COMPARISONS[symbol](left, right))
    if isinstance(right, Value) and not isinstance(left, Value):
        left, symbol, right = right, MIRRORED[symbol], left
    _check_comparable(left, right)
    # Milvus Lite fails, quoting the value, on any row whose int64 has no exact floating-point form.
    if any(_is_int64(side) for side in (left, right)) and any(map(_is_fractional, (left, right))):
        if not (isinstance(left, Value) and isinstance(right, int | float)):
            raise Refused(
                "An int64 field can't be compared with a fractional field. Compare each with a number."
            )
        return _in_whole_numbers(left, symbol, right)
    return Condition(f"({_text(left)} {symbol} {_text(right)})")


def among(value: Value, choices: list[Constant]) -> Condition:
    """False for a null. Milvus Lite has two answers to that, and any tenant's rows can decide between them."""
    for choice in choices:
        _check_comparable(value, choice)
    is_present = Condition(f"({value.base} is not null)")
    if value.type == UNTYPED or value.steps:
        # Milvus Lite's `in` takes only a plain field, and fails on a dynamic one that holds a list.
        if len(choices) > MAX_UNTYPED_CHOICES:
            raise Refused(f"`in` takes at most {MAX_UNTYPED_CHOICES} values for {_shown(value)}.")
        matches = joined("or", [compare(value, "==", choice) for choice in choices])
        return joined("and", [is_present, matches])
    if value.type in INTEGERS:
        choices = [int(choice) for choice in choices if not isinstance(choice, float) or choice.is_integer()]
    choices = list(
        dict.fromkeys(choices)
    )  # Milvus Lite gives a row once for each mention of its primary key.
    matches = Condition(f"({value.text} in {literals(choices)})") if choices else NEVER
    return joined("and", [is_present, matches]) if value.is_nullable else matches


def _fold(left: int | float, symbol: str, right: int | float) -> int | float:
    try:
        result = _ARITHMETIC[symbol](left, right)
    except (ArithmeticError, ValueError):
        result = math.inf
    literal(result)  # Refuses what is out of range before it can grow further.
    return result


def _in_whole_numbers(value: Value, symbol: str, target: int | float) -> Condition:
    """The same condition as a range of the field. The arithmetic is monotonic, so bisection finds its ends."""
    if any(step == "%" for step, _ in value.steps):
        raise Refused("`%` on a whole number can't be mixed with fractions or division.")
    literal(target)

    def excess(number: int) -> float:
        result: Any = number
        for step, constant in value.steps:
            result = _ARITHMETIC[step](result, constant)
        return (result > target) - (result < target)

    direction = -1 if math.prod(constant for step, constant in value.steps if step in "*/") < 0 else 1
    reaches = _first(lambda number: direction * excess(number) >= 0)
    passes = _first(lambda number: direction * excess(number) > 0)

    def at_least(bound: int) -> Condition:
        if bound in INT64[2:]:
            return Condition(f"({value.base} >= {bound})")
        return Condition(f"({value.base} {'>' if bound > 0 else '<='} {INT64[-1]})")

    equal = joined("and", [at_least(reaches), negated(at_least(passes))])
    return {
        ">=": at_least(reaches),
        ">": at_least(passes),
        "<": negated(at_least(reaches)),
        "<=": negated(at_least(passes)),
        "==": equal,
        "!=": negated(equal),
    }[symbol if direction > 0 else MIRRORED[symbol]]


def _first(holds: Callable[[int], bool]) -> int:
    low, high = INT64.start, INT64.stop
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle + 1, high)
    return low


def _is_int64(term: Term) -> bool:
    return isinstance(term, Value) and term.type == "int64"


def _is_fractional(term: Term) -> bool:
    if not isinstance(term, Value):
        return isinstance(term, float)
    return term.type in ("float", "double") or any(
        step == "/" or isinstance(constant, float) for step, constant in term.steps
    )


def _check_comparable(left: Term, right: Term) -> None:
    kinds = _kind(left), _kind(right)
    if "array" in kinds:
        raise Refused("An array can't be compared as a whole. Use array_contains, array_length or an index.")
    if kinds[0] != kinds[1] and UNTYPED not in kinds:
        advice = " Write a time as ISO '2025-01-06T00:00:00Z'." if "timestamptz" in kinds else ""
        raise Refused(
            f"{_shown(left)} ({kinds[0]}) can't be compared with {_shown(right)} ({kinds[1]}).{advice}"
        )


def _kind(term: Term) -> str:
    if isinstance(term, Value):
        return "number" if term.type in NUMBERS else "text" if term.type in TEXTS else term.type
    return "bool" if isinstance(term, bool | Condition) else "text" if isinstance(term, str) else "number"


def _text(term: Value | Constant) -> str:
    return term.text if isinstance(term, Value) else literal(term)


def _shown(term: Term) -> str:
    return "a condition" if isinstance(term, Condition) else quoted(_text(term))

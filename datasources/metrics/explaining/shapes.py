"""Writes a metric as a sum of aggregates, or one such sum over another. Only those can be split among segments."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from datasources.metrics import formulas
from datasources.metrics.library import Usable
from workspace.common.errors import Problem

#: An aggregate's total, or how many values are in it. None stands for the number 1.
Term = tuple[Usable, Literal["total", "size"]] | None
#: Each term with its factor.
Sum = dict[Term, Fraction]

_ONE: Sum = {None: Fraction(1)}


class _Tangled(Exception):
    pass


@dataclass(frozen=True)
class Shape:
    numerator: Sum
    denominator: Sum

    @property
    def is_ratio(self) -> bool:
        return self.denominator != _ONE

    @property
    def constant(self) -> Fraction | None:
        return self.numerator[None] if self.numerator.keys() == {None} and not self.is_ratio else None

    def __add__(self, other: "Shape") -> "Shape":
        if self.constant is not None and other.constant is None:
            return other + self
        if (constant := other.constant) is not None:
            other = Shape(_scaled(self.denominator, constant), self.denominator)
        if self.denominator != other.denominator:
            raise _Tangled
        terms = self.numerator | other.numerator
        total = {term: Fraction(self.numerator.get(term, 0) + other.numerator.get(term, 0)) for term in terms}
        return Shape(total, self.denominator)

    def __sub__(self, other: "Shape") -> "Shape":
        return self + other * _constant(Fraction(-1))

    def __mul__(self, other: "Shape") -> "Shape":
        if (constant := other.constant) is not None:
            return Shape(_scaled(self.numerator, constant), self.denominator)
        if self.constant is None:
            raise _Tangled
        return other * self

    def __truediv__(self, other: "Shape") -> "Shape":
        if (constant := other.constant) is not None:
            return self * _constant(1 / constant)
        if self.is_ratio or other.is_ratio or None in self.numerator | other.numerator:
            raise _Tangled
        return Shape(self.numerator, other.numerator)


def shape_of(metric: Usable) -> Shape:
    try:
        return _shape(metric)
    except (_Tangled, ZeroDivisionError):
        raise Problem(
            f"A change in `{metric.name}` can't be split among segments, since it is neither a sum, a count, an "
            "average nor one of those over another. Compare its values by a dimension instead."
        ) from None


def _shape(metric: Usable) -> Shape:
    if metric.inputs:
        return formulas.evaluate(
            metric.formula, {name: _shape(each) for name, each in metric.inputs.items()}, _constant
        )
    if (function := metric.definition.function) in ("min", "max", "median"):
        raise _Tangled
    return Shape(
        {(metric, "total"): Fraction(1)}, {(metric, "size"): Fraction(1)} if function == "average" else _ONE
    )


def _constant(number: Fraction) -> Shape:
    return Shape({None: number}, _ONE)


def _scaled(terms: Sum, factor: Fraction) -> Sum:
    return {term: each * factor for term, each in terms.items()}

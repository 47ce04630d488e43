"""How one segment of the rows moved between two periods, and whether chance could have done that."""

from dataclasses import dataclass
from typing import NamedTuple

#: A segment: the position of each dimension that defines it, with its value as text.
Segment = tuple[tuple[int, str | None], ...]
WHOLE: Segment = ()


@dataclass(frozen=True, slots=True)
class Amount:
    """A sum over some rows."""

    total: float = 0
    size: float = 0
    #: The sum of their squares. If rows come and go by chance, this is the variance of `total`.
    squares: float = 0

    def plus(self, other: "Amount", times: float = 1) -> "Amount":
        return Amount(
            self.total + times * other.total, self.size + other.size, self.squares + times**2 * other.squares
        )

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(self.total - other.total, self.size - other.size, max(0, self.squares - other.squares))


@dataclass(frozen=True, slots=True)
class Flow:
    before: Amount = Amount()
    after: Amount = Amount()

    def __sub__(self, other: "Flow") -> "Flow":
        return Flow(self.before - other.before, self.after - other.after)

    @property
    def change(self) -> float:
        return self.after.total - self.before.total

    @property
    def pooled(self) -> Amount:
        return self.before.plus(self.after)


class Score(NamedTuple):
    """Under chance alone, `value` has a mean of zero and this variance."""

    value: float = 0
    variance: float = 0

    @property
    def z(self) -> float:
        return float(self.value / self.variance**0.5) if self.variance > 0 else 0


@dataclass(frozen=True, slots=True)
class Movement:
    numerator: Flow = Flow()
    #: None unless the metric is a ratio.
    denominator: Flow | None = None
    #: Whether the denominator counts the very rows that the numerator sums.
    is_average: bool = False

    def __sub__(self, other: "Movement") -> "Movement":
        below = self.denominator and other.denominator and self.denominator - other.denominator
        return Movement(self.numerator - other.numerator, below, self.is_average)

    @property
    def values(self) -> tuple[float | None, float | None]:
        """The metric before and after."""
        above, below = self.numerator, self.denominator
        if not below:
            return above.before.total, above.after.total
        return _quotient(above.before.total, below.before.total), _quotient(
            above.after.total, below.after.total
        )

    @property
    def volume(self) -> float:
        flow = self.denominator or self.numerator
        return max(flow.before.size, flow.after.size)

    @property
    def sizes(self) -> list[float]:
        return [flow.pooled.size for flow in (self.numerator, self.denominator) if flow]

    @property
    def own_z(self) -> float:
        """Its change, whatever the others did, in units of what chance would do."""
        if not self.denominator:
            return Score(self.numerator.change, self.numerator.pooled.squares).z
        return Score(rate.change, rate.variance).z if (rate := _rate_change(self)) else 0

    def effects(self, whole: "Movement") -> tuple[float, float]:
        """Its part in the whole's change, by its own value and by its weight. One dimension's parts add up to it."""
        if not (self.denominator and whole.denominator):
            return self.numerator.change, 0
        weight_before = self.denominator.before.total / whole.denominator.before.total
        weight_after = self.denominator.after.total / whole.denominator.after.total
        [whole_before, whole_after], [before, after] = (value or 0 for value in whole.values), self.values
        usual = (whole_before + whole_after) / 2
        added = (
            self.numerator.after.total / whole.denominator.after.total
            - self.numerator.before.total / whole.denominator.before.total
            - usual * (weight_after - weight_before)
        )
        rate = 0 if before is None or after is None else (after - before) * (weight_before + weight_after) / 2
        return rate, added - rate

    def scores(self, whole: "Movement") -> list[Score]:
        """How it moved apart from the rest of the whole. For a ratio, first by its rate and then by its weight."""
        if not (self.denominator and whole.denominator):
            return [_share_score(self.numerator, whole.numerator)]
        return [_rate_score(self, whole - self), _share_score(self.denominator, whole.denominator)]


def _quotient(above: float, below: float) -> float | None:
    return above / below if below else None


def _share_score(part: Flow, whole: Flow) -> Score:
    """Whether its share of the whole differs between the periods. One huge row can't score more than about 1."""
    rest, own, everything = whole - part, part.pooled, whole.pooled
    if not (own.size and everything.size > own.size):
        return Score()
    share = own.total / everything.total if everything.total else 0
    if not 0 < share < 1:  # With negative values, a share of the total means little.
        share = own.size / everything.size
    later = whole.after.size / everything.size

    def excess(own: Amount, others: Amount) -> Score:
        value = (1 - share) * own.total - share * others.total
        return Score(value, (1 - share) ** 2 * own.squares + share**2 * others.squares)

    before, after = excess(part.before, rest.before), excess(part.after, rest.after)
    # With few rows and periods of unequal length, each estimate of the variance can be too small. The larger is safe.
    separate = (1 - later) ** 2 * after.variance + later**2 * before.variance
    pooled = later * (1 - later) * (before.variance + after.variance)
    return Score((1 - later) * after.value - later * before.value, max(separate, pooled))


def _rate_score(part: Movement, rest: Movement) -> Score:
    """Whether its ratio changed by more than the rest's did, in proportion."""
    if not ((own := _rate_change(part)) and (others := _rate_change(rest))):
        return Score()
    scale = own.level / others.level if own.level * others.level > 0 else 1
    variance = own.variance + scale**2 * others.variance
    return Score((own.change - scale * others.change) / variance, 1 / variance) if variance > 0 else Score()


class _RateChange(NamedTuple):
    level: float
    change: float
    variance: float


def _rate_change(movement: Movement) -> _RateChange | None:
    before, after = movement.values
    if before is None or after is None or not (below := movement.denominator) or not below.pooled.total:
        return None
    above = movement.numerator.pooled
    level = above.total / below.pooled.total
    spread = (
        above.squares
        + level**2 * below.pooled.squares
        - (2 * level * above.total if movement.is_average else 0)
    )
    # Where all values are equal, rounding would otherwise pass for a spread.
    spread = max(spread, above.squares * 1e-9)
    return _RateChange(level, after - before, spread / abs(below.before.total * below.after.total))

"""Picks the segments that stand out, allowing for how many were looked at. Pure."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist, median

from datasources.metrics.explaining.movements import WHOLE, Movement, Score, Segment

#: The chance that anything is named when nothing but chance is at work, at most.
FALSE_ALARMS = 0.03
#: The same, for a segment that moved against the whole.
CONTRARY_ALARMS = 0.002
#: A whole that moved by less than this z could as well have moved the other way.
FLAT = 2
MOST_DRIVERS = 5
#: A segment must carry this much more of the change than the rest's pace would give it.
LEAST_SHARE = 0.1
#: A segment within this of a driver's strength, and a part or a whole of it, is as likely the true one.
#: A part must carry most of the driver's change, and a whole must add to it.
CLOSE_CALL, _MOST_OF = 8, 2 / 3
#: The least that the others may be taken to vary, against what chance would do. Some data hardly varies.
_LEAST_SPREAD = 1e-6
#: Below this, they clearly vary less than chance would make them.
_NARROW = 0.2
_MANY_SIBLINGS = 8
_NORMAL = NormalDist()
_MEDIAN_SQUARE = _NORMAL.inv_cdf(0.75) ** 2

Movements = Mapping[Segment, Movement]


@dataclass(frozen=True)
class _Spread:
    """How much segments vary in these data, as a multiple of what rows coming and going by chance would give."""

    factor: float = 1
    freedom: float = 0

    def adjusted(self, z: float, *, may_weaken: bool) -> float:
        """`z`, against this spread where it clearly differs from chance."""
        if not self.freedom:
            return z
        is_wider = may_weaken and self.factor > 1 + 2 * math.sqrt(2 / self.freedom)
        t_squared = z**2 / max(self.factor, _LEAST_SPREAD)
        # Wallace's approximation of Student's t by the normal distribution.
        size = math.sqrt(self.freedom * math.log1p(t_squared / self.freedom))
        size *= (8 * self.freedom + 1) / (8 * self.freedom + 3)
        if is_wider or (self.factor < _NARROW and size > abs(z)):
            return math.copysign(size, z)
        return z


@dataclass(frozen=True)
class _Candidate:
    segment: Segment
    #: Its part in the change, in the change's direction. Negative if it moved against the whole.
    effect: float
    z: float
    #: The z that it needs, given how many like it were looked at.
    bar: float
    #: For ranking. A pair pays for being one of many.
    strength: float


def is_unchanged(before: float | None, after: float | None) -> bool:
    """But for rounding."""
    return math.isclose(before or 0, after or 0, rel_tol=1e-12)


def drivers_among(movements: Movements) -> list[Segment]:
    """Best first. Empty if nothing stands out."""
    before, after = movements[WHOLE].values
    if before is None or after is None or is_unchanged(before, after):
        return []
    chosen: list[_Candidate] = []
    for candidate in sorted(_standing_out(movements, after - before), key=lambda each: -each.strength):
        if len(chosen) < MOST_DRIVERS and _adds_to(chosen, candidate, movements):
            chosen.append(candidate)
    return [each.segment for each in chosen]


def _standing_out(movements: Movements, change: float) -> list[_Candidate]:
    whole, direction = movements[WHOLE], math.copysign(1, change)
    scores = {segment: each.scores(whole) for segment, each in movements.items() if segment}
    kinds = range(2 if whole.denominator else 1)
    spreads = [_spread_within_pairs(movements, scores, kind) for kind in kinds]
    scores = {segment: each for segment, each in scores.items() if _narrows(segment, movements)}
    looked_at = Counter(len(segment) for segment in scores)
    is_flat, found = abs(whole.own_z) < FLAT, []
    for segment, its_scores in scores.items():
        movement = movements[segment]
        effects = movement.effects(whole)
        share = sum(effects) / change
        least = LEAST_SHARE + max(0, _due_change(movement, whole) / change)
        if not (share >= least or (is_flat and share <= -LEAST_SHARE)):
            continue
        # In a flat whole, a segment and the rest seem to move apart alike. The one that changed is the driver.
        is_mirror = is_flat and abs(movement.own_z) < abs((whole - movement).own_z)
        # A weight moves the ratio up or down, depending on whether the segment is above or below the rest.
        zs = [
            0 if is_mirror else its_scores[0].z * math.copysign(1, sum(effects)),
            *(abs(each.z) * (share > 0 and effects[1] / change > LEAST_SHARE) for each in its_scores[1:]),
        ]
        z = max(_adjusted(zs[kind], spreads[kind], segment, movements, kind) for kind in kinds)
        tries = looked_at[len(segment)] * len(looked_at) * len(kinds)
        if z >= (bar := -_NORMAL.inv_cdf((FALSE_ALARMS if share > 0 else CONTRARY_ALARMS) / tries)):
            strength = max(zs) ** 2 * _evenness(z, max(zs)) - 2 * math.log(tries)
            found.append(_Candidate(segment, sum(effects) * direction, z, bar, strength))
    return found


def _narrows(segment: Segment, movements: Movements) -> bool:
    """False if it has the same rows without one of its dimensions."""
    wider = (tuple(each for each in segment if each != left_out) for left_out in segment)
    return all(movements[each].sizes != movements[segment].sizes for each in wider)


def _evenness(adjusted: float, raw: float) -> float:
    """Where the data hardly vary, a small lead counts for more."""
    return max(1, adjusted / raw) ** 2


def _due_change(movement: Movement, whole: Movement) -> float:
    """What it would have changed by at the rest's pace, so that a segment isn't named for being large."""
    own, rest = movement.numerator, (whole - movement).numerator
    if whole.denominator or own.before.total * rest.before.total <= 0:
        return 0
    return own.before.total * rest.change / rest.before.total


def _adjusted(z: float, spread: _Spread, segment: Segment, movements: Movements, kind: int) -> float:
    if z <= 0:
        return 0
    if spread.freedom >= 3:
        return spread.adjusted(z, may_weaken=True)
    rest = movements[WHOLE] - movements[segment]
    siblings = [
        each
        for other, each in movements.items()
        if other != segment and _positions(other) == _positions(segment)
    ]
    squares = [score.z**2 for each in siblings if (score := each.scores(rest)[kind]).variance]
    if len(squares) < 2:
        return z
    # Siblings may have causes of their own. So only the typical one of many can show that the data vary widely.
    if len(squares) >= _MANY_SIBLINGS and (typical := median(squares) / _MEDIAN_SQUARE) > 1:
        return _Spread(typical, len(squares) - 1).adjusted(z, may_weaken=True)
    return _Spread(sum(squares) / len(squares), len(squares) - 1).adjusted(z, may_weaken=False)


def _spread_within_pairs(
    movements: Movements, scores: Mapping[Segment, Sequence[Score]], kind: int
) -> _Spread:
    """From what is left of each pair's movement after those of its two halves, which may be real causes."""
    pairs = [segment for segment in scores if len(segment) == 2]
    suspect = max(pairs, key=lambda segment: abs(scores[segment][kind].z), default=None)
    # The strongest pair may be a cause too. If it is only a part of one, setting it apart leaves more, not less.
    apart, together = (_spread_of(pairs, each, movements, kind) for each in (suspect, None))
    return together if together.freedom and together.factor < min(apart.factor, _NARROW) else apart


def _spread_of(pairs: Sequence[Segment], suspect: Segment | None, movements: Movements, kind: int) -> _Spread:
    columns: dict[object, list[Score]] = defaultdict(list)
    rows: dict[object, set[object]] = defaultdict(set)
    for segment in pairs:
        first, second = segment
        row = movements[(first,)]
        if suspect and _positions(suspect) == _positions(segment) and suspect[0] == first:
            row -= movements[suspect]
        if segment != suspect and (score := movements[segment].scores(row)[kind]).variance:
            columns[first[0], second].append(score)
            rows[_positions(segment)].add(first)
    squares = []
    for column in (each for each in columns.values() if len(each) > 1):
        variance = sum(score.variance for score in column)
        common = sum(score.value for score in column) / variance
        for value, own in column:
            if (left := own * (1 - own / variance)) > 0:
                squares.append((value - common * own) ** 2 / left)
    freedom = sum(len(column) - 1 for column in columns.values()) - sum(
        len(each) - 1 for each in rows.values()
    )
    return _Spread(sum(squares) / len(squares), freedom) if squares and freedom > 0 else _Spread()


def _adds_to(chosen: Sequence[_Candidate], candidate: _Candidate, movements: Movements) -> bool:
    """False for an echo: a segment that moved only because it overlaps a driver."""
    if len(chosen) == 1 and chosen[0].strength - candidate.strength < CLOSE_CALL:
        first, other = set(chosen[0].segment), set(candidate.segment)
        ratio = candidate.effect / chosen[0].effect
        if (first < other and ratio >= _MOST_OF) or (other < first and ratio >= 1 + LEAST_SHARE):
            return True
    echoed = sum(each.effect * _overlap(each.segment, candidate.segment, movements) for each in chosen)
    return candidate.z * (1 - max(0, echoed / candidate.effect)) >= candidate.bar


def _overlap(driver: Segment, other: Segment, movements: Movements) -> float:
    """The most of the driver's movement that can lie in the other segment, as far as pairs can tell."""
    if any(dict(driver).get(position, value) != value for position, value in other):
        return 0
    whole, shares = movements[WHOLE], [1.0]
    for own in driver:
        for part in (each for each in other if each not in driver):
            if both := movements.get(tuple(sorted([own, part], key=lambda each: each[0]))):
                is_exact = len(driver) == 1
                by_effect = sum(both.effects(whole)) / sum(movements[driver].effects(whole))
                shares.append(by_effect if is_exact else both.volume / movements[driver].volume)
    return max(0, min(shares))


def _positions(segment: Segment) -> tuple[int, ...]:
    return tuple(position for position, _ in segment)

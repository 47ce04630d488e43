"""Picks the segments that stand out, allowing for how many were looked at. Pure."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from datasources.metrics.explaining.movements import WHOLE, Movement, Score, Segment

#: The chance that anything is named when nothing but chance is at work, at most.
FALSE_ALARMS = 0.04
MOST_DRIVERS = 5
#: A segment must carry this much more of the change than its size would give it.
LEAST_SHARE = 0.1
#: A segment within this of a driver's strength, and a part or a whole of it, is as likely the true one.
CLOSE_CALL = 8
#: The least that the others may be taken to vary, against what chance would do. Some data hardly varies.
_LEAST_SPREAD = 0.01
_NORMAL = NormalDist()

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
        if is_wider or (self.factor < 0.5 and size > abs(z)):
            return math.copysign(size, z)
        return z


@dataclass(frozen=True)
class _Candidate:
    segment: Segment
    #: Its part in the change, in the change's direction.
    effect: float
    z: float
    #: The z that it needs, given how many like it were looked at.
    bar: float
    #: For ranking. A pair pays for being one of many.
    strength: float


def drivers_among(movements: Movements) -> list[Segment]:
    """Best first. Empty if nothing stands out."""
    before, after = movements[WHOLE].values
    if before is None or after is None or math.isclose(before, after, rel_tol=1e-12):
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
    looked_at = Counter(len(segment) for segment in scores)
    found = []
    for segment, its_scores in scores.items():
        effects = movements[segment].effects(whole)
        if sum(effects) / change < LEAST_SHARE + _due_share(movements[segment], whole):
            continue
        # A weight moves the ratio up or down, depending on whether the segment is above or below the rest.
        zs = [
            its_scores[0].z * direction,
            *(abs(each.z) * (effects[1] / change > LEAST_SHARE) for each in its_scores[1:]),
        ]
        z = max(_adjusted(zs[kind], spreads[kind], segment, movements, kind) for kind in kinds)
        tries = looked_at[len(segment)] * len(looked_at) * len(kinds)
        if z >= (bar := -_NORMAL.inv_cdf(FALSE_ALARMS / tries)):
            strength = max(zs) ** 2 * _evenness(z, max(zs)) - 2 * math.log(tries)
            found.append(_Candidate(segment, sum(effects) * direction, z, bar, strength))
    return found


def _evenness(adjusted: float, raw: float) -> float:
    """Where the data hardly vary, a small lead counts for more."""
    return max(1, adjusted / raw) ** 2


def _due_share(movement: Movement, whole: Movement) -> float:
    """Half its share of the whole beforehand, so that a segment isn't named for being large."""
    if whole.denominator or not whole.numerator.before.total:
        return 0
    return max(0, min(1, movement.numerator.before.total / whole.numerator.before.total)) / 2


def _adjusted(z: float, spread: _Spread, segment: Segment, movements: Movements, kind: int) -> float:
    if spread.freedom >= 3:
        return spread.adjusted(z, may_weaken=True)
    # Its siblings may have causes of their own, so they can only show that the data hardly vary.
    rest = movements[WHOLE] - movements[segment]
    siblings = [
        each
        for other, each in movements.items()
        if other != segment and _positions(other) == _positions(segment)
    ]
    squares = [score.z**2 for each in siblings if (score := each.scores(rest)[kind]).variance]
    if len(squares) < 2:
        return z
    return _Spread(sum(squares) / len(squares), len(squares) - 1).adjusted(z, may_weaken=False)


def _spread_within_pairs(
    movements: Movements, scores: Mapping[Segment, Sequence[Score]], kind: int
) -> _Spread:
    """From what is left of each pair's movement after those of its two halves, which may be real causes."""
    pairs = [segment for segment in scores if len(segment) == 2]
    suspect = max(pairs, key=lambda segment: abs(scores[segment][kind].z), default=None)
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
        if first < other or other < first:
            return True
    echoed = sum(each.effect * _overlap(each.segment, candidate.segment, movements) for each in chosen)
    return candidate.z * (1 - echoed / candidate.effect) >= candidate.bar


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

"""Seeded data sets for `explain`: two periods of rows, with one planted cause or with none."""

import math
import random
from dataclasses import dataclass

DIMENSIONS = 5


@dataclass(frozen=True)
class DataSet:
    #: Each is whether it lies in the later period, a value for each dimension, and an amount.
    rows: list[tuple[bool, tuple[int, ...], float]]
    #: `sum`, `count` or `average`.
    function: str
    #: By the dimension's position. Empty for noise.
    cause: dict[int, int]


def _share(cause, weights):
    return math.prod(weights[at][value] / sum(weights[at]) for at, value in cause.items())


def data_set(seed, *, planted):
    """Without a cause, everything may still grow or shrink together, and single rows may be huge."""
    chance = random.Random(seed)
    weights = [[chance.uniform(1, 4) for _ in range(chance.randint(2, 8))] for _ in range(DIMENSIONS)]
    prices = [[chance.uniform(0.7, 1.4) for _ in each] for each in weights]
    function, size = chance.choice(["sum", "sum", "count", "average"]), chance.choice([2000, 4000, 8000])
    spread, trend = chance.uniform(0.3, 1), chance.choice([1, 1, 0.85, 1.15])
    cause, factor = {}, chance.choice([chance.uniform(0.1, 0.45), chance.uniform(2, 3)])
    # A cause must be large enough to matter: it holds at least 4% of the rows.
    while planted and not (cause and _share(cause, weights) >= 0.04):
        positions = chance.sample(range(DIMENSIONS), chance.choice([1, 2]))
        cause = {at: chance.randrange(len(weights[at])) for at in positions}
    by_amount = function == "average" or (function == "sum" and chance.random() < 0.5)
    trend = 1 if planted else trend

    rows = []
    for is_later in (False, True):
        count = size * (trend if is_later else 1)
        count = round(chance.gauss(count, count**0.5))
        columns = [chance.choices(range(len(each)), each, k=count) for each in weights]
        for values in zip(*columns, strict=True):
            is_hit = is_later and bool(cause) and all(values[at] == value for at, value in cause.items())
            copies = int(factor + chance.random()) if is_hit and not by_amount else 1
            price = math.prod(prices[at][value] for at, value in enumerate(values)) * (
                factor if is_hit and by_amount else 1
            )
            rows += [
                (is_later, values, round(100 * price * chance.lognormvariate(0, spread), 2))
                for _ in range(copies)
            ]
    return DataSet(rows, function, cause)


def wild_noise(seed):
    """No cause, and little else that is tame: a few dominant values, amounts of unbounded variance, and refunds.

    In half of them, rows come in batches that share all their dimensions, as the lines of one order do.
    """
    chance = random.Random(f"wild {seed}")
    counts = [chance.choice([2, 3, 5, 12, 30]) for _ in range(DIMENSIONS)]
    weights = [[1 / (rank + 1) for rank in range(count)] for count in counts]
    prices = [[chance.lognormvariate(0, 0.5) for _ in each] for each in weights]
    function, size = chance.choice(["sum", "sum", "count", "average"]), chance.choice([60, 300, 1500, 4000])
    tail, refunds = chance.uniform(1.1, 2), chance.choice([0, 0.1])
    trend, batch = chance.choice([1, 0.6, 1.5]), chance.choice([0, 2])
    rows = []
    for is_later in (False, True):
        count = round(size * (trend if is_later else 1))
        columns = [chance.choices(range(len(each)), each, k=count) for each in weights]
        for values in zip(*columns, strict=True):
            price = math.prod(prices[at][value] for at, value in enumerate(values))
            for _ in range(1 + int(batch * chance.expovariate(1))):
                sign = -1 if chance.random() < refunds else 1
                rows.append((is_later, values, round(sign * 10 * price * chance.paretovariate(tail), 2)))
    return DataSet(rows, function, {})

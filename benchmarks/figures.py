"""Scores the figure checker on generated and on model-labelled answers, and times it."""

import argparse
import sys
import time
from functools import partial
from statistics import median

from agents.harness.figures import check
from agents.harness.results import Result
from tests.support import labelled_figures

_SENTENCES = (
    "Shop {a} had {orders:,} orders worth ${worth:,}.25 in March, against {other:,} for Shop {b} [r1]. ",
    "That is the most of any shop in the last 90 days, and it rose from {orders:,} to {other:,} [r1].\n\n",
)


def milliseconds(pairs: int, rows: int) -> float:
    """For an answer of about 170 characters and 5 figures a pair of sentences."""
    cells = [[f"Shop {100 + at}", 1000 + at, f"{at * 7 + 50}.25", "2026-03-01", at / 7] for at in range(rows)]
    result = Result(
        id="r1", source="app", query="", columns=["shop", "orders", "worth", "month", "ratio"], rows=cells
    )
    values = (
        {"a": 100 + at, "b": 101 + at, "orders": 1000 + at, "other": 1001 + at, "worth": at * 7 + 50}
        for at in (pair % (rows - 1) for pair in range(pairs))
    )
    answer, times = "".join(each.format(**said) for said in values for each in _SENTENCES), []
    for _ in range(15):
        started = time.process_time()
        checked = check(answer, {"r1": result}, [])
        times.append(time.process_time() - started)
    assert len(checked.figures) == 5 * pairs and not checked.faults
    return 1000 * median(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100_000, help="the first of 2,000")
    seed = parser.parse_args().seed
    generated, free_form = (
        labelled_figures.score_generated(range(seed, seed + 2000)),
        labelled_figures.score_free_form(),
    )
    print(f"Generated: {generated}\nFree-form: {free_form}")
    second = partial(labelled_figures.score_free_form, "free_form_unseen")
    print(f"Second set: {second()}\nWithout its arithmetic: {second(without_arithmetic=True)}")
    old = labelled_figures.score(labelled_figures.load())
    print(
        f"Invented figures: {old.absent - len(old.missed)} of {old.absent} caught; "
        f"{len(old.flagged)} of {old.right} right ones flagged"
    )
    usual = milliseconds(4, 50)
    longer, larger, largest = milliseconds(40, 50), milliseconds(4, 500), milliseconds(4, 5000)
    print(
        f"20 figures against 50 rows: {usual:.1f} ms. Ten times the text: {longer / usual:.1f} times as long."
    )
    print(
        f"Ten times the rows: {larger / usual:.1f} times as long, and ten times those: {largest / larger:.1f} times."
    )
    is_right = (
        len(generated.missed) <= 0.03 * generated.pairs and len(generated.flagged) <= 0.01 * generated.figures
    )
    return int(not (is_right and usual < 20 and max(longer, larger) <= 10 * usual))


if __name__ == "__main__":
    sys.exit(main())

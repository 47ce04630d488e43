"""Scores the figure checker on model-labelled answers, and times it: python -m benchmarks.figures"""

import time

from agents.harness.figures import check
from agents.harness.results import Result
from tests.support.labelled_figures import load, score


def _seconds_for_a_large_answer() -> float:
    rows = [[at, f"Lead {at}", f"{at * 7}.25", "2026-01-31T10:00:00+00:00", at / 7] for at in range(10_000)]
    result = Result(id="r1", source="crm", query="", columns=list("abcde"), rows=rows)
    answer = "".join(f"Lead {at} is worth ${at * 7:,}.25 [r1]. " for at in range(1000))[:20_000]
    started = time.perf_counter()
    check(answer, {"r1": result}, [])
    return time.perf_counter() - started


def main() -> None:
    cases = load()
    for name in [*dict.fromkeys(case["set"] for case in cases), "all"]:
        chosen = [case for case in cases if name in (case["set"], "all")]
        total = score(chosen)
        print(
            f"{name}: {len(chosen)} answers; {total.absent - len(total.missed)} of {total.absent} absent figures "
            f"caught; {len(total.flagged)} false flags for {total.right} right ones "
            f"({len(total.flagged) / total.right:.1%})"
        )
    for line in [*(f"missed {one}" for one in total.missed), *(f"flagged {one}" for one in total.flagged)]:
        print(line)
    print(f"20,000 characters against 10,000 rows of 5 columns: {_seconds_for_a_large_answer():.2f} s")
    raise SystemExit(not total.passes)


if __name__ == "__main__":
    main()

"""Scores the figure checker on model-labelled answers, and times it: python -m benchmarks.figures"""

import json
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agents.harness.figures import check
from agents.harness.results import Result
from datasources.stores.kinds import KINDS, store_class

ANSWERS = Path(__file__).parent.parent / "tests/data/figures/answers.jsonl"


@dataclass
class Score:
    right: int = 0
    absent: int = 0
    missed: list[str] = field(default_factory=list)
    #: Right figures that were flagged, and flags on what is no figure at all.
    flagged: list[str] = field(default_factory=list)

    @property
    def passes(self) -> bool:
        return not self.missed and len(self.flagged) < 0.02 * self.right


def load() -> list[dict[str, Any]]:
    return [json.loads(line) for line in ANSWERS.read_text(encoding="utf-8").splitlines()]


def score(cases: list[dict[str, Any]]) -> Score:
    total = Score()
    for case in cases:
        results = {item["id"]: _result(item) for item in case["results"]}
        figures = check(case["answer"], results, [case["question"]]).figures
        failed = [_core(figure.text) for figure in figures if not figure.verified]
        for figure in case["figures"]:
            if figure["label"] == "right":
                total.right += 1
                continue
            total.absent += 1
            if _core(figure["text"]) in failed:
                failed.remove(_core(figure["text"]))
            else:
                total.missed.append(f"{figure['text']} in {case['answer']!r}")
        total.flagged += [f"{text} in {case['answer']!r}" for text in failed]
    return total


def _result(item: dict[str, Any]) -> Result:
    if item["source"] not in KINDS:
        return Result(**item)
    return Result(**item, provenance=store_class(item["source"]).provenance(item["query"], item["columns"]))


def _core(text: str) -> str:
    """A label and the checker may differ on whether a unit is part of the figure."""
    return re.sub(r"\D", "", text) or text.lower()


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

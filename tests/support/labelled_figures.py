"""Scores the figure checker on model-labelled answers."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agents.harness.figures import check
from agents.harness.results import Result
from datasources.stores.kinds import KINDS, store_class
from tests.support.generated_answers import pair

ANSWERS = Path(__file__).parents[1] / "data/figures/answers.jsonl"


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


@dataclass
class PairScore:
    """Of answers that are right, each with a spoilt twin."""

    pairs: int = 0
    figures: int = 0
    missed: list[str] = field(default_factory=list)
    flagged: list[str] = field(default_factory=list)

    def add(self, results: dict[str, Result], question: str, right: str, spoilt: str, kind: object) -> None:
        good, bad = (check(each, results, [question]).figures for each in (right, spoilt))
        self.pairs, self.figures = self.pairs + 1, self.figures + len(good)
        failed = [each for each in good if not each.verified]
        self.flagged += [f"{each.text} {each.reason}, in {right!r}" for each in failed]
        # A flag that the right answer also gets has caught nothing.
        if sum(not each.verified for each in bad) <= len(failed):
            self.missed.append(f"{kind}: {spoilt!r}")

    def __str__(self) -> str:
        caught = self.pairs - len(self.missed)
        return (
            f"{caught} of {self.pairs} spoilt answers caught ({caught / self.pairs:.1%}); "
            f"{len(self.flagged)} of {self.figures} right figures flagged ({len(self.flagged) / self.figures:.2%})"
        )


def score_generated(seeds: range) -> PairScore:
    total = PairScore()
    for each in map(pair, seeds):
        total.add({"r1": each.result}, "", each.right, each.spoilt, each.kind)
    return total


def score_free_form(name: str = "free_form", *, without_arithmetic: bool = False) -> PairScore:
    """`without_arithmetic` leaves out each answer with a figure that no cell holds, which is refused by design."""
    total = PairScore()
    for case in map(json.loads, ANSWERS.with_name(f"{name}.jsonl").read_text(encoding="utf-8").splitlines()):
        results = {item["id"]: _result(item) for item in case["results"]}
        figures = check(case["answer"], results, [case["question"]]).figures if without_arithmetic else []
        if not any(str(figure.reason).startswith("is not in") for figure in figures):
            total.add(results, case["question"], case["answer"], case["spoilt"], case["kind"])
    return total


def _result(item: dict[str, Any]) -> Result:
    if item["source"] not in KINDS:
        return Result(**item)
    return Result(**item, provenance=store_class(item["source"]).provenance(item["query"], item["columns"]))


def _core(text: str) -> str:
    """A label and the checker may differ on whether a unit is part of the figure."""
    return re.sub(r"\D", "", text) or text.lower()

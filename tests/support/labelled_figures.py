"""Scores the figure checker on model-labelled answers."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agents.harness.figures import check
from agents.harness.results import Result
from datasources.stores.kinds import KINDS, store_class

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


def _result(item: dict[str, Any]) -> Result:
    if item["source"] not in KINDS:
        return Result(**item)
    return Result(**item, provenance=store_class(item["source"]).provenance(item["query"], item["columns"]))


def _core(text: str) -> str:
    """A label and the checker may differ on whether a unit is part of the figure."""
    return re.sub(r"\D", "", text) or text.lower()

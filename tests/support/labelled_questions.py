"""Matches model-labelled paraphrases and near misses against the demo's verified queries."""

import json
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from agents.verified.entries import Entry
from agents.verified.matching import Pattern
from agents.verified.periods import Period
from config.ops.demo.company import AGENCIES

LABELLED = Path(__file__).parents[1] / "data" / "verified" / "labelled.jsonl"
#: The day for which the periods are labelled.
TODAY = date(2026, 11, 11)


def demo_patterns() -> list[Pattern]:
    declared = yaml.safe_load((files("config.ops.demo") / "verified.yaml").read_bytes())["verified_queries"]
    return [Pattern(name, Entry.model_validate(data)) for name, data in declared.items()]


def matched(patterns: list[Pattern], text: str) -> tuple[str, dict[str, Any]] | None:
    found = [
        (
            pattern.name,
            {name: [str(v.start), str(v.end)] if isinstance(v, Period) else v for name, v in values.items()},
        )
        for pattern in patterns
        if (values := pattern.match(text, TODAY, lambda each: each.values or AGENCIES[0].properties))
        is not None
    ]
    return found[0] if len(found) == 1 else None


def verdicts(path: Path) -> list[tuple[dict[str, Any], str]]:
    patterns, judged = demo_patterns(), []
    for item in map(json.loads, path.read_text().splitlines()):
        defaults = {"n": 5} if item["query"] == "top-properties" else {}
        right = item["query"], defaults | (item.get("values") or {})
        found = matched(patterns, item["text"])
        judged.append((item, "fell through" if not found else "right" if found == right else "wrong"))
    return judged

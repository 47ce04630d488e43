"""Reads the questions of Defog's sql-eval as an exam."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

from agents.evals.exam.schema import MAX_QUERIES

CREDIT = "Questions and gold queries by Defog (defog-ai/sql-eval), on their defog-data. Both are Apache-2.0."
SETS = {"gen": "questions_gen", "basic": "instruct_basic", "adv": "instruct_advanced"}
#: sql-eval compares one query's rows, unrounded, and the brain is otherwise told to round.
TASK = "Answer with one query, don't round, and cite its result."
_CHOICE = re.compile(r"\{([^{}]+)\}")


def cases_in(folder: Path) -> Iterator[dict[str, Any]]:
    """One for each gold query. Those of one question share an id."""
    originals = {name: next(folder.rglob(f"{stem}_postgres.csv"), None) for name, stem in SETS.items()}
    if not any(originals.values()):
        for case in map(json.loads, (folder / "cases.jsonl").read_text(encoding="utf-8").splitlines()):
            yield case | {"id": case["id"].rpartition("-")[0]}
    for name, path in originals.items():
        for number, row in enumerate(_rows(path)):
            case = row | {
                "id": f"{name}-{number:03}",
                "db": row["db_name"],
                "category": row["query_category"],
            }
            yield from (case | {"sql": sql} for sql in alternatives(row["query"]))


def alternatives(queries: str) -> Iterator[str]:
    """`;` parts right answers. In one, `{a, b}` accepts any of those columns, and `{}` repeats the choice."""
    for sql in filter(None, map(str.strip, queries.split(";"))):
        if not (choice := _CHOICE.search(sql)):
            yield sql
            continue
        columns = [column.strip() for column in choice[1].split(",")]
        for size in range(1, len(columns) + 1):
            for some in map(", ".join, combinations(columns, size)):
                yield sql.replace(choice[0], some, 1).replace("{}", some)


def exam_of(folder: Path) -> dict[str, Any]:
    items: dict[str, dict[str, Any]] = {}
    for case in cases_in(folder):
        if item := items.get(case["id"]):
            item["or"] = [*item.get("or", []), {"gold": case["sql"]}][:MAX_QUERIES]
            continue
        asks_for_order = re.search(r"\b(order|sort|arrange)\b", case["question"], re.IGNORECASE)
        items[case["id"]] = {
            "id": case["id"],
            "kind": case["category"],
            "tenant": case["db"],
            "source": case["db"],
            "ask": "\n\n".join(filter(None, [case["question"], case.get("instructions"), TASK])),
            "match": "exact",
            "ordered": bool(asks_for_order) or case["category"] == "order_by",
            "gold": case["sql"],
        }
    return {"name": "defog", "credit": CREDIT, "items": list(items.values())}


def unanswerable_in(folder: Path) -> dict[str, Any]:
    """An exam apart, so that the main figure keeps to the published questions."""
    rows = _rows(next(folder.rglob("idk.csv"), None) or next(folder.rglob("unanswerable.csv"), None))
    items = [
        {"id": f"idk-{number:03}", "kind": row["query_category"], "tenant": row["db_name"],
         "ask": f"{row['question']}\n\nAnswer only from our database.", "expect": "decline"}
        for number, row in enumerate(rows)
    ]  # fmt: skip
    return {"name": "defog-unanswerable", "credit": CREDIT, "items": items}


def _rows(path: Path | None) -> list[dict[str, str]]:
    if not path:
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))

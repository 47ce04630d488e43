"""Turns Defog's sql-eval into an exam and its descant.yaml, with a tenant for each database.

FOLDER holds checkouts of github.com/defog-ai/sql-eval and github.com/defog-ai/defog-data; or else
cases.jsonl (`db`, `question`, `instructions`, `category`, `sql`), db/NAME.sql and metadata/NAME.json.
Other arguments, such as --engine, go to `descant eval`.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg
import yaml

from agents.evals.exam.rehearsal import Rehearsal
from agents.evals.exam.schema import MAX_QUERIES, Exam
from agents.evals.scripted import ScriptedServer
from benchmarks.postgres_public import load
from benchmarks.postgres_server import new_database, throwaway_server
from benchmarks.wiki_retrieval import OWN_SCHEMAS, comment
from tests.support.stack import DESCANT
from tests.support.toy_postgres import execute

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


def manifest(names: list[str]) -> dict[str, Any]:
    return {
        "sources": {
            name: {"kind": "postgres", "url": f"${{DEFOG_SERVER}}/defog_{name}", "owner": name}
            for name in names
        },
        "tenants": {name: {"name": name} for name in names},
    }


def load_all(server: str, folder: Path, names: list[str]) -> None:
    """Defog's column descriptions become comments, which is how they reach the model."""
    execute(server, "DO $$BEGIN CREATE ROLE postgres; EXCEPTION WHEN duplicate_object THEN END$$")
    for name in names:
        dump, metadata = (next(folder.rglob(f"{name}.{suffix}"), None) for suffix in ("sql", "json"))
        if not (dump and metadata):
            sys.exit(f"{folder} lacks {name}.sql or {name}.json, from defog-data.")
        load(url := new_database(server, f"defog_{name}"), dump.read_text(encoding="utf-8"))
        with psycopg.connect(url) as database:
            schemas = [schema for (schema,) in database.execute(OWN_SCHEMAS, [[]])]
            comment(database, schemas, json.loads(metadata.read_text(encoding="utf-8")))


def run(options: argparse.Namespace, names: list[str], exam: dict[str, Any], more: list[str]) -> int:
    with ExitStack() as stack:
        load_all(server := stack.enter_context(throwaway_server()), options.folder, names)
        env = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        env["DESCANT_HOME"] = stack.enter_context(tempfile.TemporaryDirectory())
        env["DEFOG_SERVER"] = urlsplit(server)._replace(path="").geturl()
        if options.rehearse:
            model = stack.enter_context(ScriptedServer(Rehearsal(Exam.model_validate(exam)), record=False))
            env = {name: value for name, value in env.items() if not re.fullmatch(r"DESCANT_\w+_MODEL", name)}
            env |= {"ANTHROPIC_API_BASE": model.url, "ANTHROPIC_API_KEY": "scripted"}
            more = [*more, "--scripted"]
        out = options.to
        sitting = ["eval", out / f"{exam['name']}.yaml", "--out", out / exam["name"], *more]
        for command in (["apply", out / "descant.yaml"], sitting):
            if status := subprocess.run([*DESCANT, *command], env=env).returncode:
                return status
    return 0


def _rows(path: Path | None) -> list[dict[str, str]]:
    if not path:
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--to", type=Path, default=Path("build/defog"), help="for the files and reports")
    parser.add_argument("--run", action="store_true", help="also sit the exam, on throwaway servers")
    parser.add_argument("--rehearse", action="store_true", help="the same, with a script that plays the gold")
    parser.add_argument("--unanswerable", action="store_true", help="sit the unanswerable questions instead")
    parser.add_argument("--load", metavar="URL", help="create the databases on this PostgreSQL server")
    options, more = parser.parse_known_args()
    if more and not (options.run or options.rehearse):
        parser.error(f"{more[0]} needs --run")
    try:
        main_exam, unanswerable = exam_of(options.folder), unanswerable_in(options.folder)
    except FileNotFoundError:
        parser.error(f"{options.folder} holds neither sql-eval's CSV files nor cases.jsonl")
    names = sorted({item["tenant"] for exam in (main_exam, unanswerable) for item in exam["items"]})
    options.to.mkdir(parents=True, exist_ok=True)
    exams = {exam["name"]: exam for exam in (main_exam, unanswerable) if exam["items"]}
    for name, content in {**exams, "descant": manifest(names)}.items():
        text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=110)
        (options.to / f"{name}.yaml").write_text(text, encoding="utf-8")
    counts = f"{len(main_exam['items'])} questions, and {len(unanswerable['items'])} unanswerable ones"
    print(f"Wrote {counts}, to {options.to}.", flush=True)
    if options.load:
        load_all(options.load, options.folder, names)
    if options.run or options.rehearse:
        return run(options, names, unanswerable if options.unanswerable else main_exam, more)
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Turns Defog's sql-eval into an exam and its descant.yaml, with a tenant for each database.

FOLDER holds checkouts of github.com/defog-ai/sql-eval and github.com/defog-ai/defog-data; or else
cases.jsonl (`db`, `question`, `instructions`, `category`, `sql`), db/NAME.sql and metadata/NAME.json.
Other arguments, such as --engine, go to `descant eval`.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg
import yaml

from agents.evals.exam.rehearsal import Rehearsal
from agents.evals.exam.schema import Exam
from agents.evals.scripted import ScriptedServer
from benchmarks.postgres_public import load
from benchmarks.postgres_server import throwaway_server
from benchmarks.wiki_retrieval import OWN_SCHEMAS, comment
from tests.support.databases import new_database
from tests.support.defog import exam_of, unanswerable_in
from tests.support.stack import DESCANT
from tests.support.toy_postgres import execute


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

"""How often the wiki's top 10 holds every table that a question needs, through `apply` and the REST API.

The folder holds db/NAME.sql for each database, and cases.jsonl with `db`, `question`, `tables` and `variant`.
All databases go into one tenant's wiki: as a source each, or with --one-source as schemas of one database.
With --comments, the column descriptions in metadata/NAME.json become comments.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from benchmarks.postgres_public import load
from benchmarks.postgres_server import new_database
from benchmarks.stack import throwaway_stack

_COLUMNS = "SELECT table_schema, table_name, column_name FROM information_schema.columns WHERE table_schema = ANY(%s)"
OWN_SCHEMAS = (
    "SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$' AND nspname <> ALL(%s)"
)


def load_all(server: str, folder: Path, comments: bool, one_source: bool) -> dict[str, str]:
    """Each source's URL."""
    sources, done = {"all": new_database(server, "everything")} if one_source else {}, list[str]()
    for file in sorted(folder.glob("db/*.sql")):
        url = sources.get("all") or sources.setdefault(file.stem, new_database(server, file.stem))
        load(url, file.read_text())
        with psycopg.connect(url) as database:
            schemas = [name for (name,) in database.execute(OWN_SCHEMAS, [done])]
            if comments:
                comment(
                    database, schemas, json.loads((folder / "metadata" / f"{file.stem}.json").read_text())
                )
            if one_source:
                database.execute(f"ALTER SCHEMA public RENAME TO {file.stem}; CREATE SCHEMA public")
                done += [*(set(schemas) - {"public"}), file.stem]
    return sources


def comment(database: psycopg.Connection, schemas: list[str], metadata: dict[str, Any]) -> None:
    described = {
        (table.rpartition(".")[2].lower(), column["column_name"].lower()): column.get("column_description")
        for table, columns in metadata["table_metadata"].items()
        for column in columns
    }
    for schema, table, column in database.execute(_COLUMNS, [schemas]).fetchall():
        if text := described.get((table.lower(), column.lower())):
            database.execute(
                sql.SQL("COMMENT ON COLUMN {} IS {}").format(sql.Identifier(schema, table, column), text)
            )


def cases_in(folder: Path, one_source: bool) -> list[tuple[str, set[tuple[str, str]]]]:
    def named(database: str, table: str) -> tuple[str, str]:
        return ("all", table if "." in table else f"{database}.{table}") if one_source else (database, table)

    cases = map(json.loads, (folder / "cases.jsonl").read_text().splitlines())
    return [
        (case["question"], {named(case["db"], table) for table in case["tables"]})
        for case in cases
        if not case["variant"]
    ]


def manifest(sources: dict[str, str]) -> str:
    entries = {name: {"kind": "postgres", "url": url, "owner": "reader"} for name, url in sources.items()}
    return json.dumps(
        {
            "sources": entries,
            "tenants": {"reader": {"name": "Reader", "members": {"admin@reader.example": "admin"}}},
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--comments", action="store_true")
    parser.add_argument("--one-source", action="store_true")
    options = parser.parse_args()
    with throwaway_stack(processes=["web"]) as (stack, urls):
        stack.apply(
            manifest(load_all(urls["postgres"], options.folder, options.comments, options.one_source))
        )
        client, cases, found = stack.client("reader"), cases_in(options.folder, options.one_source), 0
        for question, gold in cases:
            reply = client.http.get("wiki/search", params={"q": question, "limit": 10}).json()
            found += gold <= {(hit["source"], hit["table"]) for hit in reply["results"]}
        [(tables,)] = stack.sql("SELECT count(*) FROM knowledge_page WHERE layer = 1")
    print(
        f"{tables} tables, {reply['mode']} search: {found} of {len(cases)} questions ({found / len(cases):.1%})"
    )


if __name__ == "__main__":
    main()

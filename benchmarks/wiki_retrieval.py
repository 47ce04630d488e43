"""How often the wiki's top 10 holds every table that a question needs.

The folder holds db/NAME.sql for each database, and cases.jsonl with `db`, `question`, `tables` and `variant`.
All databases go into one tenant's wiki through `apply`: as a source each, or with --one-source as schemas of
one database. With --comments, the column descriptions in metadata/NAME.json become comments.

It scores plain embeddings; the ranking with its weights fitted afresh, leaving each database out in turn, and
the same without each signal; and the shipped weights, through the REST API.
"""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import django
import psycopg
from psycopg import sql

from benchmarks.postgres_public import load
from benchmarks.wiki_weights import TOP, Case, Name, fit, found_with, held_out
from tests.support.databases import new_database
from tests.support.throwaway import throwaway_stack

_COLUMNS = "SELECT table_schema, table_name, column_name FROM information_schema.columns WHERE table_schema = ANY(%s)"
OWN_SCHEMAS = (
    "SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$' AND nspname <> ALL(%s)"
)
_EMPTYING = "SELECT format('TRUNCATE %I.%I CASCADE', schemaname, relname) FROM pg_stat_user_tables"
_DROPPING_KEYS = """
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM pg_constraint WHERE contype = 'f'
"""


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


def cases_in(folder: Path, one_source: bool) -> list[tuple[str, str, set[Name]]]:
    """Each question's database, text and tables."""

    def named(database: str, table: str) -> Name:
        return ("all", table if "." in table else f"{database}.{table}") if one_source else (database, table)

    cases = map(json.loads, (folder / "cases.jsonl").read_text().splitlines())
    return [
        (case["db"], case["question"], {named(case["db"], table) for table in case["tables"]})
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


def strip(url: str, *, rows: bool, keys: bool) -> None:
    with psycopg.connect(url) as database:
        for listing in [*[_EMPTYING] * rows, *[_DROPPING_KEYS] * keys]:
            for (statement,) in database.execute(listing).fetchall():
                database.execute(statement)


def measured(
    environment: dict[str, str], questions: list[tuple[str, str, set[Name]]]
) -> tuple[list[Case], list[str]]:
    """Every table's signals for each question, as the product works them out, and the signals' names."""
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="config.settings")
    django.setup()
    # These need the stack's database in the settings.
    from agents.wiki.building import reader_of
    from datasources.stores.scopes import scopes_of
    from workspace.knowledge import ranking
    from workspace.knowledge.graph import graph_of
    from workspace.knowledge.search import Question
    from workspace.tenants.actions import get_tenant, operator_of

    tenant, cases = get_tenant("reader"), []
    graph = graph_of(reader := reader_of(tenant.pk, scopes_of(operator_of(tenant))))
    for database, text, gold in questions:
        question = Question.embedded(text, 600)
        signals = ranking.signals_of(reader, question, graph, ranking.matching_pages(reader, question))
        tables = {(graph.nodes[path].source, graph.nodes[path].table): each for path, each in signals.items()}
        cases.append(Case.of(database, tables, gold))
    return cases, list(ranking.Signals._fields)


def report_fitting(cases: list[Case], names: list[str]) -> None:
    plain = found_with(cases, [float(name == "meaning") for name in names])
    print(f"Plain embeddings: {plain / len(cases):.1%}")
    print(f"Fitted afresh, leaving each database out: {held_out(cases) / len(cases):.1%}")
    for at, name in enumerate(names):
        print(f"  without {name}: {held_out([case.without(at) for case in cases]) / len(cases):.1%}")
    weights = fit(cases)
    print(
        "Fitted on all:", ", ".join(f"{n} {w / weights[0]:.2f}" for n, w in zip(names, weights, strict=True))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--comments", action="store_true")
    parser.add_argument("--one-source", action="store_true")
    parser.add_argument("--no-rows", action="store_true", help="empty every table")
    parser.add_argument("--no-keys", action="store_true", help="drop every foreign key")
    options = parser.parse_args()
    questions = cases_in(options.folder, options.one_source)
    with throwaway_stack(processes=["web"]) as (stack, urls):
        sources = load_all(urls["postgres"], options.folder, options.comments, options.one_source)
        for url in sources.values():
            strip(url, rows=options.no_rows, keys=options.no_keys)
        stack.apply(manifest(sources))
        client, found = stack.client("reader"), 0
        for _, question, gold in questions:
            reply = client.http.get("wiki/search", params={"q": question, "limit": TOP}).json()
            found += gold <= {(hit["source"], hit["table"]) for hit in reply["results"]}
        [(tables,)] = stack.sql("SELECT count(*) FROM knowledge_page WHERE layer = 1")
        print(f"{tables} tables, {len(questions)} questions, {reply['mode']} search")
        print(f"Shipped weights, over REST: {found / len(questions):.1%}")
        report_fitting(*measured(stack.env, questions))


if __name__ == "__main__":
    main()

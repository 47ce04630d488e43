import json
import sys
from argparse import ArgumentParser
from typing import Any

from agents.chat.terminal.view import show_rows
from config.ops.management.base import OpsCommand, acting_member, add_member_arguments
from config.ops.processes.services import demo_stores, services
from datasources.stores.executor import run_query
from datasources.stores.scopes import scope_of


class Command(OpsCommand):
    help = "Run one query through the guard, as a tenant."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_member_arguments(parser)
        parser.add_argument("--source", required=True)
        parser.add_argument("--json", action="store_true")
        parser.add_argument("query", help="SQL, or JSON for MongoDB and Milvus; - reads standard input")

    def handle(self, *args: Any, source: str, query: str, **options: Any) -> None:
        query = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if query == "-" else query
        with services("postgres", *demo_stores()):
            rows = run_query(scope_of(acting_member(options), source), query)
        if options["json"]:
            print(json.dumps(vars(rows)))
        else:
            show_rows(rows.columns, rows.rows, rows.truncated)

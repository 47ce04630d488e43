import json
from argparse import ArgumentParser
from typing import Any

from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from workspace.tenants import actions


class Command(OpsCommand):
    help = "Print a tenant's audit log as JSON lines, newest first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", required=True)
        parser.add_argument("--limit", type=int, default=100)
        parser.add_argument("--before", type=int, metavar="ID", help="only entries older than this one")

    def handle(self, *args: Any, tenant: str, limit: int, before: int | None, **options: Any) -> None:
        with services("postgres"):
            for entry in actions.audit_log(
                actions.operator_of(actions.get_tenant(tenant)), max(limit, 0), before
            ):
                print(json.dumps(entry))

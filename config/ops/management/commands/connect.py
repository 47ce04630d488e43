from argparse import ArgumentParser
from typing import Any

from config.ops.console.connecting import Target
from config.ops.console.drafts import as_yaml
from config.ops.management.base import OpsCommand


class Command(OpsCommand):
    help = "Read a store and print a draft of its entry under `sources`. Nothing is saved."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "url", help="postgresql://…, mysql://…, mongodb://…/DATABASE, or http(s)://… for Milvus"
        )
        parser.add_argument("--name", help="the source's name; by default the database's")
        parser.add_argument("--tenant-column", metavar="COLUMN", help="the column that says whose row it is")

    def handle(
        self, *args: Any, url: str, name: str | None, tenant_column: str | None, **options: Any
    ) -> None:
        target = Target.at(url, name)
        print(as_yaml(target.name, target.kind, target.url_to_write, target.draft(tenant_column)))

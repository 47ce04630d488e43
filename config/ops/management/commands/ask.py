from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from config.ops.console.asking import ask
from config.ops.management.base import OpsCommand, acting_member, add_member_arguments
from config.ops.processes.services import services


class Command(OpsCommand):
    help = "Ask one question as a tenant, and print the cited answer."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_member_arguments(parser)
        parser.add_argument("--json", action="store_true")
        parser.add_argument("--save", type=Path, metavar="DIR", help="where to write the files that it makes")
        parser.add_argument("text")

    def handle(self, *args: Any, text: str, **options: Any) -> None:
        with services("postgres", "redis"):
            ask(acting_member(options), text, as_json=options["json"], save_in=options["save"])

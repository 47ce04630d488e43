from argparse import ArgumentParser
from typing import Any

from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from config.ops.upkeep import holding
from workspace.common.text import listed, printable


class Command(OpsCommand):
    help = "List, release or discard the actions and deliveries that a restore has held."

    def add_arguments(self, parser: ArgumentParser) -> None:
        either = parser.add_mutually_exclusive_group()
        either.add_argument("--release", nargs="+", metavar="ID", help="these did not happen; or `all`")
        either.add_argument("--discard", nargs="+", metavar="ID", help="never try these; or `all`")

    def handle(
        self, *args: Any, release: list[str] | None, discard: list[str] | None, **options: Any
    ) -> None:
        with services("postgres"):
            held = {each.id: each for each in holding.held()}
            if not (ids := release or discard):
                lines = [f"{each.id}  {each.tenant}  outcome unknown  {each.what}" for each in held.values()]
                print(
                    "\n".join(printable(" ".join(line.splitlines())) for line in lines) or "Nothing is held."
                )
                return
            ids = list(held) if ids == ["all"] else ids
            if unknown := [id for id in ids if id not in held]:
                raise SetupError(f"Not held: {listed(unknown)}. `descant held` lists what is.")
            for id in ids:
                (held[id].release if release else held[id].discard)()
            print(f"{'Released' if release else 'Discarded'} {len(ids)}.")

from argparse import ArgumentParser
from typing import Any

from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from workspace.keys import actions


class Command(OpsCommand):
    help = "Print a new server key for the backend that embeds Descant, list the keys, or revoke one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--name", help="what the new key is for")
        what.add_argument("--list", action="store_true", help="show the start of each live key")
        what.add_argument("--revoke", metavar="KEY", help="a key, or its start as --list shows it")

    def handle(self, *args: Any, **options: Any) -> None:
        with services("postgres"):
            if options["revoke"] is not None:
                actions.revoke_key(options["revoke"])
                print("Revoked, with the tokens that it minted.")
            elif options["list"]:
                for key in actions.live_keys().order_by("id"):
                    print(f"{key.label}  {key.created_at:%Y-%m-%d %H:%M}  {key.name}")
            else:
                print(actions.issue_key(options["name"]))

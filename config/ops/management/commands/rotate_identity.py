from argparse import ArgumentParser
from typing import Any

from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from workspace.keys import signing


class Command(OpsCommand):
    help = (
        "Replace the key that signs Descant-Identity. The new one is published ten minutes before it signs."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--now", action="store_true", help="sign with it at once, and drop the old keys")

    def handle(self, *args: Any, now: bool, **options: Any) -> None:
        with services("postgres"):
            key = signing.rotate(at_once=now)
        print(f"The key {key.kid} is published, and signs from {key.signs_from:%H:%M:%S} UTC.")

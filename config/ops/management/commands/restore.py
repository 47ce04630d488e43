from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from config.ops.upkeep import backups, holding


class Command(OpsCommand):
    help = "Load a backup into an empty database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--without-secrets", action="store_true", help="go on although its SECRET_KEY is lost"
        )

    def handle(self, *args: Any, file: Path, without_secrets: bool, **options: Any) -> None:
        try:
            with services("postgres", migrated=False, restoring=True):
                backups.restore(file, without_secrets=without_secrets)
                held = len(holding.held())
        except OSError as error:
            raise SetupError(f"{file}: {error.strerror}.") from None
        print("Restored.")
        if held:
            print(
                f"Actions and deliveries that may have happened since the backup: {held}. They are held, as "
                "“outcome unknown”. `descant held` lists them, and `descant held --release ID` lets one go on."
            )

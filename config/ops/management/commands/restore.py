from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from config.ops import backups
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.services import migrate, services


class Command(OpsCommand):
    help = "Load a backup into an empty database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            with services("postgres", migrated=False):
                backups.restore(file)
                migrate()
        except OSError as error:
            raise SetupError(f"{file}: {error.strerror}.") from None
        print("Restored.")

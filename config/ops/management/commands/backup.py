from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from config.ops.upkeep import backups


class Command(OpsCommand):
    help = "Write the database and the local artifacts to a new file. Descant can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            with services("postgres"):
                backups.back_up(file)
        except OSError as error:
            raise SetupError(f"{file}: {error.strerror}.") from None
        print(f"Wrote {file}. Its secrets open only with this SECRET_KEY, so keep that too, elsewhere.")

from argparse import ArgumentParser
from typing import Any

from config.ops.management.base import OpsCommand
from config.ops.processes.services import check_redis, demo_stores, migrate, services
from config.ops.processes.serving import choose_port, port_number, serve


class Command(OpsCommand):
    help = (
        "Migrate the database and run every process until Ctrl-C, on embedded servers unless told otherwise."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=port_number, help="8000 by default, or a free one if that is taken"
        )

    def handle(self, *args: Any, port: int | None, **options: Any) -> None:
        port = choose_port(port)
        with services("postgres", "redis", *demo_stores(), migrated=False, announce=True):
            check_redis()
            migrate()
            serve(port, lambda url: print(f"Descant is ready at {url}. Ctrl-C stops it.", flush=True))

import contextlib
import threading
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from agents.evals.scripted import PROFILES, ScriptedServer, load_script
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.processes.serving import choose_port, port_number


class Command(OpsCommand):
    help = "Serve a script as if it were a model, to try a set-up offline."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--port", type=port_number)
        parser.add_argument(
            "--profile", choices=PROFILES, default="instant", help="live is slow, and has a limit"
        )

    def handle(self, *args: Any, file: Path, port: int | None, profile: str, **options: Any) -> None:
        try:
            script = load_script(file)
        except ValueError as error:
            raise SetupError(str(error)) from None
        with ScriptedServer(
            script, choose_port(port, 8100), record=False, profile=PROFILES[profile]
        ) as server:
            print(
                f"Start workers with ANTHROPIC_API_BASE={server.url} ANTHROPIC_API_KEY=scripted", flush=True
            )
            with contextlib.suppress(KeyboardInterrupt):
                threading.Event().wait()

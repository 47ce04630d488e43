import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from config.celery import app
from config.home import generated_secret
from config.ops.management.base import OpsCommand, long_running
from config.ops.processes.children import LOOPBACK
from config.ops.processes.serving import choose_port, port_number
from workspace.runtime.addresses import FLOWER


class Command(OpsCommand):
    help = "Serve Flower, Celery's monitor, read-only and behind a login."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=port_number, default=FLOWER.usual_port)
        parser.add_argument("--host", default=LOOPBACK, help="the address to listen on")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        choose_port(port, host=host)
        login = ""
        if not os.environ.get("FLOWER_BASIC_AUTH"):
            password_file = settings.DESCANT_HOME / "flower_password"
            os.environ["FLOWER_BASIC_AUTH"] = f"descant:{generated_secret(password_file)}"
            login = f" (user descant, password in {password_file})"
        FLOWER.note(f"http://{host}:{port}")
        with long_running():
            print(f"Flower: http://{host}:{port}{login}", flush=True)
            app.start(
                ["--quiet", "flower", f"--address={host}", f"--port={port}", "--read_only", "--logging=none"]
            )

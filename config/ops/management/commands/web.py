import os
from argparse import ArgumentParser
from typing import Any

import uvicorn
from django.conf import settings

from config.ops.management.base import OpsCommand, long_running
from config.ops.processes.children import LOOPBACK
from config.ops.processes.services import demo_stores
from config.ops.processes.serving import choose_port, port_number
from workspace.db.backend import reaching
from workspace.runtime.addresses import WEB


class Command(OpsCommand):
    help = "Serve the REST API, the event stream and the WebSocket."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=port_number, default=os.environ.get("PORT") or WEB.usual_port)
        parser.add_argument("--host", default=LOOPBACK, help="the address to listen on")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        choose_port(port, host=host)
        with long_running(*demo_stores()):
            WEB.note(f"http://{LOOPBACK if host == '0.0.0.0' else host}:{port}")
            reaching.give_up_quickly()
            uvicorn.run(
                "config.asgi:application",
                host=host,
                port=port,
                lifespan="off",
                log_config=None,
                ws_max_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
                # Longer than clients and load balancers keep one, so that no request meets a closing connection.
                timeout_keep_alive=75,
                timeout_graceful_shutdown=2,  # Streams never end by themselves; their clients reconnect.
            )

"""What `up` and `demo` share: all processes, in the foreground, until Ctrl-C."""

import contextlib
import time
from collections.abc import Callable, Mapping

from config.celery import app
from config.ops.errors import SetupError
from config.ops.processes.children import LOOPBACK, accepts_connections, free_port
from config.ops.processes.supervisor import Supervisor
from workspace.runtime.addresses import FLOWER, WEB


def port_number(text: str) -> int:
    if not 0 < (port := int(text)) < 65536:
        raise ValueError(text)
    return port


def choose_port(asked: int | None, usual: int = WEB.usual_port, host: str = LOOPBACK) -> int:
    port = free_port(asked or usual, host)
    if asked and port != asked:
        raise SetupError(f"Port {asked} is in use or not allowed. Choose another with --port.")
    return port


def a_worker_answers(timeout: float = 0.3) -> bool:
    return bool(app.control.ping(timeout=timeout, limit=1))


def serve(port: int, greet: Callable[[str], None], env: Mapping[str, str] | None = None) -> None:
    commands = [["worker"], ["web", "--port", str(port)], ["beat"]]
    with contextlib.suppress(KeyboardInterrupt), Supervisor(commands, env) as supervisor:
        supervisor.wait_until(lambda: accepts_connections(port) and a_worker_answers())
        # Flower asks for the workers once, as it starts.
        supervisor.add("flower", "--port", str(choose_port(None, FLOWER.usual_port)))
        greet(f"http://{LOOPBACK}:{port}")
        while True:
            time.sleep(0.5)
            supervisor.restart_the_dead()

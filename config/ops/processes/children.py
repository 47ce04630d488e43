"""Starting, recognizing and ending our own processes."""

import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

LOOPBACK = "127.0.0.1"
_ROOT = Path(__file__).resolve().parents[3]

#: A process id with its start time, because ids are reused.
Identity = tuple[int, float]


def start_module(
    module: str, *arguments: str, env: Mapping[str, str] | None = None, **options: Any
) -> subprocess.Popen[bytes]:
    """Run one of our modules in a session of its own, so that Ctrl-C reaches only the process in charge."""
    environment = {**os.environ, **(env or {})}
    if (_ROOT / "manage.py").exists():  # A checkout, which may not be installed.
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_ROOT), os.environ.get("PYTHONPATH")]))
    # -P: a folder named `config` in the working directory must not replace ours.
    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, env=environment, start_new_session=True, **options)


def identify(pid: int) -> Identity:
    return pid, psutil.Process(pid).create_time()


def find(identity: Identity | None) -> psutil.Process | None:
    if identity:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(identity[0])
            if abs(process.create_time() - identity[1]) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
    return None


def free_port(preferred: int = 0, host: str = LOOPBACK) -> int:
    """`preferred` if nothing listens there, or else any free port."""
    try:
        with socket.create_server((host, preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port(0, host)


def accepts_connections(port: int, host: str = LOOPBACK) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True

"""Runs the Procfile's processes as children: restarts one that dies, and leaves none behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Self

from config.ops.errors import SetupError
from config.ops.processes.children import start_module

SUPERVISED = "DESCANT_SUPERVISED"
START_SECONDS = 120
STOP_SECONDS = 8
#: A process that dies this often in a minute has a fault that restarting won't mend.
DEATHS_PER_MINUTE = 6


class Supervisor:
    def __init__(self, commands: Sequence[Sequence[str]], env: Mapping[str, str] | None = None) -> None:
        self._commands = [tuple(command) for command in commands]
        self._env = {"DESCANT_DRAIN_SECONDS": str(STOP_SECONDS / 2), **(env or {}), SUPERVISED: "1"}
        self._children: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}
        self._deaths: list[float] = []

    def __enter__(self) -> Self:
        for command in self._commands:
            self._start(command)
        return self

    def __exit__(self, *exception: object) -> None:
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # A second Ctrl-C must not cut this short.
        for child in self._children.values():
            child.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for child in self._children.values():
            try:
                child.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:  # Its steps are leased, so they resume at the next start.
                child.kill()
                child.wait()
        signal.signal(signal.SIGINT, interrupt)

    def add(self, *command: str) -> None:
        self._start(command)

    def wait_until(self, ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            for command, child in self._children.items():
                if child.poll() is not None:
                    raise SetupError(f"`descant {command[0]}` stopped while starting; its message is above.")
            if time.monotonic() > deadline:
                raise SetupError(f"The processes were not ready after {START_SECONDS} s.")
            time.sleep(0.1)

    def restart_the_dead(self) -> None:
        for command, child in self._children.items():
            if child.poll() is not None:
                now = time.monotonic()
                self._deaths = [death for death in self._deaths if now - death < 60] + [now]
                if len(self._deaths) > DEATHS_PER_MINUTE:
                    raise SetupError(f"`descant {command[0]}` keeps stopping; its messages are above.")
                print(f"`descant {command[0]}` stopped; starting it again.", file=sys.stderr)
                self._start(command)

    def _start(self, command: tuple[str, ...]) -> None:
        # Standard output is kept for answers. A worker logs to standard error, and only says goodbye there.
        stdout = subprocess.DEVNULL if command[0] == "worker" else sys.stderr.fileno()
        self._children[command] = start_module(
            "config.cli", *command, env=self._env, stdin=subprocess.PIPE, stdout=stdout
        )


def exit_with_supervisor() -> None:
    """A supervisor that is killed can't stop its children, but its end of their standard input closes."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)

    if os.environ.pop(SUPERVISED, None):
        threading.Thread(target=watch, daemon=True, name="descant-orphan-watch").start()

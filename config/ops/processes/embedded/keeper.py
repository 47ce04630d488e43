"""The process that runs one server: restarts it if it dies, and stops it when its last user has gone."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from config.ops.errors import SetupError
from config.ops.processes.children import find, free_port, identify
from config.ops.processes.embedded.registry import SERVERS
from config.ops.processes.embedded.server import Server, State
from workspace.runtime.locks import locked

START_SECONDS = 120
STOP_SECONDS = 20
START_ATTEMPTS = 3


def keep(server: Server) -> None:
    with contextlib.ExitStack() as last, locked(server.keeper_lock, wait=False) as in_charge:
        if not in_charge:
            return
        state = server.read_state()
        state.ready, state.keeper = False, identify(os.getpid())
        try:
            _stop(server, state)  # One that outlived a killed keeper.
            process = _start(server, state)
            while not _shut_out_users(server, last):
                time.sleep(0.1)
                if process.poll() is not None:
                    process = _start(server, state)
        finally:
            _stop(server, state)


def _shut_out_users(server: Server, until: contextlib.ExitStack) -> bool:
    """With no user left, keep new ones waiting until the server has stopped."""
    with contextlib.ExitStack() as attempt:
        if alone := attempt.enter_context(locked(server.users_lock, wait=False)):
            until.enter_context(attempt.pop_all())
        return alone


def _start(server: Server, state: State) -> subprocess.Popen[bytes]:
    for _ in range(START_ATTEMPTS):
        # The same port where possible, so that running processes and stored URLs stay right.
        state.ready, state.port = False, free_port(state.port)
        with server.log.open("w") as log:
            process = subprocess.Popen(server.prepare(state.port), cwd=server.folder, stdout=log, stderr=log)
        state.server = identify(process.pid)
        server.write_state(state)
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None:
            if server.is_ready(state.port):
                state.ready = True
                server.write_state(state)
                return process
            if time.monotonic() > deadline:
                raise SetupError(f"it was not ready after {START_SECONDS} s. See {server.log}")
            time.sleep(0.02)
        time.sleep(1)  # The children of a killed server take a moment to let go of its files.
    last_line = "".join(server.log.read_text(errors="replace").strip().splitlines()[-1:])
    raise SetupError(f"{last_line} (from {server.log})")


def _stop(server: Server, state: State) -> None:
    state.ready = False
    server.write_state(state)
    if not (process := find(state.server)):
        return
    with contextlib.suppress(psutil.NoSuchProcess):
        process.send_signal(server.stop_signal)
        deadline = time.monotonic() + STOP_SECONDS
        while find(state.server):
            if time.monotonic() > deadline:
                process.kill()
            time.sleep(0.02)
    with contextlib.suppress(ChildProcessError):
        os.waitpid(process.pid, 0)


def main() -> None:
    os.umask(0o077)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        keep(SERVERS[sys.argv[1]](Path(sys.argv[2])))
    except SetupError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()

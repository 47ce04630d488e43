"""How a command uses embedded servers: it joins the ones that run and starts the rest."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from config.ops.errors import SetupError
from config.ops.processes.children import find, start_module
from config.ops.processes.embedded.install import install
from config.ops.processes.embedded.registry import SERVERS
from config.ops.processes.embedded.server import Server
from workspace.runtime.locks import is_free, locked

Keepers = dict[Server, subprocess.Popen[bytes]]


@contextmanager
def attached(home: Path, *names: str, announce: bool = False) -> Iterator[dict[str, str]]:
    """Yields the named servers' URLs. Each stops when its last user leaves, or dies."""
    with _held(home, names, announce=announce) as (servers, keepers):
        yield {server.name: _url_when_ready(server, keepers) for server in servers}


@contextmanager
def starting(home: Path, *names: str) -> Iterator[None]:
    """Starts them without waiting, for a command that has other things to do before it is `attached`."""
    with _held(home, names, announce=False):
        yield


@contextmanager
def _held(home: Path, names: Sequence[str], *, announce: bool) -> Iterator[tuple[list[Server], Keepers]]:
    servers = [SERVERS[name](home) for name in names]
    keepers: Keepers = {}
    try:
        with ExitStack() as holds:
            for server in servers:
                install(server)
                holds.enter_context(locked(server.users_lock, shared=True))
                if _ensure_keeper(server, keepers) and announce:
                    print(f"Starting {server.title} …", file=sys.stderr)
            yield servers, keepers
    finally:
        for server in servers:
            _wait_if_stopping(server, keepers.get(server))


def has_data(home: Path, name: str) -> bool:
    return (home / "services" / name / "data").exists()


def _errors_of(server: Server) -> Path:
    return server.folder / "keeper.log"


def _ensure_keeper(server: Server, keepers: Keepers) -> bool:
    if not is_free(server.keeper_lock):
        return False
    with _errors_of(server).open("w") as log:
        keepers[server] = start_module(
            "config.ops.processes.embedded.keeper",
            *(server.name, str(server.home)),
            cwd=server.folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    return True


def _url_when_ready(server: Server, keepers: Keepers) -> str:
    while not ((state := server.read_state()).ready and find(state.keeper) and find(state.server)):
        status = keepers[server].poll() if server in keepers else 0
        if status:
            raise SetupError(f"{server.title} did not start: {_errors_of(server).read_text().strip()}")
        if status == 0:  # Another command's keeper is in charge, unless that has gone too.
            _ensure_keeper(server, keepers)
        time.sleep(0.02)
    return server.url(state.port)


def _wait_if_stopping(server: Server, ours: subprocess.Popen[bytes] | None) -> None:
    """The last user leaves only after the server, so that nothing is left when the prompt returns."""
    while (ours and ours.poll() is None) or find(server.read_state().keeper):
        if not is_free(server.users_lock) and is_free(server.users_lock, shared=True):
            return  # Somebody else still uses it.
        time.sleep(0.02)

"""What every embedded server has: a folder, a password, and a record of where it runs."""

import json
import signal
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

from config.home import generated_secret, private_folder, runtime_folder
from config.ops.processes.children import Identity, accepts_connections


@dataclass
class State:
    port: int = 0
    ready: bool = False
    keeper: Identity | None = None
    server: Identity | None = None


class Server(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    packages: ClassVar[tuple[str, ...]] = ()
    stop_signal: ClassVar[signal.Signals] = signal.SIGTERM

    def __init__(self, home: Path) -> None:
        self.home = home
        self.folder = private_folder(home / "services" / self.name)
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        #: Each command that needs the server holds this shared. The keeper stops it when nobody does.
        self.users_lock = self.folder / "users.lock"
        self.keeper_lock = self.folder / "keeper.lock"
        self.prefix = runtime_folder(home) / self.name

    @property
    def password(self) -> str:
        return generated_secret(self.folder / "password")

    def read_state(self) -> State:
        try:
            return State(**json.loads((self.folder / "state.json").read_text()))
        except (FileNotFoundError, ValueError):  # A power cut can leave it empty.
            return State()

    def write_state(self, state: State) -> None:
        draft = self.folder / "state.new"
        draft.write_text(json.dumps(asdict(state)))
        draft.replace(self.folder / "state.json")

    @abstractmethod
    def prepare(self, port: int) -> list[str | Path]:
        """Make the data folder fit to start from, and return the command. No copy of the server is running."""

    @abstractmethod
    def url(self, port: int) -> str: ...

    def is_ready(self, port: int) -> bool:
        return accepts_connections(port)

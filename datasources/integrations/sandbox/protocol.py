"""What a back end provides, and what a run gives."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from datasources.integrations.sandbox.guest.messages import MB, Limits
from datasources.integrations.sandbox.toolset import Group
from workspace.common.errors import Problem
from workspace.runtime.stop import Stop

Progress = Callable[[str], None]
MAX_CONTENTS_BYTES = MB
#: Beyond the code's own time, for moving files. After it, a silent sandbox is killed.
GRACE_SECONDS = 60
#: Between lines of progress that have nothing new to say.
REMINDER_SECONDS = 15


class Unavailable(Problem):
    """The sandbox failed, not the code."""

    code = "sandbox_unavailable"
    status = 503


class StillInstalling(Unavailable):
    code = "sandbox_installing"

    def __init__(self, what: str) -> None:
        super().__init__(
            f"The sandbox is still installing {what}, which it does once. "
            "That carries on in the background: try again shortly."
        )


@dataclass(frozen=True)
class Output:
    #: Relative to `outputs/`. It may have folders.
    name: str
    size: int
    open: Callable[[], BinaryIO]


@dataclass(frozen=True)
class Execution:
    exit_code: int
    stdout: str
    stderr: str
    #: Set if a limit ended the code or held back some of its files.
    problem: str | None
    outputs: Sequence[Output]


class Key(NamedTuple):
    """Names a sandbox. Both parts are safe as file names and labels."""

    tenant: str
    conversation: str


class Box(Protocol):
    def contents(self) -> bytes:
        """The note that the last run left, if any."""

    def run(self, request: Path, reply: Path, limits: Limits, stop: Stop) -> None:
        """Has the toolset's Python run the request. Kills it and raises Stopped if `stop` says so."""


class Backend(Protocol):
    """Failures are raised as Unavailable."""

    def unavailable(self) -> str | None: ...

    def missing(self) -> list[Group]:
        """The groups that are not installed yet."""

    def install(self, groups: Sequence[Group], stop: Stop, progress: Progress) -> None:
        """Raises StillInstalling, and carries on, if `stop` comes first."""

    def sandbox(self, key: Key, limits: Limits, stop: Stop) -> AbstractContextManager[Box]:
        """A conversation's sandbox, made or woken. It has no network."""

    def downloader(self, limits: Limits, stop: Stop) -> AbstractContextManager[Box]:
        """An empty sandbox with the network, for one job."""

    def resting(self) -> dict[Key, float]:
        """When each sandbox that is not in use was last used."""

    def discard(self, key: Key) -> None: ...


def reply_bytes(limits: Limits) -> int:
    return (limits.output_mb + 1) * MB

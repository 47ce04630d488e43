"""The local back end. Each run is a fresh jail, so a sandbox that is not running code is only a file."""

import os
import ssl
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from datasources.integrations.sandbox import toolset
from datasources.integrations.sandbox.guest.messages import CERTIFICATES, PROXIES, Limits
from datasources.integrations.sandbox.local import installing, isolation, jail, shelf
from datasources.integrations.sandbox.local.installing import install
from datasources.integrations.sandbox.local.shelf import discard, resting
from datasources.integrations.sandbox.protocol import GRACE_SECONDS, Box, Key, Unavailable
from workspace.common.text import shorten
from workspace.runtime.stop import Stop

__all__ = ["discard", "downloader", "install", "missing", "resting", "sandbox", "unavailable"]

_REQUEST, _BUNDLE = "/request.zip", "/etc/certificates.pem"


def unavailable() -> str | None:
    try:
        isolation.bubblewrap()
    except Unavailable as problem:
        return str(problem)
    return None


def missing() -> list[toolset.Group]:
    return [group for group in toolset.GROUPS.values() if not installing.is_installed(group)]


@contextmanager
def sandbox(key: Key, limits: Limits, stop: Stop) -> Iterator[Box]:
    with shelf.held(key, stop) as archive:
        yield _Conversation(archive)


def downloader(limits: Limits, stop: Stop) -> AbstractContextManager[Box]:
    return nullcontext(_Downloader())


@dataclass(frozen=True)
class _Conversation:
    archive: Path

    def contents(self) -> bytes:
        return shelf.contents_of(self.archive)

    def run(self, request: Path, reply: Path, limits: Limits, stop: Stop) -> None:
        # A run that is cut short leaves the working folder as it was.
        draft = self.archive.with_suffix(".draft")
        files = {reply: "wb", draft: "wb"} | ({self.archive: "rb"} if self.archive.exists() else {})
        try:
            _run(request, files, [], {}, limits, stop)
            draft.replace(self.archive)
        except Unavailable as problem:
            # It may be the cause, as when the disk limit has been lowered, and would fail every run.
            self.archive.unlink(missing_ok=True)
            raise Unavailable(f"{problem} Its working folder was emptied. Try again.") from problem
        finally:
            draft.unlink(missing_ok=True)


class _Downloader:
    def contents(self) -> bytes:
        return b""

    def run(self, request: Path, reply: Path, limits: Limits, stop: Stop) -> None:
        options = ["--share-net"]
        for path in ("/etc/resolv.conf", "/etc/hosts"):
            options += ["--ro-bind-try", path, path]
        environment = {name: value for name, value in os.environ.items() if name in PROXIES}
        if certificates := ssl.get_default_verify_paths().cafile:
            options += ["--ro-bind", certificates, _BUNDLE]
            environment |= dict.fromkeys(CERTIFICATES, _BUNDLE)
        _run(request, {reply: "wb"}, options, environment, limits, stop)


def _run(
    request: Path,
    files: dict[Path, str],
    options: list[str],
    environment: dict[str, str],
    limits: Limits,
    stop: Stop,
) -> None:
    mounts = ["--ro-bind", str(request), _REQUEST, "--dir", toolset.ROOT]
    for group in filter(installing.is_installed, toolset.GROUPS.values()):
        mounts += ["--ro-bind", str(installing.folder_of(group)), group.prefix]
    for path in ("/bin", "/usr/bin"):
        mounts += ["--symlink", f"{toolset.BASE.prefix}/bin", path]
    with ExitStack() as stack:
        descriptors = [stack.enter_context(path.open(mode)).fileno() for path, mode in files.items()]
        try:
            jail.run(
                isolation.bubblewrap(),
                [*mounts, *options],
                [toolset.PYTHON, "-I", "-X", "utf8", _REQUEST, *map(str, descriptors)],
                disk_mb=limits.disk_mb,
                seconds=limits.seconds + GRACE_SECONDS,
                stop=stop,
                descriptors=descriptors,
                environment=environment,
            )
        except jail.Failed as error:
            raise Unavailable(f"The sandbox failed: {shorten(str(error), 300)}.") from error

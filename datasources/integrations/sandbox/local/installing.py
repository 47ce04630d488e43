"""The toolset on this machine: starts installers and follows them, whoever started them."""

import fcntl
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings

from datasources.integrations.sandbox.local import installer
from datasources.integrations.sandbox.protocol import REMINDER_SECONDS, Progress, StillInstalling, Unavailable
from datasources.integrations.sandbox.toolset import Group
from workspace.common.text import shorten
from workspace.runtime.locks import is_free, locked
from workspace.runtime.stop import Stop, Stopped


def folder_of(group: Group) -> Path:
    return settings.DESCANT_RUNTIME / "sandbox" / group.name


def is_installed(group: Group) -> bool:
    receipt = folder_of(group) / installer.RECEIPT
    try:
        return receipt.read_text() == " ".join(group.packages)
    except FileNotFoundError:
        return False


def install(groups: Sequence[Group], stop: Stop, progress: Progress) -> None:
    missing = [group for group in dict.fromkeys(groups) if not is_installed(group)]
    for group in missing:
        _start(group)
    for group in missing:
        try:
            _follow(group, stop, progress)
        except Stopped:
            raise StillInstalling(group.title) from None


def _start(group: Group) -> None:
    folder = folder_of(group)
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Under the first lock, nobody else is trying the second, so only an installer can be holding it.
    with locked(folder.with_suffix(".asking")), folder.with_suffix(".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        if is_installed(group):
            return
        with folder.with_suffix(".log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-u", "-m", installer.__name__, folder, group.prefix, *group.packages],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],  # It holds the lock until it ends, however it ends.
                start_new_session=True,
            )
    threading.Thread(target=process.wait, daemon=True, name="descant-installer").start()


def _follow(group: Group, stop: Stop, progress: Progress) -> None:
    folder, started = folder_of(group), time.monotonic()
    said, said_at = None, started
    while True:
        with locked(folder.with_suffix(".asking")):
            ended = is_free(folder.with_suffix(".lock"))
        if is_installed(group):
            progress(f"Installed {group.title}")
            return
        last = shorten(
            folder.with_suffix(".log").read_text(errors="replace").strip().rpartition("\n")[2], 400
        )
        if ended:
            raise Unavailable(
                f"The sandbox could not install {group.title} from conda-forge: "
                f"{last or 'the installer was interrupted'}. The next run tries again."
            )
        if last != said or time.monotonic() - said_at > REMINDER_SECONDS:
            said, said_at = last, time.monotonic()
            progress(f"Installing {group.title}: {last or 'choosing versions'} ({said_at - started:.0f} s)")
        stop.sleep(0.1)

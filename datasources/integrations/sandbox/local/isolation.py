"""Whether this machine can isolate code, found by trying."""

import math
import platform
import shutil
import subprocess
import sys
import threading
import time

from django.conf import settings

from datasources.integrations.sandbox.local import installing, jail, seccomp
from datasources.integrations.sandbox.protocol import Unavailable
from datasources.integrations.sandbox.toolset import Group
from workspace.runtime.stop import Stop

BUBBLEWRAP = Group("bubblewrap", "bubblewrap", ("bubblewrap>=0.8",))
INSTALL_SECONDS = 20
RETRY_SECONDS = 60

_lock = threading.Lock()
#: By the bwrap on PATH: the one to use or why there is none, and until when that holds.
_verdicts: dict[str | None, tuple[str | Unavailable, float]] = {}


def bubblewrap() -> str:
    """The path of a bwrap that has been seen to work. Raises Unavailable."""
    found = shutil.which("bwrap")
    with _lock:
        if found not in _verdicts or _verdicts[found][1] < time.monotonic():
            try:
                _verdicts[found] = _tried(found), math.inf
            except Unavailable as problem:
                _verdicts[found] = problem, time.monotonic() + RETRY_SECONDS
        verdict = _verdicts[found][0]
    if isinstance(verdict, Unavailable):
        raise Unavailable(str(verdict))
    return verdict


def _tried(found: str | None) -> str:
    if sys.platform != "linux" or platform.machine() not in seccomp.MACHINES:
        raise Unavailable("The local sandbox needs Linux on x86-64 or ARM64. Set DESCANT_SANDBOX=daytona.")
    if any(settings.DESCANT_HOME.is_relative_to(path) for path in jail.LIBRARIES):
        raise Unavailable("DESCANT_HOME is among the machine's libraries, which code can read. Move it.")
    try:
        if not found or b"--size" not in subprocess.run([found, "--help"], capture_output=True).stdout:
            installing.install([BUBBLEWRAP], Stop(INSTALL_SECONDS), lambda line: None)
            found = str(installing.folder_of(BUBBLEWRAP) / "bin/bwrap")
        true = shutil.which("true", path="/usr/bin:/bin") or "/bin/true"
        jail.run(found, ["--ro-bind", true, "/true"], ["/true"], disk_mb=1, seconds=30, stop=Stop())
    except (jail.Failed, OSError) as error:
        raise Unavailable(
            f"bubblewrap can't isolate code on this machine ({error}). "
            "Allow it to make user namespaces, or set DESCANT_SANDBOX=daytona."
        ) from error
    return found

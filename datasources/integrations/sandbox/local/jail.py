"""Runs one command under bubblewrap, in namespaces of its own and on an empty root."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from datasources.integrations.sandbox.guest.messages import MB, NOBODY, WORK
from datasources.integrations.sandbox.local import seccomp
from workspace.runtime.stop import Stop

#: The toolset's programs need the machine's C library.
LIBRARIES = ("/usr/lib", "/usr/lib64", "/lib", "/lib64")
SHARED_MEMORY_MB = 64
_ETC = {
    "/etc/passwd": f"sandbox:x:{NOBODY}:{NOBODY}::{WORK}:/bin/bash\n",
    "/etc/group": f"sandbox:x:{NOBODY}:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n",
}


class Failed(Exception):
    pass


def run(
    bwrap: str,
    options: Sequence[str],
    command: Sequence[str],
    *,
    disk_mb: int,
    seconds: float,
    stop: Stop,
    descriptors: Sequence[int] = (),
    environment: Mapping[str, str] | None = None,
) -> None:
    """Raises Failed or Stopped. Either way, nothing inside is left running."""
    as_root = os.getuid() == 0
    with ExitStack() as stack:
        passed = list(descriptors)

        def holding(data: bytes) -> int:
            stack.callback(os.close, descriptor := os.memfd_create("descant"))
            os.pwrite(descriptor, data, 0)
            passed.append(descriptor)
            return descriptor

        arguments = [bwrap, *_walls(disk_mb), "--seccomp", str(holding(seccomp.program()))]
        for path, text in _ETC.items():
            arguments += ["--perms", "0644", "--file", str(holding(text.encode())), path]
        (info, info_end), (gate_end, gate) = _pipe(stack), _pipe(stack)
        arguments += ["--info-fd", str(info_end.fileno())]
        if as_root:
            # The command starts as root only to become nobody, for which we map both users.
            arguments += ["--userns-block-fd", str(gate_end.fileno())]
            arguments += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        else:
            arguments += ["--block-fd", str(gate_end.fileno()), "--uid", str(NOBODY), "--gid", str(NOBODY)]
        errors = holding(b"")
        process = subprocess.Popen(
            [*arguments, *options, "--remount-ro", "/", "--", *command],
            env=environment or {},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            pass_fds=[*passed, info_end.fileno(), gate_end.fileno()],
            start_new_session=True,
        )
        stack.callback(process.wait)
        info_end.close()
        if said := info.read():
            first = json.loads(said)["child-pid"]
            stack.callback(_kill, process, first)
            if as_root:
                _map_users(first)
            gate.close()
        _wait(process, seconds, stop)
        if process.returncode:
            lines = os.pread(errors, 2**16, 0).decode(errors="replace").strip().splitlines()
            raise Failed(lines[-1] if lines else f"it ended with code {process.returncode}")


def _pipe(stack: ExitStack) -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return stack.enter_context(os.fdopen(reading, "rb")), stack.enter_context(os.fdopen(writing, "wb"))


def _walls(disk_mb: int) -> list[str]:
    walls = "--unshare-all --unshare-user --cap-drop ALL --new-session --die-with-parent --hostname sandbox".split()
    # As the first process, the command can't be killed from inside, and takes all with it when it ends.
    walls += "--as-pid-1 --proc /proc --dev /dev --dir /etc --dir /usr --dir /opt".split()
    # It reads the same, but can't be mapped as shared memory that the limit would miss.
    walls += "--dev-bind /dev/full /dev/zero".split()
    for path in LIBRARIES:
        walls += ["--ro-bind-try", path, path]
    # In memory, because nothing else gives a folder a hard size without privileges.
    for path, megabytes in {WORK: disk_mb, "/tmp": disk_mb, "/dev/shm": SHARED_MEMORY_MB}.items():
        walls += ["--perms", "0777", "--size", str(megabytes * MB), "--tmpfs", path]
    return [*walls, "--remount-ro", "/dev", "--chdir", WORK]


def _map_users(pid: int) -> None:
    try:
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{pid}/{name}").write_text(f"0 0 1\n{NOBODY} {NOBODY} 1\n")
    except OSError as error:
        raise Failed(f"root can't hand the code to user {NOBODY}: {error.strerror}") from error


def _wait(process: subprocess.Popen[bytes], seconds: float, stop: Stop) -> None:
    deadline = time.monotonic() + seconds
    while process.poll() is None:
        if time.monotonic() > deadline:
            raise Failed(f"it did not answer in {seconds:g} s")
        stop.sleep(0.01)


def _kill(process: subprocess.Popen[bytes], first: int) -> None:
    """Not bubblewrap itself, which would then end before the code has."""
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.kill(first, signal.SIGKILL)

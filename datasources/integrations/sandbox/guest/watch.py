"""Runs the code and ends it at the first limit that it passes.

The kernel refuses what lies far beyond a limit. We watch for the limit itself, to add up
the processes and to say which limit it was.
"""

import os
import re
import resource
import select
import signal
import subprocess
import time

from . import processes
from .messages import (
    CERTIFICATES,
    KEPT_BYTES,
    MAX_FILES,
    MAX_PRINTED_BYTES,
    MB,
    OWN,
    PROXIES,
    WORK,
    Job,
    Limits,
    Report,
)

LOOK_SECONDS = 0.03
OPEN_FILES = 256
SPARE_PROCESSES = 8
#: How a back end tells the downloader the way to the registries.
INHERITED = (*PROXIES, *CERTIFICATES)
#: How the languages word a refusal by the kernel or by their own heap.
REFUSALS = {
    "memory": "MemoryError|heap out of memory|cannot allocate (vector|memory|[0-9])|std::bad_alloc",
    "disk": "No space left on device|File too large|File size limit exceeded",
    "processes": "can't start new thread|fork: (retry: )?Resource temporarily unavailable",
}


def sentence(limit: str, limits: Limits) -> str:
    return {
        "time": f"The code was stopped at the time limit of {limits.seconds:g} s.",
        "memory": f"The code was stopped: it needed more than the memory limit of {limits.memory_mb:,} MB.",
        "processes": f"The code was stopped: it passed the limit of {limits.processes} processes and threads.",
        "disk": f"The code reached the disk limit of {limits.disk_mb:,} MB and {MAX_FILES:,} files. "
        "The files that it wrote were removed.",
        "printing": f"The code was stopped: it printed more than the limit of {MAX_PRINTED_BYTES // MB} MB.",
        "cancelled": "The code was told to stop.",
    }[limit]


class Printed:
    def __init__(self) -> None:
        self.size, self._head, self._tail = 0, b"", b""

    def add(self, chunk: bytes) -> None:
        room = KEPT_BYTES // 2 - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-KEPT_BYTES // 2 :]
        self.size += len(chunk)

    def __str__(self) -> str:
        gap = f"\n[… {self.size - KEPT_BYTES:,} bytes left out …]\n" if self.size > KEPT_BYTES else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")


def run(job: Job) -> tuple[Report, str | None]:
    """Also gives the name of the limit that ended it. Nothing that it started is left."""
    cancelled: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, frame: cancelled.append(number))
    child = subprocess.Popen(
        [*job.command, f"{WORK}/{OWN}/{job.file}"],
        env={**{name: os.environ[name] for name in INHERITED if name in os.environ}, **job.environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: _restrict(job.limits),
    )
    assert child.stdout and child.stderr
    stdout, stderr = Printed(), Printed()
    pipes = {child.stdout.fileno(): stdout, child.stderr.fileno(): stderr}
    deadline, next_look = time.monotonic() + job.limits.seconds, 0.0
    exit_code = limit = None
    while exit_code is None and not limit:
        _read(pipes, LOOK_SECONDS if pipes else 0.002)
        exit_code = processes.reap().get(child.pid)
        if exit_code is not None or time.monotonic() >= next_look:
            limit, next_look = _passed(job.limits), time.monotonic() + LOOK_SECONDS
        if exit_code is None and (cancelled or time.monotonic() > deadline):
            limit = "cancelled" if cancelled else "time"
        if stdout.size + stderr.size > MAX_PRINTED_BYTES:
            limit = "printing"
    processes.kill_all()
    while _read(pipes, 0):
        pass
    child.returncode = 128 + signal.SIGKILL if exit_code is None else exit_code
    if exit_code and not limit:
        limit = next((name for name, words in REFUSALS.items() if re.search(words, str(stderr))), None)
    return Report(child.returncode, str(stdout), str(stderr)), limit


def _restrict(limits: Limits) -> None:
    os.nice(10)
    for name, wanted in {
        # Runtimes map much more than they touch.
        resource.RLIMIT_DATA: (2 * limits.memory_mb + 1024) * MB,
        resource.RLIMIT_NPROC: limits.processes + SPARE_PROCESSES,
        resource.RLIMIT_FSIZE: limits.disk_mb * MB,
        resource.RLIMIT_NOFILE: OPEN_FILES,
        resource.RLIMIT_CORE: 0,
    }.items():
        hard = resource.getrlimit(name)[1]
        value = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(name, (value, value))


def _read(pipes: dict[int, Printed], seconds: float) -> bool:
    ready = select.select(list(pipes), [], [], seconds)[0]
    for pipe in ready:
        if chunk := os.read(pipe, 2**16):
            pipes[pipe].add(chunk)
        else:
            del pipes[pipe]
    return bool(ready)


def _passed(limits: Limits) -> str | None:
    family = processes.descendants()
    if sum(status.get("Threads", 1) for status in family.values()) > limits.processes:
        return "processes"
    if processes.use_more_than(limits.memory_mb * 1024, family):
        return "memory"
    for disk in map(os.statvfs, (WORK, "/tmp", "/dev/shm")):
        if not disk.f_bavail or (processes.is_alone() and disk.f_files - disk.f_ffree > MAX_FILES):
            return "disk"
    return None

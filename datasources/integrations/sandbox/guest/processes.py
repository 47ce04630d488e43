"""The code's processes, as /proc shows them."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

Status = dict[str, int]


def is_alone() -> bool:
    """Whether the process table and the disks are the code's alone, as in the local back end."""
    return os.getpid() == 1


def descendants() -> dict[int, Status]:
    """All that the code started: orphans become our children."""
    everyone = {int(name): _status(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208
    family = {os.getpid()}
    while born := {pid for pid, status in everyone.items() if status.get("PPid") in family} - family:
        family |= born
    return {pid: everyone[pid] for pid in family - {os.getpid()}}


def use_more_than(kilobytes: int, processes: dict[int, Status]) -> bool:
    def own(status: Status, resident: int) -> int:
        return resident + status.get("VmSwap", 0) + status.get("VmPTE", 0)

    if sum(own(status, status.get("RssAnon", 0)) for status in processes.values()) <= kilobytes:
        return False
    # Forked workers share pages. Counting each page once is slower, so it only confirms.
    return sum(own(status, _share(pid)) for pid, status in processes.items()) > kilobytes


def reap() -> dict[int, int]:
    """The exit codes, in the shell's style, of children that have ended."""
    codes = {}
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(ended[1])
            codes[ended[0]] = code if code >= 0 else 128 - code
    return codes


def kill_all() -> None:
    while True:
        for pid in [-1] if is_alone() else list(descendants()):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return
        time.sleep(0.005)


def _share(pid: int) -> int:
    if share := _numbers(Path(f"/proc/{pid}/smaps_rollup")).get("Pss_Anon"):
        return share
    return _status(str(pid)).get("RssAnon", 0)  # It hides its map from us, or has just ended.


def _status(pid: str) -> Status:
    status = _numbers(Path("/proc", pid, "status"))
    if "RssAnon" not in status:  # Its first thread has ended; another may hold the memory.
        with suppress(OSError):
            for thread in Path("/proc", pid, "task").iterdir():
                status |= _numbers(thread / "status")
    return status


def _numbers(path: Path) -> Status:
    try:
        lines = [line.split() for line in path.read_bytes().split(b"\n")]
    except OSError:
        return {}
    return {line[0].decode().rstrip(":"): int(line[1]) for line in lines if line[1:] and line[1].isdigit()}

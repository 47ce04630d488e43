"""One job, from the request to the reply.

Arguments: the reply's file, then, where the working folder is not lasting, the files to save it
to and to restore it from. A number is an open descriptor.
"""

import ctypes
import errno
import fcntl
import json
import os
import shutil
import signal
import stat
import sys
import tarfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from . import folder, messages, processes, watch
from .messages import MAX_FILES, MAX_OUTPUTS, MB, NOBODY, OUTPUTS, Contents, Job, Limits, Report

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 1, 4, 36


def main() -> None:
    request = ZipFile(sys.argv[0])
    reply, *saves = (_open(name, mode) for name, mode in zip(sys.argv[1:], ("wb", "wb", "rb"), strict=False))
    _give_up_rights()
    os.chdir(messages.WORK)
    fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX)  # One job at a time.
    fields = json.loads(request.read(messages.JOB))
    job = Job(**{**fields, "limits": Limits(**fields["limits"])})
    if saves[1:]:
        folder.restore(saves[1])
    report, made = _work(job, request)
    with reply, ZipFile(reply, "w") as archive:
        _add_outputs(archive, made, job.limits, report)
        archive.writestr(messages.REPORT, json.dumps(asdict(report)))
    _note_contents()
    if saves:
        with saves[0]:
            folder.save(saves[0])


def _open(name: str, mode: str) -> IO[bytes]:
    return os.fdopen(int(name), mode) if name.isdigit() else Path(name).open(mode)


def _give_up_rights() -> None:
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    if os.getuid() == 0:  # The kernel doesn't hold root to a number of processes.
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    os.umask(0o022)
    prctl = ctypes.CDLL(None).prctl
    # The code has our user id. This keeps it out of our memory and our open files.
    options = {PR_SET_DUMPABLE: 0, PR_SET_CHILD_SUBREAPER: 1}
    if processes.is_alone():
        options[PR_SET_PDEATHSIG] = signal.SIGKILL  # Changing user cleared bubblewrap's.
    if any(prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))) for option, value in options.items()):
        sys.exit("prctl was refused")
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _work(job: Job, request: ZipFile) -> tuple[Report, folder.Listing]:
    before = folder.listing()
    if not _unpack(job, request):
        _remove(folder.listing())
        problem = (
            f"The inputs and packages did not fit in the disk limit of {job.limits.disk_mb:,} MB, "
            "so the working folder was emptied and the code did not run. Run it again."
        )
        return Report(1, problem=problem), {}
    report, limit = watch.run(job)
    after = folder.listing()
    made = folder.changed(before, after)
    if _too_much(after, job.limits):
        limit = "disk"
    if limit == "disk":  # Or the next run would have no room to start.
        _remove(made)
        made = {}
        if _too_much(left := folder.listing(), job.limits):
            _remove(left)
    report.problem = watch.sentence(limit, job.limits) if limit else None
    return report, made


def _unpack(job: Job, request: ZipFile) -> bool:
    """Whether it fitted."""
    try:
        folder.make_folder(Path(OUTPUTS))
        folder.make_folder(Path(job.environment["HOME"]).relative_to(messages.WORK))
        with folder.create(f"{messages.OWN}/{job.file}") as file:
            file.write(job.code.encode())
        for name in request.namelist():
            if name.startswith(f"{messages.INPUTS}/"):
                with request.open(name) as source, folder.create(name.partition("/")[2]) as target:
                    shutil.copyfileobj(source, target)
        if job.manager:
            folder.remove(place := Path(messages.PACKAGE_FOLDERS[job.manager]))
            with (
                request.open(messages.PACKAGES) as source,
                tarfile.open(fileobj=source, mode="r|") as archive,
            ):
                archive.extractall(place, filter="data")
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        return False
    return not _too_much(folder.listing(), job.limits)


def _too_much(entries: folder.Listing, limits: Limits) -> bool:
    return len(entries) > MAX_FILES or folder.size_of(entries) >= limits.disk_mb * MB


def _remove(entries: folder.Listing) -> None:
    for name in reversed(entries):
        folder.remove(Path(name))


def _add_outputs(archive: ZipFile, made: folder.Listing, limits: Limits, report: Report) -> None:
    room, left_out = limits.output_mb * MB, 0
    for name, entry in sorted(made.items()):
        if entry.kind != stat.S_IFREG or not name.startswith(f"{OUTPUTS}/"):
            continue
        if entry.size > room or len(archive.filelist) == MAX_OUTPUTS or not messages.is_plain_path(name):
            left_out += 1
            continue
        room -= entry.size
        with Path(name).open("rb") as source, archive.open(name, "w", force_zip64=True) as target:
            shutil.copyfileobj(source, target)
    if left_out:
        note = (
            f"{left_out:,} of the files in {OUTPUTS}/ could not be taken: a run may give {MAX_OUTPUTS} files "
            f"with plain names, and {limits.output_mb:,} MB in all."
        )
        report.problem = f"{report.problem} {note}" if report.problem else note


def _note_contents() -> None:
    files = {name for name, entry in folder.listing().items() if entry.kind == stat.S_IFREG}
    packages = {}
    for manager, place in messages.PACKAGE_FOLDERS.items():
        if (asked := f"{place}/{messages.ASKED}") in files:
            with Path(asked).open(errors="replace") as names:
                packages[manager] = names.read(2**14).split()
    contents = Contents(packages)
    with folder.create(messages.CONTENTS) as file:
        file.write(json.dumps(asdict(contents)).encode())

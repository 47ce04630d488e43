"""Sends a job into a sandbox and reads what comes back, which is not trusted.

Only these two zips cross. The host never opens a path that code could have made.
"""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast
from zipfile import ZIP_STORED, BadZipFile, ZipFile

from pydantic import TypeAdapter, ValidationError

from datasources.integrations.sandbox import guest, toolset
from datasources.integrations.sandbox.guest import messages
from datasources.integrations.sandbox.guest.messages import MB, OUTPUTS, WORK, Contents, Job, Limits, Report
from datasources.integrations.sandbox.protocol import Box, Execution, Output, Unavailable, reply_bytes
from workspace.common.errors import Problem
from workspace.common.text import shorten, storable
from workspace.runtime.stop import Stop

Files = Mapping[str, Callable[[], BinaryIO]]
GUEST = Path(guest.__file__).parent

_PIP_FOLDER = f"{WORK}/{messages.PACKAGE_FOLDERS['pip']}"
_PROGRAMS = [f"{group.prefix}/bin" for group in toolset.GROUPS.values()]
ENVIRONMENT = {
    "PATH": ":".join([*_PROGRAMS, f"{_PIP_FOLDER}/bin", f"{WORK}/node_modules/.bin"]),
    "HOME": f"{WORK}/{messages.OWN}/home",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONPATH": f"{WORK}:{_PIP_FOLDER}",
    "MPLBACKEND": "Agg",
    # Each would start a thread for every core of the machine.
    **dict.fromkeys(("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS"), "2"),
}


def contents_of(box: Box) -> Contents:
    try:
        return TypeAdapter(Contents).validate_json(box.contents())
    except ValidationError:
        return Contents()


@contextmanager
def execute(box: Box, job: Job, files: Files, stop: Stop) -> Iterator[Execution]:
    with tempfile.TemporaryDirectory(prefix="descant-sandbox-") as folder, ExitStack() as stack:
        request, reply = Path(folder, "request.zip"), Path(folder, "reply.zip")
        _write(request, job, files, stop)
        box.run(request, reply, job.limits, stop)
        request.unlink()
        try:
            execution = _read(stack.enter_context(ZipFile(reply)), job.limits)
        except (BadZipFile, KeyError, ValueError) as error:
            raise Unavailable("The sandbox's reply could not be read. Try again.") from error
        yield execution


def _write(request: Path, job: Job, files: Files, stop: Stop) -> None:
    room = job.limits.disk_mb * MB
    with ZipFile(request, "w") as archive:
        archive.writestr("__main__.py", "from guest.main import main\nmain()\n")
        for module in GUEST.glob("*.py"):
            archive.writestr(f"guest/{module.name}", module.read_bytes())
        archive.writestr(messages.JOB, json.dumps(asdict(job)))
        for name, opener in files.items():
            with opener() as source, archive.open(name, "w", force_zip64=True) as target:
                while chunk := source.read(MB):
                    stop.check()
                    if (room := room - target.write(chunk)) < 0:
                        raise Problem(
                            f"The input files are larger than the sandbox's disk of {job.limits.disk_mb:,} MB."
                        )


def _read(archive: ZipFile, limits: Limits) -> Execution:
    members = archive.infolist()
    if (
        len(members) > messages.MAX_OUTPUTS + 1
        or sum(member.file_size for member in members) > reply_bytes(limits)
        or archive.getinfo(messages.REPORT).file_size > MB
        or any(
            each.compress_type != ZIP_STORED or not messages.is_plain_path(each.filename) for each in members
        )
    ):
        raise ValueError("the reply breaks its limits")
    report = TypeAdapter(Report).validate_json(archive.read(messages.REPORT))
    outputs = [
        Output(
            member.filename.removeprefix(f"{OUTPUTS}/"),
            member.file_size,
            cast(Callable[[], BinaryIO], partial(archive.open, member)),
        )
        for member in members
        if member.filename.startswith(f"{OUTPUTS}/")
    ]
    return Execution(
        report.exit_code,
        _text(report.stdout),
        _text(report.stderr),
        _text(report.problem) if report.problem else None,
        outputs,
    )


def _text(text: str) -> str:
    return shorten(storable(text), messages.KEPT_BYTES + 100)

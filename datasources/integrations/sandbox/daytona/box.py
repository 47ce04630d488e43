"""One job in a running Daytona sandbox."""

import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from daytona import DaytonaError, v2

from datasources.integrations.sandbox import toolset
from datasources.integrations.sandbox.daytona.client import WAIT_SECONDS
from datasources.integrations.sandbox.guest.messages import CONTENTS, WORK, Limits
from datasources.integrations.sandbox.protocol import (
    GRACE_SECONDS,
    MAX_CONTENTS_BYTES,
    Unavailable,
    reply_bytes,
)
from workspace.runtime.stop import Stop

#: For the guest to kill what the code started, before it is killed itself.
DYING_SECONDS = 5


@dataclass(frozen=True)
class DaytonaBox:
    sandbox: v2.Sandbox

    def contents(self) -> bytes:
        try:
            return self.sandbox.fs.read_bytes(f"{WORK}/{CONTENTS}", max_response_bytes=MAX_CONTENTS_BYTES)
        except (v2.NotFoundError, v2.BadRequestError, v2.PayloadTooLargeError, v2.FileReadFailedError):
            return b""  # Absent, or spoiled by the code.

    def run(self, request: Path, reply: Path, limits: Limits, stop: Stop) -> None:
        there = f"/tmp/descant-{secrets.token_hex(8)}"
        try:
            with stop.interrupting((cancel := threading.Event()).set):
                self.sandbox.fs.upload_file(request, f"{there}/request.zip", cancel=cancel)
                self._execute(f"{there}/request.zip", f"{there}/reply.zip", limits, stop)
                if self.sandbox.fs.stat(f"{there}/reply.zip").size > reply_bytes(limits) + MAX_CONTENTS_BYTES:
                    raise Unavailable("The sandbox's reply is too large.")
                self.sandbox.fs.download_file(f"{there}/reply.zip", reply, cancel=cancel)
        except v2.TransferCancelledError:
            stop.check()
            raise
        finally:
            with suppress(DaytonaError):
                self.sandbox.fs.remove(there, recursive=True)

    def _execute(self, request: str, reply: str, limits: Limits, stop: Stop) -> None:
        process = self.sandbox.process.start(
            argv=[toolset.PYTHON, "-I", "-X", "utf8", request, reply],
            execution_timeout=limits.seconds + GRACE_SECONDS,
        )
        late = Stop(limits.seconds + GRACE_SECONDS)
        try:
            while (ended := process.wait(timeout=WAIT_SECONDS)).reason == "timed_out" and late.remaining:
                stop.check()
        except BaseException:
            with suppress(DaytonaError):
                process.kill(escalate_after=DYING_SECONDS)
                process.wait(timeout=DYING_SECONDS)
            raise
        if ended.exit_code != 0:
            how = f"exit code {ended.exit_code}" if ended.reason == "exited" else ended.reason
            raise Unavailable(f"The Daytona sandbox did not finish the run ({how}). Try again.")

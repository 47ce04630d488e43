"""The whole toolset as one image, because a Daytona sandbox can't change its image."""

import shlex
import time
from contextlib import suppress

from daytona import DaytonaV2Client, v2

from datasources.integrations.sandbox import toolset
from datasources.integrations.sandbox.daytona.client import WAIT_SECONDS
from datasources.integrations.sandbox.guest.messages import WORK
from datasources.integrations.sandbox.protocol import REMINDER_SECONDS, Progress, StillInstalling, Unavailable
from workspace.common.text import digest, shorten
from workspace.runtime.stop import Stop, Stopped

_CREATE = "micromamba create --yes --override-channels --channel conda-forge --prefix"
DOCKERFILE = "\n".join(
    [
        "FROM mambaorg/micromamba:2",
        "USER root",
        *(
            f"RUN {_CREATE} {shlex.join([group.prefix, *group.packages])} && micromamba clean --all --yes"
            for group in toolset.GROUPS.values()
        ),
        f"RUN mkdir --mode=777 {WORK}",
    ]
)
NAME = f"descant-toolset-{digest(DOCKERFILE)[:12]}"


def find(client: DaytonaV2Client) -> v2.Image | None:
    try:
        return client.images.get(NAME)
    except v2.NotFoundError:
        return None


def build(client: DaytonaV2Client, stop: Stop, progress: Progress) -> None:
    if not (image := find(client)):
        try:
            image = client.images.build(v2.ImageBuilder.from_dockerfile(DOCKERFILE), name=NAME)
        except v2.ConflictError:  # By another worker, just now.
            image = client.images.get(NAME)
    started, reminders = time.monotonic(), 0
    while image.status != "ready":
        if image.status in ("failed", "error"):
            with suppress(v2.NotFoundError):
                client.images.delete(image.id)
            raise Unavailable(
                f"Daytona could not build the toolset's image: {shorten(image.error or 'no reason given', 300)}. "
                "The next run tries again."
            )
        if (seconds := time.monotonic() - started) >= reminders * REMINDER_SECONDS:
            reminders += 1
            progress(f"Daytona is building the toolset's image ({seconds:.0f} s)")
        try:
            stop.check()
        except Stopped:
            raise StillInstalling("its toolset") from None
        with suppress(v2.RequestTimeoutError):
            image = client.images.get(image.id, wait="ready", timeout=WAIT_SECONDS)

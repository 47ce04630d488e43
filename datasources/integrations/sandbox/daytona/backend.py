"""The Daytona back end. A sandbox is found by its name, so workers share nothing but the account."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from daytona import DaytonaError, DaytonaV2Client, v2
from django.conf import settings

from datasources.integrations.sandbox import toolset
from datasources.integrations.sandbox.daytona import image
from datasources.integrations.sandbox.daytona.box import DaytonaBox
from datasources.integrations.sandbox.daytona.client import WAIT_SECONDS, connected
from datasources.integrations.sandbox.guest.messages import Limits
from datasources.integrations.sandbox.protocol import GRACE_SECONDS, Box, Key, Progress, Unavailable
from workspace.common.text import digest
from workspace.runtime.stop import Stop

IDLE_SECONDS = 300
START_SECONDS = 120
#: Daytona demands an end to even a busy sandbox's time awake.
AWAKE_SECONDS = 6 * 3600
#: Beyond the code's own, for the system and the guest.
SPARE_MEMORY_MB = 512


def unavailable() -> str | None:
    return None if settings.DAYTONA_API_KEY else "DAYTONA_API_KEY is not set."


def missing() -> list[toolset.Group]:
    with connected() as client:
        found = image.find(client)
    return [] if found and found.status == "ready" else list(toolset.GROUPS.values())


def install(groups: Sequence[toolset.Group], stop: Stop, progress: Progress) -> None:
    with connected() as client:
        image.build(client, stop, progress)


@contextmanager
def sandbox(key: Key, limits: Limits, stop: Stop) -> Iterator[Box]:
    with connected() as client:
        try:
            awake = _woken(_get_or_create(client, key, limits), stop)
        except v2.SandboxTerminalStateError as broken:  # It keeps its name until it is deleted.
            with suppress(v2.NotFoundError):
                _delete(client.get(broken.sandbox_id))
            awake = _woken(_get_or_create(client, key, limits), stop)
        yield DaytonaBox(awake)


@contextmanager
def downloader(limits: Limits, stop: Stop) -> Iterator[Box]:
    with connected() as client:
        made = client.create(
            image.NAME,
            user="root",
            persistent=False,
            resources=_resources(limits),
            network_policy={"block_all": False},
            # In case this worker dies.
            lifecycle_policy={
                "timeout_seconds": START_SECONDS + math.ceil(limits.seconds) + 2 * GRACE_SECONDS,
                "on_timeout": "delete",
            },
            wait_seconds=WAIT_SECONDS,
        )
        try:
            yield DaytonaBox(_woken(made, stop))
        finally:
            with suppress(DaytonaError):
                _delete(made)


def resting() -> dict[Key, float]:
    if unavailable():
        return {}
    used: dict[Key, float] = {}
    busy = set()
    with connected() as client:
        for each in _labelled(client, {"descant": settings.DESCANT_NAMESPACE}):
            labels = each.labels or {}
            key = Key(labels.get("tenant", ""), labels.get("conversation", ""))
            if each.state not in ("stopped", "paused", "error"):
                busy.add(key)
            elif moment := each.stopped_at or each.updated_at:
                used[key] = max(used.get(key, 0), moment.timestamp())
    return {key: moment for key, moment in used.items() if key not in busy}


def discard(key: Key) -> None:
    if not unavailable():
        with connected() as client:
            for each in _labelled(client, _labels(key)):
                _delete(each)


def _labels(key: Key) -> dict[str, str]:
    return {"descant": settings.DESCANT_NAMESPACE, **key._asdict()}


def _resources(limits: Limits) -> v2.Resources:
    return v2.Resources(cpu_max=1, memory_max_mib=limits.memory_mb + SPARE_MEMORY_MB)


def _get_or_create(client: DaytonaV2Client, key: Key, limits: Limits) -> v2.Sandbox:
    lifecycle: v2.LifecyclePolicyOptions = {
        "idle_expiry_seconds": IDLE_SECONDS,
        "on_idle_timeout": "stop",
        "timeout_seconds": AWAKE_SECONDS,
        "on_timeout": "stop",
    }
    # Daytona refuses a name that comes again with other arguments, so they are part of it.
    name = f"descant-{digest(_labels(key), image.NAME, _resources(limits), lifecycle)}"
    return client.create(
        image.NAME,
        name=name,
        labels=_labels(key),
        user="root",
        persistent=True,
        resources=_resources(limits),
        network_policy={"block_all": True},
        lifecycle_policy=lifecycle,
        wait_seconds=WAIT_SECONDS,
    )


def _woken(box: v2.Sandbox, stop: Stop) -> v2.Sandbox:
    deadline = time.monotonic() + START_SECONDS
    while box.state != "started":
        stop.check()
        if time.monotonic() > deadline:
            raise Unavailable(f"The Daytona sandbox did not start in {START_SECONDS} s. Try again shortly.")
        try:
            if box.state in ("stopped", "paused"):
                box.start(timeout=WAIT_SECONDS)
            else:
                box.wait(until=["started", "stopped", "paused"], timeout=WAIT_SECONDS)
        except v2.SandboxTerminalStateError:
            raise
        except (v2.RequestTimeoutError, v2.ConflictError):  # Still on its way, or another worker started it.
            stop.sleep(0.1)
            box.refresh_data()
    return box


def _labelled(client: DaytonaV2Client, labels: dict[str, str]) -> list[v2.Sandbox]:
    page = client.search(labels=labels)
    found = list(page.items)
    while page.next_cursor:
        page = client.search(labels=labels, cursor=page.next_cursor)
        found += page.items
    return [each for each in found if each.state not in ("destroying", "destroyed")]


def _delete(box: v2.Sandbox) -> None:
    # Once asked, it goes without our waiting.
    with suppress(v2.NotFoundError, v2.RequestTimeoutError):
        box.delete(timeout=WAIT_SECONDS)

"""The only way to a sandbox. Synchronous, and safe to use from any thread."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import MappingProxyType
from typing import cast
from uuid import UUID

from django.conf import settings

from datasources.integrations.sandbox import exchange, toolset
from datasources.integrations.sandbox import packages as installs
from datasources.integrations.sandbox.exchange import Files
from datasources.integrations.sandbox.guest import messages
from datasources.integrations.sandbox.guest.messages import Job, Limits
from datasources.integrations.sandbox.protocol import Backend, Execution, Key, Output, Progress, Unavailable
from datasources.integrations.sandbox.toolset import LANGUAGES
from workspace.common.errors import Problem
from workspace.common.text import digest, shorten, storable
from workspace.runtime.stop import Stop
from workspace.tenants.models import Tenant

__all__ = [
    "LANGUAGES",
    "Execution",
    "Output",
    "backend",
    "discard",
    "needing_approval",
    "run",
    "stop_idle",
    "unavailable",
]

MAX_CODE_CHARS = 200_000
MAX_INPUTS = 1_000
_RESERVED = (messages.OUTPUTS, messages.OWN, messages.PACKAGE_FOLDERS["npm"])


def unavailable() -> str | None:
    """Why no code can run here."""
    return _not_configured() or _configured().unavailable()


def backend() -> Backend:
    if reason := unavailable():
        raise Unavailable(f"The code sandbox is off. {reason}")
    return _configured()


@contextmanager
def run(
    tenant: Tenant,
    conversation_id: UUID | int | str,
    language: str,
    code: str,
    *,
    packages: Sequence[str] = (),
    approved: Collection[str] = (),
    inputs: Files = MappingProxyType({}),
    stop: Stop,
    progress: Progress,
) -> Iterator[Execution]:
    """Raises Problem if the code could not be run, and Stopped, having killed it, if `stop` says so.

    `approved` has the packages that a person has allowed in this conversation, besides the listed ones.
    """
    _check(language, code, inputs)
    if refused := needing_approval(language, packages, approved):
        raise Problem(f"Nobody has approved the installation of {', '.join(refused)}.")
    chosen, spoken, limits = backend(), LANGUAGES[language], _limits()
    chosen.install(toolset.needed(language, code), stop, progress)
    with ExitStack() as until_read:
        with ExitStack() as until_run:
            box = until_run.enter_context(chosen.sandbox(_key(tenant, conversation_id), limits, stop))
            until_run.enter_context(_turn(stop))
            contents = exchange.contents_of(box)
            # Sent every time: a name may now stand for other content, and code can change its copy.
            files = {f"{messages.INPUTS}/{name}": content for name, content in inputs.items()}
            installed = contents.packages.get(spoken.manager or "", [])
            if manager := spoken.manager if set(packages) - set(installed) else None:
                wanted = installs.merged(manager, installed, packages, approved)
                progress(f"Installing {', '.join(packages)} with {manager}")
                files[messages.PACKAGES] = until_run.enter_context(
                    installs.fetched(chosen, manager, wanted, limits, stop)
                )
            command = spoken.command.format(heap=limits.memory_mb * 3 // 4).split()
            job = Job(command, spoken.file, storable(code), exchange.ENVIRONMENT, limits, manager)
            execution = until_read.enter_context(exchange.execute(box, job, files, stop))
        yield execution


def needing_approval(language: str, packages: Sequence[str], approved: Collection[str]) -> list[str]:
    """Raises Problem for what could never be installed."""
    installs.check(manager := LANGUAGES[language].manager, packages)
    return installs.unlisted(manager, packages, approved) if manager else []


def discard(tenant: Tenant, conversation_id: UUID | int | str) -> None:
    if not _not_configured():
        _configured().discard(_key(tenant, conversation_id))


def stop_idle() -> None:
    """Removes the sandboxes unused for too long, and each tenant's oldest beyond its share."""
    if _not_configured():
        return
    chosen, kept = _configured(), Counter[str]()
    oldest = time.time() - settings.DESCANT_SANDBOX_KEEP_HOURS * 3600
    for key, used_at in sorted(chosen.resting().items(), key=lambda pair: -pair[1]):
        kept[key.tenant] += 1
        if used_at < oldest or kept[key.tenant] > settings.DESCANT_SANDBOXES_PER_TENANT:
            chosen.discard(key)


def _not_configured() -> str | None:
    if settings.DESCANT_SANDBOX == "off":
        return "DESCANT_SANDBOX is `off`."
    if settings.DESCANT_SANDBOX == "daytona" and not find_spec("daytona"):
        return "Daytona's SDK is missing. In Descant's folder, run `pip install '.[daytona]'`."
    return None


def _configured() -> Backend:
    # By name, so that Daytona's SDK is imported only where it is used.
    return cast(Backend, import_module(f"{__package__}.{settings.DESCANT_SANDBOX}.backend"))


def _key(tenant: Tenant, conversation_id: UUID | int | str) -> Key:
    return Key(str(tenant.pk), digest(str(conversation_id)))


def _limits() -> Limits:
    return Limits(
        seconds=settings.DESCANT_SANDBOX_SECONDS,
        memory_mb=settings.DESCANT_SANDBOX_MEMORY_MB,
        processes=settings.DESCANT_SANDBOX_PROCESSES,
        disk_mb=settings.DESCANT_SANDBOX_DISK_MB,
        output_mb=settings.DESCANT_SANDBOX_OUTPUT_MB,
    )


def _check(language: str, code: str, inputs: Files) -> None:
    if language not in LANGUAGES:
        raise Problem(f"The sandbox runs {', '.join(LANGUAGES)}; not `{shorten(storable(language), 40)}`.")
    if len(code) > MAX_CODE_CHARS:
        raise Problem(f"The code is longer than {MAX_CODE_CHARS:,} characters.")
    if len(inputs) > MAX_INPUTS:
        raise Problem(f"A run may have at most {MAX_INPUTS:,} input files.")
    for name in inputs:
        if not messages.is_plain_path(name) or name.partition("/")[0] in _RESERVED:
            raise Problem(f"`{shorten(storable(name), 80)}` can't be the name of an input file.")


_making_turns = threading.Lock()


@cache
def _turns(count: int) -> threading.Semaphore:
    return threading.Semaphore(count)


@contextmanager
def _turn(stop: Stop) -> Iterator[None]:
    with _making_turns:
        turns = _turns(settings.DESCANT_SANDBOXES_AT_ONCE)
    while not turns.acquire(timeout=0.05):
        stop.check()
    try:
        yield
    finally:
        turns.release()

"""pip and npm packages: fetched by a sandbox that has the network, for one that has not."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

from django.conf import settings

from datasources.integrations.sandbox import exchange
from datasources.integrations.sandbox.guest.messages import ASKED, INPUTS, Job, Limits
from datasources.integrations.sandbox.listed import listed
from datasources.integrations.sandbox.protocol import Backend
from workspace.common.errors import Problem
from workspace.common.text import shorten, storable
from workspace.runtime.stop import Stop

MAX_PACKAGES = 30
MAX_NAME_CHARS = 150
SECONDS = 180
#: The installers' own needs, whatever the code is allowed.
MEMORY_MB, PROCESSES = 1024, 128

_WORD = r"[A-Za-z0-9][\w.-]*"
_VERSION = r"\d[\w.*+-]*"
_SHAPES = {
    "pip": rf"(?P<name>{_WORD})(\[{_WORD}(,{_WORD})*\])?([=<>~!]=?{_VERSION}(,[=<>~!]=?{_VERSION})?)?",
    "npm": rf"(?P<name>(@{_WORD}/)?{_WORD})(@([\^~]?{_VERSION}|latest))?",
}
_EXAMPLES = {"pip": "`humanize` or `humanize==4.9.0`", "npm": "`dayjs` or `dayjs@1.11.13`"}
_PUBLIC_REGISTRIES = {
    "pip": ["https://pypi.org", "https://files.pythonhosted.org"],
    "npm": ["https://registry.npmjs.org"],
}
#: Both installers take a name that ends like this for a file.
_ARCHIVE = re.compile(r"\.(whl|zip|tar|t[gbxl]z|tar\.\w+)($|[\[=<>~!@])", re.I)


def name_of(manager: str, package: str) -> str | None:
    """Without its version. None for a URL, a path, an option or anything else."""
    if len(package) > MAX_NAME_CHARS or _ARCHIVE.search(package):
        return None
    if not (match := re.fullmatch(_SHAPES[manager], package, re.A)):
        return None
    return re.sub(r"[-_.]+", "-", match["name"]).lower() if manager == "pip" else match["name"]


def check(manager: str | None, packages: Sequence[str]) -> None:
    for package in packages:
        if not manager:
            raise Problem("Packages can be installed only for Python, JavaScript and TypeScript.")
        if not name_of(manager, package):
            raise Problem(
                f"`{shorten(storable(package), 80)}` is not the name of a package for {manager}. "
                f"Give a name, with a version if you like, such as {_EXAMPLES[manager]}."
            )


def unlisted(manager: str, packages: Sequence[str], approved: Collection[str]) -> list[str]:
    """Those that nobody has agreed to. A version makes no difference."""
    allowed = {name_of(manager, each) for each in (*listed(manager), *approved)} - {None}
    return [each for each in packages if name_of(manager, each) not in allowed]


def merged(
    manager: str, installed: Sequence[str], asked: Sequence[str], approved: Collection[str]
) -> list[str]:
    """All are fetched together, so that their versions agree. Code can edit `installed`, so it is checked."""
    planted = unlisted(manager, installed, approved)
    by_name = {name_of(manager, each): each for each in (*installed, *asked) if each not in planted}
    if len(by_name) > MAX_PACKAGES:
        raise Problem(f"A conversation may install at most {MAX_PACKAGES} packages with {manager}.")
    return list(by_name.values())


@contextmanager
def fetched(
    backend: Backend, manager: str, packages: Sequence[str], limits: Limits, stop: Stop
) -> Iterator[Callable[[], BinaryIO]]:
    """Yields the opener of an archive of the installed packages."""
    limits = replace(
        limits, seconds=SECONDS, memory_mb=MEMORY_MB, processes=PROCESSES, output_mb=limits.disk_mb
    )
    variable, own = {
        "pip": ("PIP_INDEX_URL", settings.DESCANT_SANDBOX_PIP_INDEX),
        "npm": ("npm_config_registry", settings.DESCANT_SANDBOX_NPM_REGISTRY),
    }[manager]
    registry = [own, *settings.DESCANT_SANDBOX_REGISTRY_FILES] if own else _PUBLIC_REGISTRIES[manager]
    environment = {
        **exchange.ENVIRONMENT,
        **({variable: own} if own else {}),
        "REGISTRY": " ".join(registry),
        "MANAGER": manager,
        "NAMES": " ".join(packages),
        "ASKED": ASKED,
    }
    job = Job(["python", "-I"], "fetch.py", (exchange.GUEST / "fetch.py").read_text(), environment, limits)
    files: exchange.Files = {
        f"{INPUTS}/registry_proxy.py": lambda: (exchange.GUEST / "registry_proxy.py").open("rb")
    }
    with backend.downloader(limits, stop) as box, exchange.execute(box, job, files, stop) as execution:
        if execution.exit_code or not execution.outputs:
            rule = "Only wheels can be installed. " if manager == "pip" else ""
            reason = execution.problem or execution.stderr.strip()[-1500:]
            raise Problem(f"{manager} could not install {', '.join(packages)}. {rule}{reason}")
        yield execution.outputs[0].open

"""Downloads packages into outputs/packages.tar, and runs none of their code.

A job of its own, in a sandbox that has the network and none of a tenant's files.
The environment gives the MANAGER, the NAMES, the REGISTRY's URLs, and the file in which to note what was
ASKED for. registry_proxy.py is in the working folder.
"""

import json
import os
import runpy
import subprocess
import sys
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

TARGET = Path("/tmp/packages")
# `--only-binary` doesn't cover a dependency given by URL. Building one takes a child process.
PIP = """
import runpy, sys
def refuse(event, arguments):
    if event == "subprocess.Popen":
        raise PermissionError("only wheels can be installed")
sys.addaudithook(refuse)
runpy.run_module("pip", run_name="__main__")
"""


Call = Callable[..., None]


def call_through(proxy: Any, *command: str) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment |= dict.fromkeys(("http_proxy", "https_proxy"), proxy.url)
    if code := subprocess.call(command, cwd=TARGET, env=environment):
        for host in sorted(proxy.refused):
            print(f"It needs something from {host}, which is not the registry.", file=sys.stderr)
        sys.exit(code)


def pip(names: list[str], call: Call) -> Path:
    install = [sys.executable, "-I", "-c", PIP, "install", "--only-binary=:all:", "--no-cache-dir", "--quiet"]
    install += ["--no-input", "--disable-pip-version-check", "--retries=2"]
    # In two steps, because `--target` alone would fetch again what the toolset has.
    call(*install, "--dry-run", "--report=/tmp/plan.json", "--", *names)
    plan = [item["metadata"] for item in json.loads(Path("/tmp/plan.json").read_bytes())["install"]]
    if plan:
        call(
            *install,
            "--no-deps",
            "--target=.",
            "--",
            *(f"{each['name']}=={each['version']}" for each in plan),
        )
    return TARGET


def npm(names: list[str], call: Call) -> Path:
    (TARGET / "package.json").write_text("{}")
    safely = ["--ignore-scripts", "--allow-git=none"]
    quietly = ["--no-audit", "--no-fund", "--no-update-notifier", "--fetch-retries=0", "--loglevel=error"]
    call("npm", "install", *safely, *quietly, "--cache=/tmp/cache", "--", *names)
    return TARGET / "node_modules"


def main() -> None:
    TARGET.mkdir()
    names = os.environ["NAMES"].split()
    proxy = runpy.run_path("registry_proxy.py")["RegistryProxy"](os.environ["REGISTRY"].split())
    installed = {"pip": pip, "npm": npm}[os.environ["MANAGER"]](names, partial(call_through, proxy))
    (installed / os.environ["ASKED"]).write_text("\n".join(names))
    with tarfile.open("outputs/packages.tar", "w") as archive:
        archive.add(installed, ".")


if __name__ == "__main__":
    main()

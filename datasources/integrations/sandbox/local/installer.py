"""Installs one group. A process of its own, so that it outlasts the step and the worker that asked.

What it prints is shown as progress, and its last line explains a failure.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from workspace.runtime import conda

RECEIPT = "installed"


def main(prefix: Path, seen_at: str, packages: list[str]) -> None:
    os.umask(0o022)  # Code runs as another user.
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        conda.install(packages, prefix, lambda line: print(f"downloading {line}"), seen_at=seen_at)
    except Exception as error:  # py-rattler's errors share no base class.
        sys.exit(" ".join(str(error).split()))
    if "bash" in packages:  # This folder is the sandbox's /bin.
        (prefix / "bin/sh").symlink_to("bash")
    if "pip" in packages:
        # The toolset is read-only in a sandbox, so Python would compile every import on every run.
        print("compiling")
        compile_all = [
            "-I",
            "-m",
            "compileall",
            "-qq",
            "-j2",
            "-x",
            "/tests?/",
            "-s",
            str(prefix),
            "-p",
            seen_at,
        ]
        library = next(path for path in prefix.glob("lib/python3.*") if not path.is_symlink())
        subprocess.run([prefix / "bin/python", *compile_all, library], capture_output=True, check=False)
    (prefix / RECEIPT).write_text(" ".join(packages))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])

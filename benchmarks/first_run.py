"""Times `./scripts/demo --ask` in fresh clones with empty caches, now and at an earlier commit, and then again."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[1]
QUESTION = "How many leads did we get last week?"
LATER_RUNS = 3


def timed(folder: Path) -> float:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("DESCANT_", "ANTHROPIC_", "PYTHON"))
    }
    caches = {"DESCANT_HOME": folder / "home", "XDG_CACHE_HOME": folder / "cache", "HF_HOME": folder / "hub"}
    env = kept | {name: str(path) for name, path in caches.items()}
    started = time.perf_counter()
    done = subprocess.run(
        [folder / "clone/scripts/demo", "--ask", QUESTION], env=env, capture_output=True, text=True
    )
    assert "leads** last week" in done.stdout, done.stderr
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="950af14", metavar="COMMIT")
    commits = ["HEAD", parser.parse_args().against]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch) / str(number) for number in range(len(commits))]
        for commit, folder in zip(commits, folders, strict=True):
            subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
            subprocess.run(["git", "-C", folder / "clone", "checkout", "--quiet", commit], check=True)
        first = [timed(folder) for folder in folders]
        later = [[timed(folder) for folder in folders] for _ in range(LATER_RUNS)]
    for name, (ours, theirs) in (("First run", first), ("Later runs", map(median, zip(*later, strict=True)))):
        print(f"{name}: {ours:.1f} s, against {theirs:.1f} s: {ours / theirs:.2f} times")


if __name__ == "__main__":
    main()

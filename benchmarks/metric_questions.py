"""Puts model-labelled questions about Fieldhand's metrics to a running Descant, and counts those that need no model."""

import argparse
import os
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import django
import yaml

from agents.evals.scripted import Say
from tests.support import fieldhand
from tests.support.databases import new_database
from tests.support.throwaway import throwaway_stack


def mark(name: str, show: bool) -> Counter[str]:
    """What each question is read as, on the day that its labels were written for."""
    from tests.support import metric_questions  # Django must be set up first.

    counts = Counter[str]()
    for item in metric_questions.labelled(name):
        bodies = metric_questions.understood(item["question"])
        verdict = (
            "to the model" if not bodies else "right" if metric_questions.is_right(item, bodies) else "wrong"
        )
        counts[verdict] += 1
        if verdict == "wrong" or (show and verdict != "right" and name == "plain"):
            print(f"  {verdict}: {item['question']} {bodies or ''}")
    print(f"{name}: {dict(counts)}")
    return counts


def timed(folder: Path) -> None:
    from tests.support import metric_questions

    declared: dict[str, Any] = {}
    for name in ("descant.yaml", "metrics.yaml"):
        declared |= yaml.safe_load((fieldhand.FOLDER / name).read_text())
    with throwaway_stack() as (stack, urls):
        fieldhand.load(url := new_database(urls["postgres"], "fieldhand"), folder)
        (file := stack.home / "metrics.yaml").write_text(yaml.safe_dump(declared, sort_keys=False))
        stack.descant("apply", file, env={"FIELDHAND_URL": url})
        stack.script, client = (
            lambda prompt: Say("From the model."),
            stack.client("nordwind", "owner@acct1.example"),
        )
        times, unverified = [], 0
        for item in metric_questions.labelled("plain"):
            with client.socket(conversation := client.conversation()) as socket:
                started = time.perf_counter()
                socket.send(type="message", text=item["question"])
                answer = socket.until("finalize")[-1]["data"]
                socket.until("done")
                if answer["engine"] == "verified":
                    times.append(1000 * (time.perf_counter() - started))
                    unverified += sum(not figure["verified"] for figure in answer["figures"])
            client.http.delete(f"conversations/{conversation}")
        print(
            f"{len(times)} answered with no model, {unverified} figures unverified. From send to done: "
            f"median {median(times):.0f} ms, p95 {quantiles(times, n=20)[-1]:.0f} ms"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=fieldhand.FOLDER, help="with Fieldhand's generate.sql")
    parser.add_argument(
        "--misses", action="store_true", help="only read the questions, and list those left to the model"
    )
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    django.setup()
    wrong = sum(mark(name, options.misses)["wrong"] for name in ("plain", "near_misses"))
    if not options.misses:
        timed(options.folder)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

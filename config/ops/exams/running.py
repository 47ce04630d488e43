"""An exam, or a comparison of two, from the command line."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.utils import timezone
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from agents.evals.exam import judge, showing
from agents.evals.exam.report import Mark, Report, Setup, Summary, against, objections
from agents.evals.exam.schema import Exam, Item
from agents.evals.exam.sitting import sitting_in
from agents.runs.sweeper import sweep
from config.ops.demo.script import SIGNATURE
from config.ops.errors import SetupError
from config.ops.processes.supervisor import Supervisor
from workspace.common.text import counted

#: Without a terminal, progress is a line this often.
LOG_SECONDS = 10


@dataclass(frozen=True)
class Plan:
    exam: Exam
    items: Sequence[Item]
    folder: Path
    parallel: int
    fresh: bool
    baseline: Report | None
    tolerate: int
    at_least: float


def sit(plan: Plan, setup: Setup, supervisor: Supervisor | None) -> Report:
    with sitting_in(plan.folder, setup, plan.items, plan.fresh) as sitting:
        if sitting.marks:
            print(f"Resuming after {counted(len(sitting.marks), 'item')}.", file=sys.stderr)
        swept = time.monotonic()

        def watch() -> None:
            nonlocal swept
            show(len(sitting.marks), f"{sum(not mark.passed for mark in sitting.marks.values())} failed")
            if time.monotonic() - swept > 1:  # There may be no beat.
                sweep()
                swept = time.monotonic()
                if supervisor:
                    supervisor.restart_the_dead()

        try:
            with _progress(len(plan.items)) as show:
                marks = sitting.sit(plan.parallel, watch)
        except KeyboardInterrupt:
            done = f"{len(sitting.marks)} of {counted(len(plan.items), 'item')}"
            print(f"Stopped after {done}. The same command resumes.", file=sys.stderr)
            raise
        page = showing.write(report := _report(plan, setup, marks), plan.folder)
    showing.print_report(report, Console(highlight=False))
    print(f"Report: {page}, and .json")
    return report


def compare(a: Report, b: Report, model: str, parallel: int, folder: Path, scripted: bool) -> None:
    with _progress(len(judge.pairs_in(a, b))) as show:
        comparison = judge.compare(a, b, model, parallel, lambda done: show(done, "judging"))
    comparison.scripted |= scripted
    page = showing.write(comparison, folder)
    showing.print_comparison(comparison, Console(highlight=False))
    print(f"Report: {page}, and .json")
    if comparison.counts["unjudged"] and not any(comparison.counts[name] for name in ("A", "B", "split")):
        raise SetupError("The judge failed on some items and decided none. The report says why.")


def _report(plan: Plan, setup: Setup, marks: list[Mark]) -> Report:
    # A running demo's workers may be scripted, whatever this process's environment says.
    scripted = setup.scripted or any(SIGNATURE in mark.answer for mark in marks)
    report = Report(
        exam=plan.exam.name,
        credit=plan.exam.credit,
        setup=setup.model_copy(update={"scripted": scripted}),
        finished_at=timezone.now(),
        summary=Summary.of(marks, scripted),
        kinds={
            kind: Summary.of([mark for mark in marks if mark.kind == kind], scripted)
            for kind in dict.fromkeys(mark.kind for mark in marks)
        },
        baseline=against(marks, plan.baseline) if plan.baseline else None,
        items=marks,
    )
    report.objections = objections(report, plan.tolerate, plan.at_least)
    return report


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int, str], None]]:
    console, logged = Console(stderr=True), time.monotonic()
    columns = (BarColumn(), MofNCompleteColumn(), "{task.description}", TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=total)

        def show(done: int, note: str) -> None:
            nonlocal logged
            bar.update(task, completed=done, description=note)
            if not console.is_terminal and time.monotonic() - logged > LOG_SECONDS:
                print(f"{done} of {total}, {note}", file=sys.stderr)
                logged = time.monotonic()

        yield show

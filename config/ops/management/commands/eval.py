from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings

from agents.evals.exam.report import Report, Setup
from agents.evals.exam.saving import item_from
from agents.evals.exam.schema import MAX_ITEMS, Exam
from agents.evals.exam.sitting import MAX_PARALLEL
from agents.models import Run
from config.ops import demo
from config.ops.errors import SetupError
from config.ops.exams import fieldhand, file, running, workers
from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from config.ops.processes.supervisor import Supervisor

DEMO_EXAM = Path(demo.__file__).with_name("exam.yaml")


class Command(OpsCommand):
    help = "Run an exam through the workers, compare two of its reports, or save a conversation as an item."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("exam", nargs="?", type=Path, metavar="EXAM.yaml")
        invented = parser.add_mutually_exclusive_group().add_argument
        invented("--demo", action="store_true", help="on the demo company, with its exam unless you give one")
        invented("--fieldhand", action="store_true", help="the same on Fieldhand, whose exam is harder")
        add("--engine", choices=Run.Engine.values, default=Run.Engine.BRAIN.value)
        add("--verified", action="store_true", help="let verified queries answer")
        add(
            "--only",
            action="append",
            default=[],
            metavar="ID",
            help="a kind, or an id with wildcards; repeatable",
        )
        add("--parallel", type=_between(1, MAX_PARALLEL), default=4, metavar="N", help="4 by default")
        add("--out", type=Path, metavar="FOLDER", help="for progress and reports")
        add("--label", default="", help="what reports call this configuration")
        add("--fresh", action="store_true", help="don't resume")
        add("--scripted", action="store_true", help="the model is scripted, so report no accuracy")
        add = parser.add_argument_group("the gate").add_argument
        add("--baseline", type=Path, metavar="REPORT", help="fail if an item that passed there fails now")
        add("--tolerate", type=_between(0, MAX_ITEMS), default=0, metavar="N", help="allow so many of those")
        add("--at-least", type=_between(0, 100), default=0, metavar="PERCENT", help="fail if fewer pass")
        add = parser.add_argument_group("instead of running an exam").add_argument
        add("--compare", nargs=2, type=Path, metavar=("A", "B"), help="have a model judge two reports")
        add("--judge", metavar="MODEL", help="the brain's model by default")
        add(
            "--save",
            type=UUID,
            metavar="ID",
            help="add this conversation, or one up to this run, to EXAM.yaml",
        )

    def handle(self, *args: Any, exam: Path | None, **options: Any) -> None:
        if options["compare"]:
            a, b = map(Report.read, options["compare"])
            folder = options["out"] or settings.DESCANT_HOME / "exams" / "comparison"
            model = options["judge"] or settings.DESCANT_BRAIN_MODEL
            running.compare(a, b, model, options["parallel"], folder, options["scripted"])
        elif exam and options["save"]:
            _save(exam, options["save"])
        elif exam or ((options["demo"] or options["fieldhand"]) and not options["save"]):
            _sit(file.ExamFile.read(exam or (DEMO_EXAM if options["demo"] else fieldhand.EXAM)), options)
        else:
            raise SetupError("Name an exam's file, or try `descant eval --demo`.")


def _sit(document: file.ExamFile, options: dict[str, Any]) -> None:
    exam = document.exam()
    items = file.chosen(exam, options["only"])
    baseline = Report.read(options["baseline"]) if options["baseline"] else None
    if baseline and not {(mark.id, mark.digest) for mark in baseline.items} & {
        (i.id, i.digest) for i in items
    }:
        raise SetupError("The baseline has none of these items, so it could show no regression.")
    folder = options["out"] or settings.DESCANT_HOME / "exams" / f"{exam.name}-{options['engine']}"
    rest = {name: options[name] for name in ("parallel", "fresh", "tolerate", "at_least")}
    plan = running.Plan(exam, items, folder, baseline=baseline, **rest)
    models = [getattr(settings, f"DESCANT_{role}_MODEL") for role in ("BRAIN", "CLONE", "SELECTION", "FIXED")]
    with _workers(exam, options) as (supervisor, scripted):
        document.check_names(exam, items)
        chosen = {name: options[name] for name in ("engine", "verified", "label")}
        setup = Setup(scripted=scripted or options["scripted"], models=models, **chosen)
        report = running.sit(plan, setup, supervisor)
    if report.objections:
        raise SetupError(f"The gate is shut: {'; '.join(report.objections)}.")


def _workers(exam: Exam, options: dict[str, Any]) -> AbstractContextManager[tuple[Supervisor | None, bool]]:
    if options["fieldhand"]:
        return workers.of_fieldhand(exam)
    return workers.of_the_demo(exam) if options["demo"] else workers.as_installed()


def _save(path: Path, id: UUID) -> None:
    with services("postgres"):
        file.append(path, item := item_from(id))
    print(f"Added `{item['id']}` to {path}.")
    if "gold" in item:
        print(
            "Check its gold: the model wrote it, and any date in it stays fixed while “last week” moves on."
        )


def _between(low: int, high: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise ArgumentTypeError(f"give a whole number from {low} to {high}")
        return int(text)

    return number

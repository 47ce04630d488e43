import os
import sys
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command

from agents.llm.providers import missing_key
from config.ops.console import checks, indexing
from config.ops.console.asking import ask
from config.ops.console.connecting import Target
from config.ops.console.drafts import open_decisions
from config.ops.errors import SetupError
from config.ops.exams import fieldhand
from config.ops.first_run import picking, saving, settling, showing
from config.ops.first_run.questions import Questions
from config.ops.management.base import OpsCommand
from config.ops.processes.services import check_redis, demo_stores, migrate, services
from datasources.stores.models import Source
from workspace.common.text import printable
from workspace.keys.actions import issue_key
from workspace.tenants import actions as tenants
from workspace.tenants.models import Tenant


class Command(OpsCommand):
    help = "From a database to a first checked answer: draft descant.yaml, apply it, check it and ask."

    def add_arguments(self, parser: ArgumentParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("url", nargs="?", help="your database, with credentials that can only read")
        what.add_argument("--fieldhand", action="store_true", help="an invented product's database instead")
        for option, metavar, help in (
            ("--tenant", "NAME", "the pilot's tenant, by its name or key in the database"),
            ("--timezone", "ZONE", "that tenant's; by default what the database says, or UTC"),
            ("--name", "NAME", "the source's; by default the database's"),
            ("--tenant-column", "COLUMN", "the column that says whose row it is"),
            ("--timestamps", "ZONE", "what timestamps without a zone hold"),
            ("--ask", "TEXT", "the first question; by default one that it suggests"),
        ):
            parser.add_argument(option, metavar=metavar, help=help)
        parser.add_argument(
            "--shared",
            action="append",
            default=[],
            metavar="TABLE",
            help="its rows without a tenant are everyone's",
        )
        parser.add_argument("--file", type=Path, default=Path("descant.yaml"))
        parser.add_argument("--key-file", type=Path, metavar="FILE", help="write a new server key there")
        for option, help in (
            ("--yes", "ask nothing, as without a terminal. Nothing unproved is shown"),
            ("--overwrite", "replace a file, source or tenant of the same name"),
            ("--no-metrics", "draft none"),
            ("--no-model", "go on without a provider's key. Only plain questions about metrics are answered"),
        ):
            parser.add_argument(option, action="store_true", help=help)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        self._options, self._file = options, file
        self._questions = Questions(attended=sys.stdin.isatty() and not options["yes"])
        was = file.stat().st_ino if file.exists() else None
        try:
            self._run()
        except (KeyboardInterrupt, EOFError):
            is_saved = file.exists() and file.stat().st_ino != was
            outcome = f"{file} is written and applied." if is_saved else "Nothing was changed."
            print("\n" * sys.stderr.isatty() + f"descant: Stopped. {outcome}", file=sys.stderr)
            sys.exit(130)

    def _run(self) -> None:
        options = self._options
        target = None if options["fieldhand"] else Target.at(options["url"], options["name"])
        if options["key_file"] and options["key_file"].resolve() == self._file.resolve():
            raise SetupError(f"--key-file needs a file of its own, or the key would replace {self._file}.")
        for path in filter(None, (self._file, options["key_file"])):
            if path.is_dir() or not os.access(path.parent, os.W_OK):
                raise SetupError(f"{path} can't be written.")
            self._confirm_overwriting(path.exists(), str(path))
        if not options["no_model"]:
            _check_models()
        with services("postgres", "redis", *demo_stores(), migrated=False) as urls:
            check_redis()
            if not target:
                # Its password guards only invented data, so it can stand in the file.
                url, options["tenant"] = (
                    fieldhand.generate(urls["postgres"]),
                    options["tenant"] or fieldhand.FIRST_ACCOUNT,
                )
                target = replace(Target.at(url, options["name"] or "fieldhand"), variable=None)
            self._show(target, self._set_up(target))

    def _set_up(self, target: Target) -> picking.Pilot:
        options, questions = self._options, self._questions
        draft = settling.drafted(target, questions, options["tenant_column"], options["timestamps"])
        settling.share(draft, questions, options["shared"])
        pilot = picking.pick(target, draft, questions, options["tenant"], options["timezone"])
        with_metrics = not options["no_metrics"] and questions.agrees(
            "Draft metrics? They count and add up all of a table's rows, whatever their status.", default=True
        )
        migrate()
        self._confirm_overwriting(
            Source.objects.filter(name=target.name).exists(), f"The source `{target.name}`"
        )
        self._confirm_overwriting(
            Tenant.objects.filter(slug=pilot.slug).exists(), f"The tenant `{pilot.slug}`"
        )
        saving.save(self._file, target, draft, pilot, with_metrics=with_metrics)
        print(
            printable(
                f"Wrote and applied {self._file}: {len(draft.rules)} tables, for `{pilot.slug}` in {pilot.zone}."
            )
        )
        if decisions := list(open_decisions(draft)):
            print(
                "Left for you to decide in it:", *(f"  - {printable(each)}" for each in decisions), sep="\n"
            )
        if path := options["key_file"]:
            path.unlink(missing_ok=True)
            path.touch(0o600, exist_ok=False)
            path.write_text(issue_key("pilot") + "\n")
        return pilot

    def _show(self, target: Target, pilot: picking.Pilot) -> None:
        indexing.build(Source.objects.filter(name=target.name), sample_again=False)
        indexing.embed()
        print()
        try:
            call_command("doctor")
        except SetupError as error:  # Most leave the pilot working, and the first answer will show.
            print(f"{error} Run `descant doctor` again when you have.")
        member = tenants.operator_of(tenants.get_tenant(pilot.slug))
        suggested = showing.answerable(member)
        general = "" if self._options["no_model"] else "What is in the data? Give one figure from it."
        if first := self._options["ask"] or next(iter(suggested), general):
            print(printable(f"\n> {first}"), flush=True)
            ask(member, first)
        if suggested:
            print(
                "\nQuestions that this data can answer:",
                *(f"  {printable(each)}" for each in suggested),
                sep="\n",
            )
        print(f"\n{showing.next_steps(self._file, target, pilot, self._options['key_file'])}")

    def _confirm_overwriting(self, exists: bool, what: str) -> None:
        if not exists or self._options["overwrite"]:
            return
        if not self._questions.agrees(f"{what} exists. Replace it?", default=False):
            raise SetupError(f"{what} exists, and nothing was changed. To replace it, add --overwrite.")


def _check_models() -> None:
    """Before the database is read, which may take minutes."""
    for name in dict.fromkeys((settings.DESCANT_BRAIN_MODEL, settings.DESCANT_CLONE_MODEL)):
        if variable := missing_key(name):
            raise SetupError(
                f"{variable} is not set. Set it, or add --no-model for answers that need no model."
            )
        for finding in checks.model(name):
            if finding.level == "problem":
                raise SetupError(finding.text)

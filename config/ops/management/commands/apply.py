import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.prompt import Confirm
from rich.text import Text

from config.ops.console import indexing
from config.ops.console.progress import showing_steps
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.manifest.apply import Report, apply, rehearse, tenants_to_delete
from config.ops.manifest.document import Document
from config.ops.manifest.leftovers import Prune
from config.ops.processes.services import demo_stores, services
from datasources.stores.models import Source
from workspace.common.text import counted, listed, printable


class Command(OpsCommand):
    help = "Create or update the sources, tenants and members that a file declares. All or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        for option, prune, help in (
            ("--prune", Prune.DECLARED, "remove what an earlier file declared and this one does not"),
            ("--prune=all", Prune.ALL, "also remove what the host API or the admin made"),
        ):
            parser.add_argument(
                option, dest="prune", action="store_const", const=prune, default=Prune.NOTHING, help=help
            )
        parser.add_argument("--yes", action="store_true", help="delete tenants without asking")
        parser.add_argument("--dry-run", action="store_true", help="print what would change")

    def handle(self, *args: Any, file: Path, prune: Prune, yes: bool, dry_run: bool, **options: Any) -> None:
        document = Document.read(file)
        with services("postgres", *demo_stores()):
            if dry_run:
                with showing_steps(file.name) as show:
                    report = rehearse(document, prune=prune, progress=show)
            else:
                report = _applied(document, prune, yes)
        for warning in report.warnings:
            print(f"Warning: {printable(warning)}", file=sys.stderr)
        print("\n".join(map(printable, [*report.notes, *report.removed, report.summary])))


def _applied(document: Document, prune: Prune, yes: bool) -> Report:
    slugs = tenants_to_delete(document, prune)
    if slugs and not yes:
        _ask_to_delete(slugs)
    # A tenant's conversations have parts in Redis.
    with services("redis") if slugs else nullcontext(), showing_steps(document.name) as show:
        report = apply(document, prune=prune, may_delete=slugs, progress=show)
    named = Source.objects.filter(name__in=report.sources)
    report.warnings += indexing.build(named, sample_again=False)[1]
    indexing.embed()
    return report


def _ask_to_delete(slugs: list[str]) -> None:
    deletion = (
        f"This deletes {counted(len(slugs), 'tenant')}, with all conversations and files: {listed(slugs)}."
    )
    try:
        agreed = Confirm.ask(Text(f"{deletion} Go on?"), default=False, console=Console(stderr=True))
    except EOFError:
        agreed = False
    if not agreed:
        raise SetupError("Nothing was changed. To delete tenants without being asked, add --yes.")

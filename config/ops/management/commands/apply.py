import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from config.ops import indexing
from config.ops.management.base import OpsCommand, demo_stores
from config.ops.manifest.apply import apply
from config.ops.manifest.document import Document
from config.ops.progress import showing_steps
from config.ops.services import services
from datasources.stores.models import Source
from workspace.text import printable


class Command(OpsCommand):
    help = "Create or update the sources, tenants and members that a file declares. All or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--prune", action="store_true", help="remove what the file does not name")

    def handle(self, *args: Any, file: Path, prune: bool, **options: Any) -> None:
        document = Document.read(file)
        with services("postgres", *demo_stores()):
            with showing_steps(file.name) as show:
                report = apply(document, prune=prune, progress=show)
            report.warnings += indexing.build(
                Source.objects.filter(name__in=report.sources), sample_again=False
            )[1]
            indexing.embed()
        for warning in report.warnings:
            print(f"Warning: {printable(warning)}", file=sys.stderr)
        print("\n".join(map(printable, [*report.notes, *report.removed, report.summary])))

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from config.ops.management.base import OpsCommand
from config.ops.manifest.apply import apply
from config.ops.manifest.document import Document
from config.ops.services import services


class Command(OpsCommand):
    help = "Create or update the sources, tenants and members that a file declares. All or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--prune", action="store_true", help="remove what the file does not name")

    def handle(self, *args: Any, file: Path, prune: bool, **options: Any) -> None:
        document = Document.read(file)
        with services("postgres"):
            report = apply(document, prune=prune)
        for warning in report.warnings:
            print(f"Warning: {warning}", file=sys.stderr)
        print("\n".join([*report.removed, report.summary]))

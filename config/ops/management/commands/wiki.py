import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import transaction

from agents.wiki.building import reader_of
from agents.wiki.first_use import read_page
from config.ops.console import describing, indexing
from config.ops.console.text_files import files_under, read_text
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.processes.services import demo_stores, services
from datasources.stores.models import Source
from datasources.stores.scopes import scopes_of
from workspace.common.errors import Problem
from workspace.common.text import counted, printable, shorten
from workspace.knowledge import actions, ranking
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import Question
from workspace.tenants.actions import get_tenant, operator_of
from workspace.tenants.models import Tenant

MODEL_SECONDS = 120


class Command(OpsCommand):
    help = "Generate the tables' pages, add your own, and see the wiki as a tenant does."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = self.add_verbs(
            parser,
            build="generate and index a page for each table",
            add="add or replace Markdown files, or folders of them",
            remove="remove a page that you added",
            list="list the pages",
            show="print a page",
            search="find pages for a question",
        )
        verbs["build"].add_argument("--source")
        verbs["build"].add_argument(
            "--describe", action="store_true", help="have clones add meanings and pitfalls"
        )
        verbs["build"].add_argument("--yes", action="store_true", help="don't ask after the cost estimate")
        verbs["add"].add_argument("files", type=Path, nargs="+")
        verbs["add"].add_argument(
            "--as", dest="path", help="one file's path in the wiki, such as tables/pms/leads.md"
        )
        for verb in ("remove", "show"):
            verbs[verb].add_argument("path")
        verbs["search"].add_argument("question")
        for each in verbs.values():
            each.add_argument("--tenant", help="one tenant, instead of all")

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        with services("postgres", *(demo_stores() if verb == "build" else ())):
            tenant = get_tenant(options.pop("tenant")) if options["tenant"] else options.pop("tenant")
            getattr(self, f"_{verb}")(tenant, **options)

    def _build(self, tenant: Tenant | None, source: str | None, describe: bool, yes: bool, **_: Any) -> None:
        sources = [each for each in Source.objects.order_by("name") if source in (None, each.name)]
        if source and not sources:
            known = ", ".join(Source.objects.order_by("name").values_list("name", flat=True)[:20])
            raise SetupError(f"There is no source `{source}`. Sources: {known or 'none'}.")
        built, failed = indexing.build(sources, sample_again=True)
        print("\n".join(built) or "No page was built.")
        try:
            if describe:
                describing.describe(sources, tenant, confirmed=yes)
        finally:
            indexing.embed()
        if failed:
            raise SetupError(" ".join(failed))

    def _add(self, tenant: Tenant | None, files: list[Path], path: str | None, **_: Any) -> None:
        found = [each for given in files for each in files_under(given)]
        if not found or (path and len(found) > 1):
            raise SetupError(
                "--as takes one file." if found else "There is no .md, .markdown or .txt file there."
            )
        if len(paths := [inside for _, inside in found]) > len(set(paths)):
            raise SetupError(
                f"Two files would have the path {max(paths, key=paths.count)}. Name their folder instead."
            )
        changed = 0
        with transaction.atomic():
            for file, inside in found:
                try:
                    changed += actions.write_page(tenant, path or inside, read_text(file, actions.PAGE_BYTES))
                except Problem as problem:
                    raise SetupError(f"{file}: {str(problem).rstrip('.')}. Nothing was added.") from None
        indexing.embed()
        print(f"{counted(len(found), 'page')} for {tenant or 'all tenants'}, {changed} changed.")

    def _remove(self, tenant: Tenant | None, path: str, **_: Any) -> None:
        actions.remove_page(tenant, path)
        print("Removed.")

    def _list(self, tenant: Tenant | None, **_: Any) -> None:
        for path in _reader(tenant).pages.order_by("path").values_list("path", flat=True).distinct():
            print(printable(path))

    def _show(self, tenant: Tenant | None, path: str, **_: Any) -> None:
        print(
            printable(read_page(_reader(tenant), scopes_of(operator_of(tenant)) if tenant else [], path)[1])
        )

    def _search(self, tenant: Tenant | None, question: str, **_: Any) -> None:
        asked = Question.embedded(question, MODEL_SECONDS)
        for hit in ranking.search(_reader(tenant), asked, 10):
            print(printable(f"{hit.path}\n  {shorten(' '.join(hit.text.split()), 110)}"))
        if asked.notice:
            print(asked.notice, file=sys.stderr)


def _reader(tenant: Tenant | None) -> Reader:
    if tenant:
        return reader_of(tenant.pk, scopes_of(operator_of(tenant)))
    return Reader(0, tuple(source.epoch.hex for source in Source.objects.all()))

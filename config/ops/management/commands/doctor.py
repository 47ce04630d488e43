from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from rich.console import Console
from rich.table import Table
from rich.text import Text

from config.ops.console import checks
from config.ops.console.failures import explain
from config.ops.console.progress import showing_steps
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.processes.services import demo_stores, services
from datasources.integrations.kinds import BUILT_IN
from datasources.integrations.models import Integration
from datasources.metrics.models import Metric
from datasources.stores.models import Source
from datasources.stores.protocol import Finding
from workspace.common.text import counted, printable
from workspace.tenants.models import Group

_USES = ("BRAIN", "CLONE", "SELECTION", "FALLBACK")
_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def _source(source: Source) -> Iterator[Finding]:
    with showing_steps(source.name) as show:
        yield from checks.source(source, show)


class Command(OpsCommand):
    help = "Check every dependency, source, policy, group, metric and model, and say what to mend."

    def handle(self, *args: Any, **options: Any) -> None:
        self._console, self._problems = Console(highlight=False), 0
        with ExitStack() as stack:
            try:
                stack.enter_context(services("postgres", *demo_stores()))
            except SetupError as error:
                self._report("PostgreSQL", iter([Finding("problem", str(error))]))
            else:
                self._report("PostgreSQL", checks.database())
                for source in Source.objects.order_by("name"):
                    self._report(f"Source {source.name} ({source.kind})", _source(source))
                for group in Group.objects.order_by("name"):
                    self._report(f"Group {group.name}", checks.group(group))
                for server in Integration.objects.exclude(kind__in=BUILT_IN).order_by("name"):
                    self._report(f"Integration {server.name}", checks.integration(server))
                if Metric.objects.exists():
                    self._report("Metrics", checks.metrics())
                self._report("Wiki", checks.knowledge())
            self._report("Redis", checks.redis())
        self._report("Sandbox", checks.sandbox())
        for name in dict.fromkeys(filter(None, (getattr(settings, f"DESCANT_{use}_MODEL") for use in _USES))):
            self._report(f"Model {name}", checks.model(name))
        if self._problems:
            raise SetupError(f"{counted(self._problems, 'problem')} to mend.")

    def _report(self, title: str, check: Iterator[Finding]) -> None:
        findings: list[Finding] = []
        try:
            findings.extend(check)
        except Exception as error:
            if not (line := explain(error)):
                raise
            findings.append(Finding("problem", line))
        self._problems += sum(finding.level == "problem" for finding in findings)
        self._console.print(Text(title, "bold"))
        for finding in findings:
            level, text = (
                Text(f"  {finding.level:8} ", _COLOURS[finding.level]),
                Text(printable(finding.text)),
            )
            if self._console.is_terminal:  # Wrapped under its own start; a pipe gets whole lines.
                grid = Table.grid()
                grid.add_column(width=len(level))
                grid.add_row(level, text)
                self._console.print(grid)
            else:
                self._console.print(level + text, soft_wrap=True)

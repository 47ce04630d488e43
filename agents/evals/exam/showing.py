"""Reports for people: in the terminal, and as a page that needs nothing else."""

from pathlib import Path

from django.template import Context, Engine
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from agents.evals.exam.judge import Comparison
from agents.evals.exam.report import NOT_ACCURACY, Report
from workspace.common.text import printable, shorten

#: The files have them all.
LISTED = 30


def write(found: Report | Comparison, folder: Path) -> Path:
    """The JSON and the page. Returns the page's path."""
    name = "report" if isinstance(found, Report) else "comparison"
    pages = Engine(dirs=[str(Path(__file__).with_name("pages"))])
    page = pages.get_template(f"{name}.html").render(Context({name: found, "not_accuracy": NOT_ACCURACY}))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for suffix, text in (("json", found.model_dump_json(indent=1)), ("html", page)):
        # The old report may be the baseline, so it is never left half overwritten.
        (draft := folder / f".{name}.{suffix}").write_text(text, encoding="utf-8")
        draft.replace(folder / f"{name}.{suffix}")
    return folder / f"{name}.html"


def print_report(report: Report, console: Console) -> None:
    console.print(_plain(f"{report.exam}: {report.title}", "bold"))
    if report.credit:
        console.print(_plain(report.credit, "dim"))
    table = Table("Kind", box=box.SIMPLE_HEAD, pad_edge=False)
    for title in report.summary.shown:
        table.add_column(title, justify="right")
    for name, cells in report.lines:
        table.add_row(name, *cells.values(), style="bold" if name == "All items" else None)
    console.print(table)
    notable = [mark for mark in report.worst_first if mark.state != "passed"]
    for mark in notable[:LISTED]:
        heading = _plain(f"{mark.state} {mark.id}", "green" if mark.passed else "red")
        console.print(heading + _plain(f"  {shorten(mark.ask[-1], 100)}", "dim"))
        for fault in mark.faults:
            console.print(Text("  ") + _plain(shorten(fault, 300)))
    if len(notable) > LISTED:
        console.print(f"The report lists {len(notable) - LISTED} more.")
    if report.baseline:
        console.print(_plain(report.changes, "bold"))
    if report.setup.scripted:
        console.print(_plain(NOT_ACCURACY, "yellow"))


def print_comparison(comparison: Comparison, console: Console) -> None:
    for line in (f"A: {comparison.a}", f"B: {comparison.b}", f"Judge: {comparison.judge}"):
        console.print(_plain(line))
    for verdict in [each for each in comparison.items if each.winner in ("A", "B")][:LISTED]:
        reason = _plain(f"  {shorten(verdict.reasons[0], 200)}", "dim")
        console.print(_plain(f"{verdict.winner} {verdict.id}") + reason)
    console.print(_plain(comparison.outcome, "bold"))
    if comparison.scripted:
        console.print(_plain(NOT_ACCURACY, "yellow"))


def _plain(text: str, style: str = "") -> Text:
    """Neither markup nor control characters."""
    return Text(" ".join(printable(text).split("\n")), style)

"""Draws a turn in a terminal from its events: the plan, the clones and the answer as it is written."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from agents.chat.terminal.deciding import Decide, ask_for_decision, drawn
from agents.harness.events import EventType
from workspace.common.text import counted, printable, shorten, text_or_json

_MARKS = {
    "todo": ("○", "dim"),
    "waiting": ("○", "dim"),
    "doing": ("◐", "yellow"),
    "running": ("◐", "yellow"),
    "done": ("●", "green"),
    "failed": ("✗", "red"),
}


@dataclass
class _Line:
    text: str
    status: str
    outcome: str = ""
    children: list["_Line"] = field(default_factory=list)

    def draw(self, depth: int = 0) -> Iterable[RenderableType]:
        mark, colour = _MARKS[self.status]
        grid = Table.grid(padding=(0, 1))
        grid.add_column(no_wrap=True)
        text = Text(_one_line(self.text, 56 if depth else 200), "dim" if depth else "")
        if self.outcome:
            text.append(f" → {_one_line(self.outcome, 200)}", "red" if self.status == "failed" else "dim")
        grid.add_row(Text("  " * depth + mark, colour), text)
        yield grid
        for child in self.children:
            yield from child.draw(depth + 1)


class Turn:
    def __init__(self) -> None:
        self.plan: list[_Line] = []
        self.work: list[_Line] = []
        self.thinking = self.draft = self.notice = self.error = self.status = ""
        self.warnings: list[str] = []
        #: Tools by the id of their pending approval.
        self.waiting: dict[str, str] = {}
        self.answer: dict[str, Any] = {}
        self.usage: dict[str, Any] = {}
        self._lines: dict[object, _Line] = {}
        self._spinner = Spinner("dots")

    def add(self, event: dict[str, Any]) -> None:
        data, self.notice = event["data"], ""
        if not data and event["type"] != EventType.RESET:  # Withheld from plain detail.
            return
        match event["type"]:
            case EventType.PLAN:
                self.plan = [_Line(item["text"], item["status"]) for item in data["items"]]
            case EventType.THINKING:
                self.thinking += data["text"]
            case EventType.TEXT:
                self.draft, self.thinking = self.draft + data["text"], ""
            case EventType.RESET:
                self.draft = self.thinking = ""
            case EventType.DELEGATE:
                self.thinking = ""
                for task in data["tasks"]:
                    text = ": ".join(filter(None, (task["source"], task.get("goal"))))
                    self._lines[task["clone"]] = line = _Line(text, "waiting")
                    self.work.append(line)
            case EventType.CLONE:
                line = self._lines[data["clone"]]
                line.status, line.outcome = data["status"], data["error"] or ""
            case EventType.TOOL_CALL:
                self.thinking = ""
                self._lines[data["clone"], data["id"]] = line = _Line(_call_text(data), "running")
                (self._lines[data["clone"]].children if data["clone"] else self.work).append(line)
            case EventType.TOOL_RESULT:
                line = self._lines[data["clone"], data["id"]]
                line.status, line.outcome = (
                    "failed" if data["error"] else "done",
                    data["error"] or _result_text(data),
                )
            case EventType.APPROVAL:
                self.waiting[data["id"]] = data["tool"]
            case EventType.DECISION:
                self.waiting.pop(data["id"], None)
            case EventType.WARNING:
                self.warnings.append(data["message"])
            case EventType.BACKPRESSURE:
                self.notice = data["message"]
            case EventType.FINALIZE:
                self.answer = data
            case EventType.USAGE:
                self.usage = data
            case EventType.ERROR:
                self.error = data["message"]
            case EventType.DONE:
                self.status = data["status"]

    def activity(self) -> list[RenderableType]:
        plan = [part for line in self.plan for part in line.draw()]
        work = [part for line in self.work for part in line.draw()]
        return [*([Text("Plan", "bold"), *plan, Text()] if plan else []), *work, *([Text()] if work else [])]

    def in_progress(self) -> RenderableType:
        self._spinner.update(text=Text(_one_line(self.notice or self.thinking[-70:], 200), "dim italic"))
        return Group(*self.activity(), *([_markdown(self.draft)] if self.draft else []), self._spinner)

    def ending(self) -> list[Text]:
        lines = [Text(printable(self.error), "red")] if self.error else []
        lines += [Text(printable(warning), "yellow") for warning in self.warnings]
        for id, tool in self.waiting.items():
            lines.append(
                Text(printable(f"Nothing has run yet: {tool} is waiting for approval {id}."), "yellow")
            )
        if self.status == "cancelled":
            lines.append(Text("Cancelled.", "yellow"))
        if citations := self.answer.get("citations"):
            lines.append(Text())
            for cited in citations:
                query = f": {_one_line(text_or_json(cited['query']), 300)}" if "query" in cited else ""
                lines.append(Text(f"[{cited['id']}] {cited['source']}, {_rows_text(cited)}{query}", "dim"))
                lines += [
                    Text(_one_line(f"{each['name']} is defined as: {each['description']}", 600), "dim")
                    for each in cited.get("metrics", ())
                    if each["description"]
                ]
        return lines

    def cost(self) -> Text:
        usage, figures = self.usage, self.answer.get("figures", [])
        checked = (
            f"{sum(figure['verified'] for figure in figures)} of {counted(len(figures), 'figure')} verified; "
        )
        price = "cost unknown" if usage["cost_usd"] is None else f"${usage['cost_usd']:.4f}"
        read = sum(usage[name] for name in ("input_tokens", "cache_read_tokens", "cache_write_tokens"))
        return Text(
            (checked if figures else "")
            + f"{counted(usage['calls'], 'model call')}, {read:,} tokens in, {usage['output_tokens']:,} out, {price}",
            "dim",
        )


def show_turn(events: Iterable[dict[str, Any]], decide: Decide | None = None, *, quiet: bool = False) -> Turn:
    """The answer goes to standard output, and the progress to standard error."""
    turn, out, progress = Turn(), Console(quiet=quiet), Console(stderr=True, quiet=quiet)
    live, noticed = _watching(turn, progress), ""
    try:
        for event in events:
            turn.add(event)
            if turn.notice not in ("", noticed) and not progress.is_terminal:  # Each clone may say the same.
                progress.print(Text(noticed := turn.notice))
            if event["type"] == EventType.APPROVAL:
                live.stop()
                progress.print(drawn(event["data"]))
                if decide and not ask_for_decision(decide, event["data"]):
                    break
                live = _watching(turn, progress)  # The old one would erase as many lines as it last drew.
    finally:
        live.stop()
    progress.print(Group(*turn.activity()))
    if turn.answer:
        text = turn.answer["answer"]
        out.print(
            _markdown(text) if out.is_terminal else Text(printable(text)), soft_wrap=not out.is_terminal
        )
    for line in turn.ending():
        out.print(line, soft_wrap=True)
    if name := turn.answer.get("verified_query"):
        progress.print(Text(printable(f"From the verified query {name}, with no model call."), "dim"))
    elif turn.usage.get("calls"):
        progress.print(turn.cost())
    return turn


def _watching(turn: Turn, console: Console) -> Live:
    live = Live(console=console, transient=True, refresh_per_second=15, get_renderable=turn.in_progress)
    if console.is_terminal:
        live.start()
    return live


def show_rows(columns: list[str], rows: list[list[Any]], truncated: bool) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        table.add_row(
            *(Text("NULL", "dim") if cell is None else Text(printable(text_or_json(cell))) for cell in row)
        )
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # A pipe has no edge to wrap at.
    console.print(table, Text(_rows_text({"row_count": len(rows), "truncated": truncated}), "dim"))


def _markdown(text: str) -> Markdown:
    return Markdown(printable(text), hyperlinks=False)


def _one_line(text: str, limit: int) -> str:
    return shorten(printable(" ".join(text.split())), limit)


def _call_text(call: dict[str, Any]) -> str:
    if "label" in call:
        return str(call["label"])
    arguments = call["arguments"]
    if call["tool"] != "query":
        return str(arguments.get("tool") or f"{call['tool']} {text_or_json(arguments)}")
    query = _one_line(text_or_json(arguments.get("query", "")), 100)
    return query if call["clone"] else f"{arguments.get('source')}: {query}"


def _rows_text(result: dict[str, Any]) -> str:
    return counted(result["row_count"], "row") + (", cut at the limit" if result["truncated"] else "")


def _result_text(result: dict[str, Any]) -> str:
    if "file" in result:
        return f"{result['file']}, version {result['version']}"
    return f"{result['result']}, {_rows_text(result)}" if "row_count" in result else ""

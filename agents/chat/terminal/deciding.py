"""Shows an approval in a terminal, and asks what to do about it."""

import json
import signal
import sys
from collections.abc import Callable
from typing import Any

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from workspace.common.errors import Conflict, Problem
from workspace.common.text import printable

#: Given an approval's id, and the body of its decision. Raises a Problem.
Decide = Callable[[str, dict[str, Any]], object]


def drawn(approval: dict[str, Any]) -> RenderableType:
    """Nothing is shortened: this is exactly what will run."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", overflow="fold")
    grid.add_column(overflow="fold")
    for name, value in approval["arguments"].items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        grid.add_row(Text(printable(name)), Text(printable(text)))
    summary = [Text(printable(approval["summary"]) + "\n")] if approval["summary"] else []
    title = Text(printable(f"{approval['tool']} needs approval ({approval['risk']} risk)"))
    return Panel(Group(*summary, grid), title=title, title_align="left", border_style="yellow")


def ask_for_decision(decide: Decide, approval: dict[str, Any]) -> bool:
    """False if it is left for later."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        while decision := _choice(approval["decisions"]):
            try:
                decide(approval["id"], {"decision": decision, **_details(decision, approval["arguments"])})
                return True
            except Problem as problem:
                print(printable(str(problem)), file=sys.stderr)
                if problem.code == Conflict.code:
                    return True
    except (EOFError, KeyboardInterrupt):
        print(file=sys.stderr)
    finally:
        signal.signal(signal.SIGINT, previous)
    return False


def _choice(decisions: list[str]) -> str | None:
    options = [*decisions, "later"]
    while True:
        typed = _read(", ".join(f"[{option[0]}]{option[1:]}" for option in options) + "? ").strip().lower()
        for option in options:
            if typed in (option, option[0]):
                return None if option == "later" else option


def _details(decision: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if decision == "reject":
        return {"reason": _read("Why (optional)? ")}
    if decision == "edit":
        print("Enter keeps a value, and \\n starts a new line.", file=sys.stderr)
        return {"arguments": {name: _edited(name, value) for name, value in arguments.items()}}
    return {}


def _edited(name: str, value: Any) -> Any:
    is_text = isinstance(value, str)
    if not (typed := _read(printable(f"{name}{'' if is_text else ' (JSON)'}: "))):
        return value
    try:
        return typed.replace("\\n", "\n") if is_text else json.loads(typed)
    except (ValueError, RecursionError):
        raise Problem(f"`{name}` must be JSON, as it was.") from None


def _read(question: str) -> str:
    if sys.stdin.isatty() and sys.stdout.isatty():
        return input(question)
    print(question, end="", file=sys.stderr, flush=True)
    return input()

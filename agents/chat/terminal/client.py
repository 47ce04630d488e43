"""`descant chat`: a prompt, a turn, and again."""

import contextlib
import readline  # noqa: F401  Gives `input` line editing and history.
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit
from uuid import UUID

from agents.chat.terminal.connection import Connection
from agents.chat.terminal.saving import save
from agents.chat.terminal.view import show_turn
from workspace.common.errors import Problem
from workspace.common.text import printable


def chat(url: str, token: str, conversation: UUID | None = None) -> None:
    with contextlib.closing(Connection(url, token, conversation)) as connection:
        print(
            f"Conversation {connection.conversation}. Ctrl-C stops an answer; Ctrl-D leaves.", file=sys.stderr
        )
        for text in _lines():
            try:
                if text.split()[0] == "/save":
                    _save(connection, text.split()[1:])
                    continue
                with _ctrl_c_cancels(connection):
                    turn = show_turn(connection.turn(text), connection.decide)
                for file in turn.answer.get("files", []):
                    print(printable(f"`/save {file['ref']}` saves {file['name']} here."), file=sys.stderr)
            except Problem as problem:
                if problem.code in ("unauthenticated", "not_found"):
                    raise
                print(printable(str(problem)), file=sys.stderr)


def _save(connection: Connection, refs: list[str]) -> None:
    files = {file["ref"]: file for file in connection.files()}
    if not refs or set(refs) - files.keys():
        choice = ", ".join(f"{ref} ({file['name']})" for ref, file in files.items()) or "none"
        raise Problem(f"Say which, as in `/save f1`. This conversation's files: {choice}.")
    for file in map(files.__getitem__, refs):
        # By its path, so that the token goes to no other server than the one that it came for.
        path = save(Path(), file["name"], connection.download(urlsplit(file["url"]).path))
        print(printable(f"Saved {path}."), file=sys.stderr)


def _lines() -> Iterator[str]:
    while True:
        try:
            print(file=sys.stderr)
            text = input("› " if sys.stdin.isatty() else "")
        except (EOFError, KeyboardInterrupt):
            print(file=sys.stderr)
            return
        if text.strip():
            yield text


@contextlib.contextmanager
def _ctrl_c_cancels(connection: Connection) -> Iterator[None]:
    """The first Ctrl-C cancels the run; a second one leaves."""

    def cancel(*_: object) -> None:
        if connection.cancelling:
            raise KeyboardInterrupt
        connection.cancelling = True

    previous = signal.signal(signal.SIGINT, cancel)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)

"""`descant chat`: a prompt, a turn, and again."""

import contextlib
import readline  # noqa: F401  Gives `input` line editing and history.
import signal
import sys
from collections.abc import Iterator
from uuid import UUID

from agents.chat.terminal.connection import Connection
from agents.chat.terminal.view import show_turn
from workspace.errors import Problem
from workspace.text import printable


def chat(url: str, token: str, conversation: UUID | None = None) -> None:
    with contextlib.closing(Connection(url, token, conversation)) as connection:
        print(
            f"Conversation {connection.conversation}. Ctrl-C stops an answer; Ctrl-D leaves.", file=sys.stderr
        )
        for text in _lines():
            try:
                with _ctrl_c_cancels(connection):
                    show_turn(connection.turn(text), connection.decide)
            except Problem as problem:
                if problem.code in ("unauthenticated", "not_found"):
                    raise
                print(printable(str(problem)), file=sys.stderr)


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

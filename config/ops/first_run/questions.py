"""Asks the operator, if there is one to ask."""

from rich.console import Console
from rich.prompt import Confirm, Prompt
from rich.text import Text

from workspace.common.text import printable


class Questions:
    """Unattended, each answer is its default."""

    def __init__(self, *, attended: bool) -> None:
        self.attended = attended
        self._console = Console(stderr=True, highlight=False)

    def tell(self, text: str) -> None:
        if self.attended:
            self._console.print(Text(printable(text)))

    def agrees(self, question: str, *, default: bool) -> bool:
        if not self.attended:
            return default
        return Confirm.ask(Text(printable(question)), default=default, console=self._console)

    def text(self, question: str, default: str = "") -> str:
        if not self.attended:
            return default
        prompt = Text(printable(question))
        return Prompt.ask(prompt, default=default, show_default=bool(default), console=self._console).strip()

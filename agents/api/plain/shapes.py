"""How an allow-list is written, and how it is applied.

A dict names the keys that pass, a list stands for each of its items, and a function makes what is shown.
"""

from functools import cached_property
from typing import Any

from agents.models import Run
from agents.runs.answer.quoted import screen_for
from workspace.common.screening import Screen


class Quoted:
    """The queries and code of the conversation that holds a run, read only if there is text to screen."""

    def __init__(self, run_id: Any = None, conversation_id: Any = None) -> None:
        self._run_id, self._conversation_id = run_id, conversation_id

    @cached_property
    def screen(self) -> Screen:
        if self._run_id and not self._conversation_id:
            self._conversation_id = (
                Run.objects.filter(pk=self._run_id).values_list("conversation", flat=True).first()
            )
        return screen_for(self._conversation_id) if self._conversation_id else Screen()

    def within(self, value: dict[str, Any]) -> "Quoted":
        """The outermost object that names a run or a conversation decides."""
        if self._run_id or self._conversation_id:
            return self
        return Quoted(value.get("run_id"), value.get("conversation_id"))


def pick(shape: Any, value: Any, quoted: Quoted) -> Any:
    if value is None:
        return None
    if isinstance(shape, dict):
        quoted = quoted.within(value)
        return {key: pick(shape[key], each, quoted) for key, each in value.items() if key in shape}
    if isinstance(shape, list):
        return [pick(shape[0], each, quoted) for each in value]
    return shape(value, quoted)


def as_is(value: Any, quoted: Quoted) -> Any:
    return value


def prose(value: Any, quoted: Quoted) -> Any:
    """Text that a model wrote, or could have."""
    return value and quoted.screen.strings_in(value)


def keys(names: str) -> dict[str, Any]:
    """These pass as they are."""
    return dict.fromkeys(names.split(), as_is)

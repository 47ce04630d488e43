"""The queries and code that a conversation's answers could be quoting."""

import json
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from agents.harness.events import EventType
from agents.models import Event
from agents.tools.query import Query
from workspace.common.screening import Screen


def screen_for(conversation_id: UUID) -> Screen:
    calls = Event.objects.filter(conversation=conversation_id, type=EventType.TOOL_CALL)
    return Screen(text for call in calls.values_list("data", flat=True) for text in written_in(call))


def written_in(call: dict[str, Any]) -> Iterator[str]:
    """Given a `tool_call` event's data. Another tool's `query` is words to search for."""
    for name in ("query",) if call["tool"] == Query.name else ("sql", "code"):
        if value := call["arguments"].get(name):
            yield value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

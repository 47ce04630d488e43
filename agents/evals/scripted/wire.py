"""What the server needs from a wire format."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from agents.evals.scripted.answer import Answer
from agents.evals.scripted.meter import Bill, PromptCache
from agents.evals.scripted.script import Prompt

Json = dict[str, Any]


@dataclass(frozen=True)
class Frame:
    """One server-sent event."""

    data: Json | str
    event: str = ""
    #: Whether it carries a chunk of thinking, text or arguments. Pauses and faults count these.
    is_chunk: bool = False
    #: The vendor keeps it back, and sends it with the next frame that is not.
    is_held: bool = False

    def encode(self) -> bytes:
        data = self.data if isinstance(self.data, str) else json.dumps(self.data)
        return ((f"event: {self.event}\n" if self.event else "") + f"data: {data}\n\n").encode()


class Wire(Protocol):
    def key(self, headers: Mapping[str, str]) -> str: ...

    def read(self, body: Json) -> Prompt: ...

    def admit(self, prompt: Prompt, cache: PromptCache) -> Bill:
        """Raises Rejected where the vendor would answer 400."""

    def whole(self, prompt: Prompt, answer: Answer, bill: Bill) -> Json: ...

    def frames(self, prompt: Prompt, answer: Answer, bill: Bill) -> Iterator[Frame]: ...

    def error(self, status: int, message: str, code: str = "") -> Json: ...

    def overloaded(self) -> Frame: ...

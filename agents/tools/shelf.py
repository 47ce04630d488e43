"""A run's hands on its conversation's files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any
from uuid import UUID

from agents.harness.tools import ToolReply
from workspace.artifacts import actions, reading
from workspace.artifacts.models import Artifact
from workspace.tenants.models import Member


@dataclass(frozen=True)
class Shelf:
    member: Member
    conversation_id: UUID
    run_id: UUID
    owning: actions.Owning

    def save(
        self, key: str, name: str, content: IO[bytes], details: dict[str, Any] | None = None
    ) -> Artifact:
        """`key` must be the same when the step is retried: the call's id, and more if it makes several files."""
        where = self.member, self.conversation_id, self.run_id
        return actions.save(*where, name, content, key=key, owning=self.owning, details=details)

    def saved(self, key: str) -> Artifact | None:
        return actions.saved(self.member, self.conversation_id, self.run_id, key)

    def find(self, ref: str) -> Artifact:
        return reading.find(self.member, self.conversation_id, ref)

    def check_room(self) -> None:
        actions.check_room(self.member, self.conversation_id)


def reply_with(files: Sequence[Artifact], text: str = "") -> ToolReply:
    """The model gets the short ids, and the `tool_result` event gets the links."""
    names = ", ".join(f"{file.ref} ({file.name})" for file in files)
    told = f"Saved {names}. Write [{files[0].ref}] in your answer where it should appear." if files else ""
    return ToolReply(f"{told} {text}".strip(), data={"files": [reading.describe(file) for file in files]})

"""The files that a message links to. They get their public links only as it is sent, so no model sees one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from workspace.artifacts import links, reading
from workspace.artifacts.mentions import Mentions
from workspace.artifacts.models import Artifact, PublicLink
from workspace.tenants.models import Member

#: Where `[f1]`, or a file's own address, becomes a public link.
_MESSAGE_FIELDS = {"email.send": "body", "sms.send": "body", "slack.post": "text"}


@dataclass(frozen=True)
class LinkedFiles:
    member: Member
    conversation_id: UUID
    run_id: UUID

    def summary(self, tool: str, arguments: dict[str, Any]) -> str:
        """For whoever decides. Raises a Problem if the message mentions a file that is gone."""
        return warning_of(self._files_in(_text_of(tool, arguments)))

    def approved(
        self, tool: str, arguments: dict[str, Any], proposed: dict[str, Any], approver: Member | None
    ) -> tuple[dict[str, Any], list[Artifact]]:
        """The arguments with each id spelled out as its file's address, and the files that may be made public."""
        if not (text := _text_of(tool, arguments)):
            return arguments, []
        offered = self._files_in(_text_of(tool, proposed))
        text = Mentions(
            [file for file in offered if file.conversation_id == self.conversation_id]
        ).spelled_out(text)
        # An owner may paste in any address of theirs, but an admin's edit must not reach a member's other files.
        by_owner = approver == self.member
        files = [file for file in reading.addressed_in(self.member, text) if by_owner or file in offered]
        return arguments | {_MESSAGE_FIELDS[tool]: text}, files

    def made_public(self, tool: str, arguments: dict[str, Any], made: Sequence[PublicLink]) -> dict[str, Any]:
        if not made:
            return arguments
        return arguments | {_MESSAGE_FIELDS[tool]: links.made_public(_text_of(tool, arguments), made)}

    def _files_in(self, text: str) -> list[Artifact]:
        if not text:
            return []
        mentioned = Mentions(list(reading.of_conversation(self.member, self.conversation_id))).files_in(text)
        return list(dict.fromkeys([*mentioned, *reading.addressed_in(self.member, text)]))


def warning_of(files: Sequence[Artifact]) -> str:
    names = ", ".join(file.name for file in files)
    return names and f"With links to {names}, which anyone who has them can open for {links.DAYS} days."


def _text_of(tool: str, arguments: dict[str, Any]) -> str:
    return str(arguments.get(_MESSAGE_FIELDS[tool], "")) if tool in _MESSAGE_FIELDS else ""

"""The ways a step can end. Each is a value, so that the step can save it and exit."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Finished:
    answer: str
    #: Set when the answer is a question for the user: the replies to offer, if any.
    options: tuple[str, ...] | None = None
    #: For the numbers and dates that it places by reference.
    locale: str = "en"


@dataclass(frozen=True)
class Task:
    source: str
    goal: str
    #: The tool call that the clone's report answers.
    call_id: str


@dataclass(frozen=True)
class Delegate:
    tasks: tuple[Task, ...]


@dataclass(frozen=True)
class CutShort:
    """A limit ended the work. The reason is a clause, such as "the limit of 45 s per clone was reached"."""

    reason: str


@dataclass(frozen=True)
class Proposal:
    """An action, exactly as it would run."""

    call_id: str
    tool: str
    arguments: dict[str, Any]
    schema: dict[str, Any]
    risk: str
    summary: str = ""
    needs_admin: bool = False
    #: See `Approval.current`.
    current: dict[str, Any] | None = None


@dataclass(frozen=True)
class NeedsApproval:
    #: Those that nobody has been asked about yet.
    proposals: tuple[Proposal, ...]


@dataclass(frozen=True)
class Waiting:
    """The work goes on in another service. The call stays open, and comes up again when that has ended."""


Outcome = Finished | Delegate | NeedsApproval | Waiting | CutShort

"""What every kind of integration offers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable
from uuid import UUID

from workspace.runtime.stop import Stop
from workspace.tenants.models import Member

Risk = Literal["read", "medium", "high"]


@dataclass(frozen=True)
class RemoteTool:
    #: With its integration's name in front: `crm.find_contact`.
    name: str
    description: str
    schema: dict[str, Any]
    risk: Risk
    #: The full name of a read tool, whose reply is shown to whoever decides on this one.
    shows: str = ""

    @property
    def integration(self) -> str:
        return self.name.partition(".")[0]

    @property
    def own_name(self) -> str:
        return self.name.partition(".")[2]


@dataclass(frozen=True)
class Reply:
    text: str
    structured: Any = None
    #: The other side answered with an error.
    failed: bool = False
    #: Records were left out of `structured`, to keep it within the limit.
    is_cut: bool = False
    #: For the user, where it was done only in part.
    caveat: str = ""


@dataclass(frozen=True)
class Caller:
    """The tool call that a request serves."""

    member: Member
    conversation_id: UUID
    run_id: UUID
    call_id: str
    #: The address of whoever approved it.
    approved_by: str = ""


@dataclass(frozen=True)
class Link:
    """One tenant's connection, with its secrets opened."""

    id: int
    name: str
    tenant: str
    #: The tenant's settings, and the operator's for all tenants.
    own: dict[str, Any] = field(repr=False)
    shared: dict[str, Any] = field(repr=False)
    #: The URL came from the operator, so the address rule doesn't apply.
    trusted: bool
    caller: Caller | None = None
    #: Makes the headers that say who is asking, anew for each request.
    identify: Callable[[], dict[str, str]] = dict


class Kind(Protocol):
    """The module `integration` in each kind's folder."""

    def tools(self, link: Link, stop: Stop) -> list[RemoteTool]:
        """Each with the risk that it claims. The executor has the last word."""

    def call(self, link: Link, tool: RemoteTool, arguments: dict[str, Any], stop: Stop) -> Reply: ...


@runtime_checkable
class Checking(Protocol):
    """A kind that has rules beyond its tools' schemas."""

    def check(self, link: Link, arguments: dict[str, Any]) -> None:
        """Raises a Problem."""


@runtime_checkable
class SigningIn(Protocol):
    """A kind that holds tokens which were issued to a tenant."""

    def sign_out(self, link: Link) -> None:
        """Asks their issuer to revoke them. Raises NotSent."""

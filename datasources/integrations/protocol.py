"""What every kind of integration offers."""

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


@dataclass(frozen=True)
class Caller:
    """The tool call that a request serves, for a kind that reads or makes a conversation's files."""

    member: Member
    conversation_id: UUID
    run_id: UUID
    call_id: str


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


class Kind(Protocol):
    """The module `integration` in each kind's folder."""

    def tools(self, link: Link, stop: Stop) -> list[RemoteTool]:
        """Each with the risk that it claims. The executor has the last word."""

    def call(self, link: Link, tool: RemoteTool, arguments: dict[str, Any], stop: Stop) -> Reply: ...


@runtime_checkable
class SigningIn(Protocol):
    """A kind that holds tokens which were issued to a tenant."""

    def sign_out(self, link: Link) -> None:
        """Asks their issuer to revoke them. Raises NotSent."""

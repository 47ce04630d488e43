from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NotRequired

from django.conf import settings
from django.urls import reverse
from pydantic import Field
from rest_framework.response import Response
from typing_extensions import TypedDict

from agents.api.base import MemberView
from agents.api.declaring import Body, Parameters, route
from agents.api.plain.shapes import Plain
from datasources.integrations import actions
from datasources.integrations.errors import NotSent
from datasources.integrations.kinds import BUILT_IN, description_of
from datasources.integrations.models import Connection, Integration
from datasources.integrations.usage import usage_of
from workspace.common.errors import Problem


class TenantIntegration(TypedDict):
    name: Plain[str]
    kind: Plain[str]
    description: Plain[str]
    status: Plain[Literal["connected", "needs_sign_in", "disconnected"]]
    set_by: Plain[Literal["tenant", "operator"]]
    oauth: Plain[bool]


def _described(row: Connection) -> dict[str, Any]:
    oauth = actions.uses_oauth(row)
    return {
        "name": row.name,
        "kind": row.kind,
        "description": description_of(row),
        "status": "connected" if row.ready else "needs_sign_in" if oauth else "disconnected",
        "set_by": "tenant" if row.by_tenant else "operator",
        "oauth": oauth,
    }


@contextmanager
def _signing_in() -> Iterator[Any]:
    from datasources.integrations.mcp import sign_in  # The MCP SDK is slow to import, and seldom needed.

    try:
        yield sign_in
    except NotSent as error:
        raise Problem(str(error), code="sign_in_failed", status=422) from None


class Integrations(TypedDict):
    results: Plain[list[TenantIntegration]]
    available: Plain[list[dict[str, str]]]
    usage: NotRequired[Plain[list[dict[str, Any]]]]


class IntegrationList(MemberView):
    @route("List integrations", Integrations, plain=True)
    def get(self) -> Any:
        rows = self.member.tenant.connections.select_related("server").defer("tools").order_by("name")
        offered = {
            "sms": BUILT_IN["sms"],
            "slack": BUILT_IN["slack"],
            "media": BUILT_IN["media"],
            **dict(Integration.objects.filter(self_service=True).values_list("name", "description")),
        }
        available = sorted(offered.keys() - {row.name for row in rows})
        return {
            "results": [_described(row) for row in rows],
            "available": [{"name": name, "description": offered[name]} for name in available],
            **({"usage": usage_of(self.member.tenant)} if self.member.is_admin else {}),
        }


class IntegrationSettings(Body):
    """Which of these are needed depends on the integration."""

    webhook_url: str | None = None
    account_sid: str | None = None
    auth_token: str | None = None
    sender: str | None = Field(None, alias="from")
    token: str | None = None
    url: str | None = None
    description: str | None = None
    oauth: bool | dict[str, Any] | None = None


class IntegrationDetail(MemberView):
    @route("Connect one", TenantIntegration, plain=True, admins_may="change its integrations")
    def put(self, name: str, body: IntegrationSettings) -> Any:
        given = body.model_dump(by_alias=True, exclude_unset=True)
        return _described(actions.connect(self.member, name, given))

    @route("Disconnect it (admins)", status=204, plain=True)
    def delete(self, name: str) -> None:
        actions.disconnect(self.member, name)


class SignIn(TypedDict):
    authorization_url: Plain[str]


class Connect(MemberView):
    @route("Begin an OAuth sign-in (admins)", SignIn, plain=True)
    def post(self, name: str) -> Any:
        base = settings.DESCANT_PUBLIC_URL or f"{self.request.scheme}://{self.request.get_host()}"
        with _signing_in() as sign_in:
            return {"authorization_url": sign_in.start(self.member, name, base + reverse("oauth-callback"))}


class Authorization(Parameters):
    state: str
    code: str | None = None


class SignedIn(TypedDict):
    name: str
    status: Literal["connected"]
    message: str


class Callback(MemberView):
    """A browser arrives here with no token. The state is its credential."""

    authentication_classes = []
    permission_classes = []
    http_method_names = ["get"]

    @route("Where the browser returns from a sign-in", SignedIn)
    def get(self, query: Authorization, issuer: str = "") -> Response:
        with _signing_in() as sign_in:
            row = sign_in.finish(self.request.get_full_path())
        message = f"`{row.name}` is connected for {row.tenant.name}. You can close this page."
        return Response(
            {"name": row.name, "status": "connected", "message": message},
            headers={"Cache-Control": "no-store"},
        )

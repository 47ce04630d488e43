from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.urls import path, reverse
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.base import MemberView
from datasources.integrations import actions
from datasources.integrations.errors import NotSent
from datasources.integrations.kinds import BUILT_IN, description_of
from datasources.integrations.models import Connection, Integration
from datasources.integrations.usage import usage_of
from workspace.common.errors import Problem

_KEYS = ("webhook_url", "account_sid", "auth_token", "from", "token", "url", "description", "oauth")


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


class IntegrationList(MemberView):
    def get(self, request: Request) -> Response:
        rows = self.member.tenant.connections.select_related("server").defer("tools").order_by("name")
        offered = {
            "sms": BUILT_IN["sms"],
            "slack": BUILT_IN["slack"],
            "media": BUILT_IN["media"],
            **dict(Integration.objects.filter(self_service=True).values_list("name", "description")),
        }
        available = sorted(offered.keys() - {row.name for row in rows})
        return Response(
            {
                "results": [_described(row) for row in rows],
                "available": [{"name": name, "description": offered[name]} for name in available],
                **({"usage": usage_of(self.member.tenant)} if self.member.is_admin else {}),
            }
        )


class IntegrationDetail(MemberView):
    def put(self, request: Request, name: str) -> Response:
        self.require_admin("change its integrations")
        return Response(_described(actions.connect(self.member, name, self.body(*_KEYS))))

    def delete(self, request: Request, name: str) -> Response:
        actions.disconnect(self.member, name)
        return Response(status=204)


class Connect(MemberView):
    def post(self, request: Request, name: str) -> Response:
        base = settings.DESCANT_PUBLIC_URL or f"{request.scheme}://{request.get_host()}"
        with _signing_in() as sign_in:
            url = sign_in.start(self.member, name, base + reverse("oauth-callback"))
        return Response({"authorization_url": url})


class Callback(MemberView):
    """A browser arrives here with no token. The state is its credential."""

    authentication_classes = []
    permission_classes = []
    http_method_names = ["get"]

    def get(self, request: Request, issuer: str = "") -> Response:
        with _signing_in() as sign_in:
            row = sign_in.finish(request.get_full_path())
        message = f"`{row.name}` is connected for {row.tenant.name}. You can close this page."
        return Response(
            {"name": row.name, "status": "connected", "message": message},
            headers={"Cache-Control": "no-store"},
        )


urlpatterns = [
    path("integrations", IntegrationList.as_view()),
    path("integrations/<str:name>", IntegrationDetail.as_view()),
    path("integrations/<str:name>/connect", Connect.as_view()),
    path("oauth/callback", Callback.as_view(), name="oauth-callback"),
    path("oauth/callback/<slug:issuer>", Callback.as_view()),
]

"""The routes of a host's backend. They take a server key, and no member's token."""

from collections.abc import Callable
from typing import Any, Literal, NotRequired

from django.urls import path
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from agents import provisioning
from agents.api import rates
from agents.api.base import MemberView, bearer_token
from agents.api.declaring import Paging, route
from agents.api.plain.shapes import list_of
from workspace.common.errors import Problem
from workspace.keys.actions import authenticate
from workspace.keys.models import ServerKey
from workspace.tenants import models


class BearerKey(BaseAuthentication):
    scheme = "server_key"

    def authenticate(self, request: Request) -> tuple[ServerKey, None]:
        key = authenticate(bearer_token(request.headers.get("Authorization", "")))
        rates.count_request(key, request.META.get("REMOTE_ADDR", ""))
        if not key:
            message = "Send a live server key as `Authorization: Bearer KEY`. `descant key` makes one."
            raise Problem(message, code="unauthenticated", status=401)
        return key, None


class HostView(MemberView):
    authentication_classes = [BearerKey]  # type: ignore[list-item]

    @property
    def key(self) -> ServerKey:
        assert isinstance(self.request.user, ServerKey)
        return self.request.user

    def look_up(self, find: Callable[..., Any], name: Any) -> Any:
        return find(name)  # A key reaches every tenant.


class Tenant(TypedDict):
    slug: str
    name: str
    timezone: str
    sources: dict[str, Any]
    shares_keys: NotRequired[bool]


class TenantDetail(HostView):
    @route("Read a tenant", Tenant, find=provisioning.get_tenant)
    def get(self, tenant: models.Tenant) -> Any:
        return provisioning.describe_tenant(tenant)

    @route("Create or change a tenant", Tenant, may_create=True)
    def put(self, slug: str, body: provisioning.TenantForm) -> Response:
        tenant, new = provisioning.save_tenant(self.key, slug, body)
        return Response(provisioning.describe_tenant(tenant), 201 if new else 200)


class Member(TypedDict):
    email: str
    role: Literal["admin", "member"]


class Members(HostView):
    @route("List its members", list_of(Member), find=provisioning.get_tenant)
    def get(self, tenant: models.Tenant, query: Paging) -> Any:
        members = tenant.members.filter(active=True, email__contains="@").order_by("email")
        return {"results": list(query.page(members).values("email", "role"))}


class MemberDetail(HostView):
    @route("Add or change a member", Member, may_create=True)
    def put(self, slug: str, email: str, body: provisioning.MemberForm) -> Response:
        member, new = provisioning.save_member(self.key, slug, email, body)
        return Response({"email": member.email, "role": member.role}, 201 if new else 200)

    @route("Remove a member", status=204)
    def delete(self, slug: str, email: str) -> None:
        provisioning.remove_member(self.key, slug, email)


class Token(TypedDict):
    token: str
    expires_in: int


class Tokens(HostView):
    @route("Mint a member's short-lived token", Token, 201)
    def post(self, body: provisioning.TokenForm) -> Response:
        minted = {"token": provisioning.mint_token(self.key, body), "expires_in": body.seconds}
        return Response(minted, 201, headers={"Cache-Control": "no-store"})


urlpatterns = [
    path("host/tenants/<str:slug>", TenantDetail.as_view()),
    path("host/tenants/<str:slug>/members", Members.as_view()),
    path("host/tenants/<str:slug>/members/<path:email>", MemberDetail.as_view()),
    path("host/tokens", Tokens.as_view()),
]

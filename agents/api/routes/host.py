"""The routes of a host's backend. They take a server key, and no member's token."""

from collections.abc import Callable
from typing import Any, Literal

from django.db.models import QuerySet
from django.urls import path
from pydantic import Field
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from agents.api import rates
from agents.api.base import MemberView, bearer_token
from agents.api.declaring import Paging, route
from agents.api.plain.shapes import list_of
from agents.erasure import delete_tenant
from agents.provisioning import forms, members, tenants
from workspace.common.errors import Problem
from workspace.common.text import storable
from workspace.keys.actions import authenticate
from workspace.keys.models import ServerKey
from workspace.tenants import models
from workspace.tenants.actions import get_member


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


class Budget(TypedDict):
    run_usd: float | None
    month_usd: float | None


class Tenant(TypedDict):
    slug: str
    name: str
    timezone: str
    sources: dict[str, Any]
    shares_keys: bool
    budget: Budget
    integrations: list[str]


class Created(TypedDict):
    created: list[str]


class Deleted(TypedDict):
    deleted: list[str]


class BySlug(Paging):
    after: str = Field("", max_length=64, description="The last slug that you have, in place of `offset`.")


def _described(found: QuerySet[models.Tenant]) -> list[dict[str, Any]]:
    return [tenants.describe(tenant) for tenant in tenants.with_details(found)]


class Tenants(HostView):
    @route("List tenants, by slug", list_of(Tenant))
    def get(self, query: BySlug) -> Any:
        found = models.Tenant.objects.filter(slug__gt=storable(query.after)).order_by("slug")
        return {"results": _described(query.page(found))}

    @route("Create or change many tenants, with their members", Created)
    def patch(self, body: forms.TenantForms) -> Any:
        return {"created": tenants.save_tenants(self.key, body.tenants)}


class TenantDeletions(HostView):
    @route("Delete several tenants", Deleted)
    def post(self, body: forms.Slugs) -> Any:
        found = list(models.Tenant.objects.filter(slug__in=body.tenants).order_by("slug"))
        for tenant in found:
            delete_tenant(tenant)
        return {"deleted": [tenant.slug for tenant in found]}


class TenantDetail(HostView):
    @route("Read a tenant", Tenant, find=members.get_tenant)
    def get(self, tenant: models.Tenant) -> Any:
        return _described(models.Tenant.objects.filter(pk=tenant.pk))[0]

    @route("Create or change a tenant", Tenant, may_create=True)
    def put(self, slug: str, body: forms.TenantForm) -> Response:
        is_new = tenants.save_tenants(self.key, {forms.checked_slug(slug): body})
        [described] = _described(models.Tenant.objects.filter(slug=slug))
        return Response(described, 201 if is_new else 200)

    @route("Delete it, with all its conversations and files", status=204, find=members.get_tenant)
    def delete(self, tenant: models.Tenant) -> None:
        delete_tenant(tenant)


class Member(TypedDict):
    email: str
    role: Literal["admin", "member"]
    group: str | None
    attributes: dict[str, Any]


class Members(HostView):
    @route("List its members", list_of(Member), find=members.get_tenant)
    def get(self, tenant: models.Tenant, query: Paging) -> Any:
        found = tenant.members.filter(active=True, email__contains="@").select_related("group")
        return {"results": [members.describe(member) for member in query.page(found.order_by("email"))]}

    @route("Replace its whole list of members", Created, find=members.get_tenant)
    def put(self, tenant: models.Tenant, body: forms.WholeList) -> Any:
        new = members.save_members(self.key, {tenant: body.members}, are_whole_lists=True)
        return {"created": [member.email for member in new]}

    @route("Add, change or remove several members", Created, find=members.get_tenant)
    def patch(self, tenant: models.Tenant, body: forms.SomeMembers) -> Any:
        new = members.save_members(self.key, {tenant: body.members}, are_whole_lists=False)
        return {"created": [member.email for member in new]}


class MemberDetail(HostView):
    @route("Read a member", Member, find=members.get_tenant)
    def get(self, tenant: models.Tenant, email: str) -> Any:
        return members.describe(get_member(tenant, forms.checked_address(email)))

    @route("Add or change a member", Member, may_create=True, find=members.get_tenant)
    def put(self, tenant: models.Tenant, email: str, body: forms.MemberForm) -> Response:
        member, is_new = members.save_member(self.key, tenant, email, body)
        return Response(members.describe(member), 201 if is_new else 200)

    @route("Remove a member", status=204, find=members.get_tenant)
    def delete(self, tenant: models.Tenant, email: str) -> None:
        members.remove_member(self.key, tenant, email)


class Token(TypedDict):
    token: str
    expires_in: int


class Tokens(HostView):
    @route("Mint a member's short-lived token", Token, 201)
    def post(self, body: forms.TokenForm) -> Response:
        minted = {"token": members.mint_token(self.key, body), "expires_in": body.seconds}
        return Response(minted, 201, headers={"Cache-Control": "no-store"})


urlpatterns = [
    path("host/tenants", Tenants.as_view()),
    path("host/tenant-deletions", TenantDeletions.as_view()),
    path("host/tenants/<str:slug>", TenantDetail.as_view()),
    path("host/tenants/<str:slug>/members", Members.as_view()),
    path("host/tenants/<str:slug>/members/<path:email>", MemberDetail.as_view()),
    path("host/tokens", Tokens.as_view()),
]

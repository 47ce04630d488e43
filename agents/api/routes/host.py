"""The routes of a host's backend. They take a server key, and no member's token."""

from typing import TypeVar

from django.urls import path
from pydantic import ValidationError
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.response import Response

from agents import provisioning
from agents.api import rates
from agents.api.base import MemberView, bearer_token
from agents.harness.tools import describe
from workspace.common.errors import Problem
from workspace.keys.actions import authenticate
from workspace.keys.models import ServerKey

Form = TypeVar("Form", bound=provisioning.Form)


class BearerKey(BaseAuthentication):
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

    def form(self, kind: type[Form]) -> Form:
        try:
            return kind.model_validate(self.body(*kind.model_fields))
        except ValidationError as error:
            raise Problem(describe(error)) from None


class TenantDetail(HostView):
    def get(self, request: Request, slug: str) -> Response:
        return Response(provisioning.describe_tenant(provisioning.get_tenant(slug)))

    def put(self, request: Request, slug: str) -> Response:
        tenant, new = provisioning.save_tenant(self.key, slug, self.form(provisioning.TenantForm))
        return Response(provisioning.describe_tenant(tenant), 201 if new else 200)


class Members(HostView):
    def get(self, request: Request, slug: str) -> Response:
        members = provisioning.get_tenant(slug).members.filter(active=True, email__contains="@")
        return Response({"results": list(self.page(members.order_by("email")).values("email", "role"))})


class MemberDetail(HostView):
    def put(self, request: Request, slug: str, email: str) -> Response:
        member, new = provisioning.save_member(self.key, slug, email, self.form(provisioning.MemberForm))
        return Response({"email": member.email, "role": member.role}, 201 if new else 200)

    def delete(self, request: Request, slug: str, email: str) -> Response:
        provisioning.remove_member(self.key, slug, email)
        return Response(status=204)


class Tokens(HostView):
    def post(self, request: Request) -> Response:
        form = self.form(provisioning.TokenForm)
        minted = {"token": provisioning.mint_token(self.key, form), "expires_in": form.seconds}
        return Response(minted, 201, headers={"Cache-Control": "no-store"})


urlpatterns = [
    path("host/tenants/<str:slug>", TenantDetail.as_view()),
    path("host/tenants/<str:slug>/members", Members.as_view()),
    path("host/tenants/<str:slug>/members/<path:email>", MemberDetail.as_view()),
    path("host/tokens", Tokens.as_view()),
]

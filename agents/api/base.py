"""What every REST route shares: who is asking, how much they are shown, and the shape of errors."""

import logging
from collections.abc import Callable
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, JsonResponse
from django.utils.translation import gettext_noop
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from agents.api import rates
from agents.api.plain.objects import Error
from agents.api.plain.shapes import Quoted, pick
from agents.runs.durability import refusals
from datasources.stores.errors import StoreError, Unavailable, UnfitAttribute
from workspace.common.errors import Forbidden, NotFound, Problem
from workspace.tenants.actions import Asker, authenticate
from workspace.tenants.models import Detail, Member

logger = logging.getLogger(__name__)

BAD_TOKEN = "The token is unknown, revoked or expired."
DATABASE_DOWN = gettext_noop("Descant's own PostgreSQL database is unreachable. Try again shortly.")


def bearer_token(header: str) -> str:
    scheme, _, token = header.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def asker_of(request: Request) -> Asker:
    if not (token := bearer_token(request.headers.get("Authorization", ""))):
        raise Problem("Send the header `Authorization: Bearer TOKEN`.", code="unauthenticated", status=401)
    asker = authenticate(token)
    rates.count_request(asker.member if asker else None, request.META.get("REMOTE_ADDR", ""))
    if not asker:
        raise Problem(BAD_TOKEN, code="unauthenticated", status=401)
    return asker


class BearerToken(BaseAuthentication):
    #: Its name in the OpenAPI document.
    scheme = "token"

    def authenticate(self, request: Request) -> tuple[Member, Detail]:
        return asker_of(request)


class AlwaysJson(DefaultContentNegotiation):
    def select_parser(self, request: Request, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class MemberView(APIView):
    authentication_classes = [BearerToken]
    content_negotiation_class = AlwaysJson
    #: False until the request is authenticated, which may fail.
    _is_plain = False
    _reply: Any = None

    @property
    def member(self) -> Member:
        assert isinstance(self.request.user, Member)
        return self.request.user

    @property
    def detail(self) -> Detail:
        assert isinstance(self.request.auth, Detail)
        return self.request.auth

    def look_up(self, find: Callable[..., Any], name: Any) -> Any:
        """How a route's `find` is called."""
        return find(self.member, name)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self._is_plain = request.auth == Detail.PLAIN
        if self._is_plain and request.method in self.allowed_methods:
            declared = getattr(getattr(self, str(request.method).lower()), "route", None)
            if not (declared and declared.plain):
                raise Forbidden("This needs a token with full detail.")
            self._reply = declared.reply

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        """Every reply leaves through here, errors too."""
        if self._is_plain and isinstance(response, Response):
            response.data = pick(Error if response.exception else self._reply or {}, response.data, Quoted())
        return super().finalize_response(request, response, *args, **kwargs)


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    extra: dict[str, Any] = {}
    match error:
        case Problem():
            status, code, message = error.status, error.code, str(error)
        case ObjectDoesNotExist():  # Deleted while this request was under way.
            status, code, message = 404, NotFound.code, gettext_noop("It has just been deleted.")
        case StoreError():
            status, code, message = 422, error.code, str(error)
            extra = {"retryable": isinstance(error, Unavailable)}
            if isinstance(error, UnfitAttribute):
                extra["attribute"] = error.attribute
        case exceptions.APIException():
            status, code, message = error.status_code, error.default_code, str(error.detail)
        case OperationalError() | InterfaceError():
            what = "refuses writes" if refusals.note(error) else "is unreachable"
            logger.warning("PostgreSQL %s: %s", what, error)
            status, code, message = 503, "database_unreachable", DATABASE_DOWN
        case _:
            return None
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "5"}}
    if isinstance(error, rates.RateLimited):
        headers[429] = {"Retry-After": str(error.retry_after)}
    return Response(
        {"error": {"code": code, "message": message, **extra}}, status, headers=headers.get(status)
    )


def _json_error(status: int, code: str, message: str) -> JsonResponse:
    return JsonResponse({"error": {"code": code, "message": message}}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> JsonResponse:
    return _json_error(
        400, "invalid", "The request is malformed, or its host is not in DESCANT_ALLOWED_HOSTS."
    )


def no_such_route(request: HttpRequest, exception: Exception) -> JsonResponse:
    return _json_error(
        404, "not_found", "There is no such route. Routes start with /api/v1/ and have no trailing slash."
    )


def internal_error(request: HttpRequest) -> JsonResponse:
    return _json_error(
        500, "internal_error", gettext_noop("An internal error. The server's log describes it.")
    )

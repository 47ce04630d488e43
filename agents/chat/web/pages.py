"""The chat at `/`. It is a host like any other: it signs a member in, and hands the widget short-lived tokens."""

from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth import logout
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path, re_path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from agents.api import rates
from agents.api.base import no_such_route
from agents.chat.web import languages
from agents.chat.web.passwords import SignInForm
from agents.languages.catalogues import TAG
from workspace.common.text import storable
from workspace.keys import actions as keys
from workspace.keys import sessions
from workspace.tenants.logins import memberships

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class Home(LoginView):
    template_name = "chat/sign_in.html"
    form_class = SignInForm

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        response = super().dispatch(request, *args, **kwargs)
        response["Content-Security-Policy"] = POLICY
        return response

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            return super().get(request, *args, **kwargs)
        members = list(memberships(request.user).select_related("tenant", "group").order_by("tenant__name"))
        chosen = [each for each in members if request.GET.get("tenant") in (None, each.tenant.slug)]
        if len(chosen) != 1:
            return render(request, "chat/tenants.html", {"members": members})
        context = {"member": chosen[0], "has_others": len(members) > 1, "modules": _modules()}
        return render(request, "chat/chat.html", context)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"demo_logins": settings.DESCANT_DEMO_LOGINS}

    def get_success_url(self) -> str:
        return self.request.get_full_path()


@cache
def _modules() -> list[str]:
    """For the page to fetch at once. Left to the imports, they would arrive one level at a time."""
    folder = Path(__file__).with_name("static")
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.js"))


@require_POST
@never_cache
def token(request: HttpRequest) -> JsonResponse:
    slug = storable(request.POST.get("tenant", ""))
    member = memberships(request.user).filter(tenant__slug=slug).first() if request.user.is_active else None
    try:
        rates.count_request(member, request.META.get("REMOTE_ADDR", ""))
    except rates.RateLimited as refusal:
        return JsonResponse({"error": {"code": refusal.code, "message": str(refusal)}}, status=429)
    if not member:
        return JsonResponse({"error": {"code": "unauthenticated", "message": "Sign in again."}}, status=401)
    minted = sessions.token_for(request, member)
    return JsonResponse({"token": minted, "expires_in": keys.TOKEN_SECONDS}, status=201)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return redirect("chat")


@require_safe
@never_cache
def origin(request: HttpRequest) -> JsonResponse:
    """A browser tells a page no more of a refusal by CORS than of an outage, so the widget asks here."""
    given = request.headers.get("Origin")
    allowed = given is None or given in settings.CORS_ALLOWED_ORIGINS
    return JsonResponse({"allowed": allowed}, headers={"Access-Control-Allow-Origin": "*"})


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    is_a_person = "text/html" in request.headers.get("Accept", "") or request.path.startswith("/admin/")
    if is_a_person and not request.path.startswith("/api/"):
        return render(request, "chat/missing.html", status=404)
    return no_such_route(request, exception)


urlpatterns = [
    path("", Home.as_view(), name="chat"),
    path("chat/token", token, name="chat-token"),
    path("chat/origin", origin),
    re_path(rf"^chat/catalogues/(?P<tag>{TAG})$", languages.catalogue),
    path("chat/sign-out", sign_out, name="chat-sign-out"),
]

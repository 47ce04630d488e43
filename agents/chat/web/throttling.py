"""Limits guesses at passwords, and reset emails, on every page that takes them."""

import unicodedata
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.signals import user_logged_in
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from agents.api import rates
from workspace.common.text import storable

WINDOW_SECONDS = 300
#: An account or an address alone gets this many times as much, so that a stranger can't easily lock someone out.
WIDER = 10
_SIGN_IN = ("sign-in attempts", "username")
_FORMS = {"chat": _SIGN_IN, "admin:login": _SIGN_IN, "admin_password_reset": ("password resets", "email")}


class SignInLimit(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if request.method != "POST":
            return None
        try:
            # Before the password is checked, so that guesses made at once can't all slip under the limit.
            _count(request, 1)
        except rates.RateLimited as refusal:
            page = render(request, "chat/refused.html", {"seconds": refusal.retry_after}, status=429)
            page["Retry-After"] = refusal.retry_after
            return page
        return None


@receiver(user_logged_in)
def _refund(request: HttpRequest, **_: Any) -> None:
    _count(request, -1)


def _count(request: HttpRequest, amount: int) -> None:
    if not (request.resolver_match and (form := _FORMS.get(request.resolver_match.view_name))):
        return
    what, field = form
    account = unicodedata.normalize("NFKC", storable(request.POST.get(field, "")).strip()[:254]).casefold()
    address, limit = request.META.get("REMOTE_ADDR", ""), settings.DESCANT_SIGN_IN_ATTEMPTS
    rates.count(what, f"{account} from {address}", limit, WINDOW_SECONDS, amount)
    rates.count(what, f"from {address}", limit * WIDER, WINDOW_SECONDS, amount)
    rates.count(what, f"as {account}", limit * WIDER, WINDOW_SECONDS, amount)

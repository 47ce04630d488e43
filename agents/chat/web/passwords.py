"""Signing in, and choosing a password after an invitation or a reset."""

from contextlib import suppress
from typing import Any

from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth import views
from django.contrib.auth.forms import AuthenticationForm, PasswordResetForm
from django.contrib.auth.models import User
from django.urls import path

from workspace.common.errors import Problem
from workspace.tenants import logins


class SignInForm(AuthenticationForm):
    error_messages = dict.fromkeys(
        ("invalid_login", "inactive"), "That email address and password don't match."
    )

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        return name.lower() if "@" in name else name


class AdminSignInForm(SignInForm, AdminAuthenticationForm):
    pass


class ResetForm(PasswordResetForm):
    def save(self, *_: Any, **__: Any) -> None:
        """Unlike Django's own, it serves an invitee who has not chosen a password yet."""
        for user in User.objects.filter(email__iexact=self.cleaned_data["email"], is_active=True):
            if user.has_usable_password() or logins.memberships(user).exists():
                with suppress(Problem):  # The page must be the same whether or not the address has a login.
                    logins.send_reset(user)


def _page(name: str) -> dict[str, Any]:
    return {"template_name": f"chat/passwords/{name}.html"}


urlpatterns = [
    path(
        "admin/password_reset/",
        views.PasswordResetView.as_view(form_class=ResetForm, **_page("forgotten")),
        name="admin_password_reset",
    ),
    path(
        "admin/password_reset/done/",
        views.PasswordResetDoneView.as_view(**_page("sent")),
        name="password_reset_done",
    ),
    path(
        "admin/reset/<uidb64>/<token>/",
        views.PasswordResetConfirmView.as_view(**_page("choose")),
        name="password_reset_confirm",
    ),
    path(
        "admin/reset/done/",
        views.PasswordResetCompleteView.as_view(**_page("chosen")),
        name="password_reset_complete",
    ),
]

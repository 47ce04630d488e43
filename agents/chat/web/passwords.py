"""Signing in, and choosing a password after an invitation or a reset."""

from contextlib import suppress
from typing import Any

from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth import views
from django.contrib.auth.forms import AuthenticationForm, PasswordResetForm, SetPasswordForm
from django.contrib.auth.models import User
from django.urls import path
from django.utils.translation import gettext_noop

from workspace.common.errors import Problem
from workspace.tenants import logins


class SignInForm(AuthenticationForm):
    error_messages = dict.fromkeys(
        ("invalid_login", "inactive"), gettext_noop("That email address and password don't match.")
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


class ChoiceForm(SetPasswordForm):
    _FAULTS = {
        "password_mismatch": gettext_noop("The two passwords are not the same."),
        "password_too_short": gettext_noop("This password is too short. It needs at least 8 characters."),
        "password_too_common": gettext_noop("This password is too common."),
        "password_too_similar": gettext_noop("This password is too like your address."),
        "password_entirely_numeric": gettext_noop("This password has nothing but digits."),
    }

    def faults(self) -> list[str]:
        """In words that the catalogues have."""
        errors = (error for each in self.errors.as_data().values() for error in each)
        return [self._FAULTS.get(error.code or "", error.messages[0]) for error in errors]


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
        views.PasswordResetConfirmView.as_view(form_class=ChoiceForm, **_page("choose")),
        name="password_reset_confirm",
    ),
    path(
        "admin/reset/done/",
        views.PasswordResetCompleteView.as_view(**_page("chosen")),
        name="password_reset_complete",
    ),
]

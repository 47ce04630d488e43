"""Members' logins. One login belongs to an address, and opens every tenant of which that address is a member."""

from contextlib import suppress
from smtplib import SMTPException
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core.mail import send_mail
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from workspace.common.errors import Problem
from workspace.tenants.actions import audit, operator_of
from workspace.tenants.models import Detail, Member, Tenant

USERNAME_CHARS = 150


def public_link(route: str, *arguments: object) -> str:
    base = settings.DESCANT_PUBLIC_URL
    with suppress(OSError):
        base = base or (settings.DESCANT_HOME / "web_url").read_text()
    return (base or "http://127.0.0.1:8000") + reverse(route, args=arguments)


def login_of(member: Member) -> User:
    if "@" not in member.email or len(member.email) > USERNAME_CHARS:
        raise Problem(f"A login needs an email address of at most {USERNAME_CHARS} characters.")
    unusable = User()
    unusable.set_unusable_password()
    defaults = {"email": member.email, "is_staff": True, "password": unusable.password}
    return User.objects.get_or_create(username=member.email, defaults=defaults)[0]


def invitation_link(member: Member, by: Member | None = None) -> str:
    """It sets the login's password, once."""
    user = login_of(member)
    audit(member, "member.invite", member.email, actor=by.email if by else Member.OPERATOR)
    return public_link(
        "password_reset_confirm",
        urlsafe_base64_encode(str(user.pk).encode()),
        default_token_generator.make_token(user),
    )


def send_invitation(member: Member, by: Member | None = None) -> None:
    if not settings.EMAIL_URL:
        raise Problem(
            "No invitation can be sent: the operator has not set EMAIL_URL.",
            code="email_unavailable",
            status=503,
        )
    name = " ".join(member.tenant.name.split())
    link = invitation_link(member, by)
    text = f"You can now sign in for {name} as {member.email}. Choose a password within three days:\n\n{link}"
    try:
        send_mail(f"Your login for {name}", text, None, [member.email])
    except (OSError, SMTPException) as error:
        raise Problem(
            f"The mail server failed: {type(error).__name__}.", code="email_unavailable", status=503
        ) from None


def memberships(user: Any) -> QuerySet[Member]:
    return Member.objects.filter(email=user.get_username(), active=True).exclude(email=Member.OPERATOR)


def detail_of(user: Any, member: Member) -> Detail:
    """What signing in gives. Anybody whom a host or a tenant's admin added is the host's customer."""
    return Detail.FULL if user.is_superuser or member.declared else Detail.PLAIN


def acting_as(user: Any, tenant: Tenant) -> Member:
    """A superuser is every tenant's operator."""
    return operator_of(tenant) if user.is_superuser else memberships(user).get(tenant=tenant)

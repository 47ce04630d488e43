"""Members' logins. One login belongs to an address, and opens every tenant of which that address is a member."""

from smtplib import SMTPException
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from workspace.common.errors import Forbidden, Problem
from workspace.runtime.addresses import WEB
from workspace.tenants import members
from workspace.tenants.actions import audit, operator_of
from workspace.tenants.models import Detail, Member, Tenant

USERNAME_CHARS = 150


def public_url() -> str:
    return str(settings.DESCANT_PUBLIC_URL or WEB.url())


def public_link(route: str, *arguments: object) -> str:
    return public_url() + reverse(route, args=arguments)


def chat_link(tenant: Tenant, parameter: str, value: object) -> str:
    """The page that shows the tenant's chat, which may be the host's, with a parameter that its element looks for."""
    page = settings.DESCANT_CHAT_URL or public_link("chat") + "?tenant={tenant}"
    parts = urlsplit(page.replace("{tenant}", tenant.slug))
    query = "&".join(filter(None, [parts.query, urlencode({parameter: value})]))
    return parts._replace(query=query).geturl()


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
    audit(member, "member.invite", member.email, actor=by.actor if by else Member.OPERATOR)
    return _password_link(user)


def _password_link(user: User) -> str:
    return public_link(
        "password_reset_confirm",
        urlsafe_base64_encode(str(user.pk).encode()),
        default_token_generator.make_token(user),
    )


@transaction.atomic
def save_member(tenant: Tenant, email: str, changes: members.Changes, by: Member, actor: str = "") -> Member:
    """For the admin and for invitations. What changes is audited."""

    def described(member: Member) -> dict[str, Any]:
        group = member.group.name if member.group else None
        return {"role": member.role, "group": group, "attributes": member.attributes}

    known = tenant.members.filter(email=email.lower(), active=True).first()
    member = members.save(tenant, email, changes, by=by)
    if not known or described(known) != described(member):
        audit(member, "member.save", member.email, actor=actor or by.actor, detail=described(member))
    return member


def invited_member(by: Member, detail: Detail, email: str, changes: members.Changes) -> Member:
    """The member of `by`'s tenant who is to be invited. They are added if they are new."""
    email = email.strip().lower()
    try:
        validate_email(email)
    except ValidationError:
        email = ""
    if not 0 < len(email) <= USERNAME_CHARS or not email.isprintable():
        raise Problem(f"A login needs an email address of at most {USERNAME_CHARS} characters.")
    if known := by.tenant.members.filter(email=email, active=True).first():
        check_may_invite(known, by, detail)
    return save_member(by.tenant, email, changes, by)


def check_may_invite(member: Member, by: Member, detail: Detail) -> None:
    if not members.is_within(member, by):
        raise Forbidden("You can invite only members whose rights are within your own.")
    if member.declared and detail == Detail.PLAIN:
        raise Forbidden("Their login has full detail, so inviting them needs full detail too.")


def check_mail() -> None:
    if not settings.EMAIL_URL:
        raise Problem(
            "No invitation can be sent: the operator has not set EMAIL_URL.",
            code="email_unavailable",
            status=503,
        )


def send_invitation(member: Member, by: Member | None = None) -> None:
    check_mail()
    name = " ".join(member.tenant.name.split())
    link = invitation_link(member, by)
    text = f"You can now sign in for {name} as {member.email}. Choose a password within three days:\n\n{link}"
    _mail(member.email, f"Your login for {name}", text)


def send_reset(user: User) -> None:
    check_mail()
    text = (
        f"To choose a new password for {user.get_username()}, open this within three days:\n\n"
        f"{_password_link(user)}\n\nIf you didn't ask for it, you need do nothing."
    )
    _mail(user.email, "Choose a new password", text)


def _mail(address: str, subject: str, text: str) -> None:
    try:
        send_mail(subject, text, None, [address])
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
    if not user.is_superuser:
        return memberships(user).get(tenant=tenant)
    operator = operator_of(tenant)
    operator.login = user.get_username()
    return operator

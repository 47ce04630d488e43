"""Every change to tenants, members and tokens, and the look-ups that guard them."""

import hashlib
import secrets
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple, cast
from uuid import UUID

from django.db import transaction
from django.db.models import Field, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from workspace.common.errors import NotFound
from workspace.common.text import shorten, storable
from workspace.db.compiled import compiled
from workspace.db.statements import insert
from workspace.tenants.models import ApiToken, AuditEntry, Detail, Member, Tenant

TOKEN_PREFIX = "dsc_"
LABEL_LENGTH = 14
TENANT_OPTIONS = ("timezone", "engine", "run_usd", "month_usd", "shares_keys")


class Asker(NamedTuple):
    """Whom a credential stands for, and how much it may be shown."""

    member: Member
    detail: Detail


def get_tenant(slug: str) -> Tenant:
    if tenant := Tenant.objects.filter(slug=storable(slug)).first():
        return tenant
    known = ", ".join(Tenant.objects.order_by("slug").values_list("slug", flat=True)[:20])
    hint = f"Tenants: {known}." if known else "Create one with `descant apply FILE`."
    raise NotFound(f"There is no tenant `{slug}`. {hint}")


def get_member(tenant: Tenant, email: str) -> Member:
    if member := tenant.members.filter(email=storable(email).strip().lower(), active=True).first():
        return member
    raise NotFound(f"`{email}` is not a member of `{tenant.slug}`.")


def operator_of(tenant: Tenant) -> Member:
    return tenant.members.get_or_create(email=Member.OPERATOR, defaults={"role": Member.Role.ADMIN})[0]


def save_tenant(slug: str, name: str, zone: str, **options: Decimal | str | bool | None) -> Tenant:
    return Tenant.objects.update_or_create(slug=slug, defaults={"name": name, "timezone": zone, **options})[0]


def declare_tenant(slug: str, name: str, options: dict[str, Any]) -> Tenant:
    """As descant.yaml has it. A value that the file has dropped goes, unless it has been set elsewhere since."""
    tenant = Tenant.objects.filter(slug=slug).first() or Tenant(slug=slug, origin=Tenant.Origin.FILE)
    if tenant.origin == Tenant.Origin.UNKNOWN:
        tenant.origin = Tenant.Origin.FILE
    for option, text in tenant.declared_values.items():
        field = cast("Field[Any, Any]", Tenant._meta.get_field(option))
        if getattr(tenant, option) == field.to_python(text):
            setattr(tenant, option, field.get_default())
    for option, value in {"name": name, **options}.items():
        setattr(tenant, option, value)
    tenant.declared_values = {option: str(value) for option, value in options.items()}
    tenant.save(update_fields=["name", "origin", "declared_values", *TENANT_OPTIONS] if tenant.pk else None)
    return tenant


@transaction.atomic
def remove_member(member: Member, actor: str = Member.OPERATOR) -> None:
    member.active = member.declared = False
    member.save(update_fields=["active", "declared"])
    member.tokens.filter(revoked_at=None).update(revoked_at=Now())
    member.public_links.all().delete()
    audit(member, "member.remove", member.email, actor=actor)


def erase_member(member: Member) -> None:
    """For one who was never a person. Its spend goes with it, and its audit entries stay."""
    member.delete()


@transaction.atomic
def issue_token(
    member: Member,
    lifetime: timedelta | None = None,
    actor: str = Member.OPERATOR,
    detail: Detail = Detail.FULL,
) -> str:
    """The only time that the token itself is seen."""
    token = TOKEN_PREFIX + secrets.token_hex(29)
    expires_at = timezone.now() + lifetime if lifetime else None
    member.tokens.create(
        label=token[:LABEL_LENGTH], digest=secret_digest(token), expires_at=expires_at, detail=detail
    )
    audit(
        member,
        "token.issue",
        token[:LABEL_LENGTH],
        actor=actor,
        detail={"member": member.email, "detail": detail},
    )
    return token


@transaction.atomic
def revoke_token(token_or_label: str, actor: str = Member.OPERATOR) -> None:
    label = storable(token_or_label.strip()[:LABEL_LENGTH])
    if not (token := ApiToken.objects.filter(label=label).select_related("member").first()):
        raise NotFound(f"No token starts with `{label}`. See `descant token --list`.")
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=Now()):
        audit(token.member, "token.revoke", label, actor=actor)


def live_tokens() -> QuerySet[ApiToken]:
    unexpired = Q(expires_at=None) | Q(expires_at__gt=Now())
    return ApiToken.objects.filter(unexpired, revoked_at=None, member__active=True)


@compiled
def _live_token(digest: str) -> QuerySet[ApiToken]:
    return live_tokens().filter(digest=digest).select_related("member__tenant", "member__group")


def authenticate(token: str) -> Asker | None:
    found = _live_token.first(secret_digest(token))
    return Asker(found.member, Detail(found.detail)) if found else None


def live_among(tokens: set[str]) -> set[str]:
    by_digest = {secret_digest(token): token for token in tokens}
    live = live_tokens().filter(digest__in=by_digest).values_list("digest", flat=True)
    return {by_digest[digest] for digest in live}


def audit(member: Member, action: str, target: str, **more: Any) -> AuditEntry:
    """Takes what `audit_entry` takes, and saves the entry."""
    insert(entry := audit_entry(member, action, target, **more))
    return entry


def audit_entry(
    member: Member,
    action: str,
    target: str,
    *,
    actor: str = "",
    run_id: UUID | None = None,
    outcome: str = "ok",
    detail: dict[str, Any] | None = None,
    rights: str | None = None,
) -> AuditEntry:
    """`rights` is the stamp of what `detail` quotes, where that may be older than the member's present rights."""
    return AuditEntry(
        tenant_id=member.tenant_id,
        actor=actor or member.actor,
        action=action,
        target=shorten(storable(target), 255),
        run_id=run_id,
        outcome=outcome,
        detail=detail or {},
        rights=rights or member.rights.stamp,
    )


def audit_log(reader: Member, limit: int, before: int | None = None) -> list[dict[str, Any]]:
    """The entries of the members whom the reader covers. The operator reads every one in full."""
    rights = reader.rights
    covered = reader.tenant.audit.filter(rights.covering(), Q(id__lt=before) if before else Q())
    entries = covered.order_by("-id")[:limit]
    return [
        {
            "id": entry.pk,
            "at": entry.at.isoformat(),
            "actor": entry.actor,
            "action": entry.action,
            "target": entry.target,
            "run_id": entry.run_id and str(entry.run_id),
            "outcome": entry.outcome,
            **detail_for(reader, entry),
        }
        for entry in entries
    ]


def detail_for(reader: Member, entry: AuditEntry) -> dict[str, Any]:
    """It may quote a query, so it is withheld once the policy has narrowed."""
    return entry.detail if reader.is_operator or reader.rights.covers_now(entry.rights) else {}


def secret_digest(secret: str) -> str:
    # A slow hash would add nothing: a token or key is 192 random bits beyond its label.
    return hashlib.sha256(storable(secret).encode()).hexdigest()

"""What a host's backend may do with its server key: keep tenants and members in step with its own."""

import re
from typing import Annotated, Any, Literal

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from pydantic import AfterValidator, BaseModel, Field

from datasources.stores import actions as stores
from datasources.stores import shared_keys
from datasources.stores.kinds import store_of
from datasources.stores.models import Source
from workspace.common.errors import NotFound, Problem
from workspace.common.text import shorten, storable
from workspace.common.zones import zone_named
from workspace.db.statements import lock
from workspace.keys import actions as keys
from workspace.keys.models import ServerKey
from workspace.tenants import actions as tenants
from workspace.tenants import members
from workspace.tenants.models import Detail, Member, Tenant

Text = Annotated[str, AfterValidator(storable)]


class Form(BaseModel, extra="forbid", strict=True):
    pass


class TenantForm(Form):
    """What is left out stays as it is."""

    name: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(storable)] | None = None
    timezone: Annotated[str, Field(max_length=64), AfterValidator(zone_named)] | None = None
    #: The tenant's key in each source. Null withdraws its access.
    sources: dict[Text, Any] = Field({}, max_length=100)
    #: It is meant to have another tenant's key.
    shares_keys: bool | None = None


class MemberForm(Form):
    role: Literal["admin", "member"] | None = None


class TokenForm(Form):
    tenant: Text = Field(max_length=64)
    member: Text = Field(max_length=254)
    seconds: int = Field(keys.TOKEN_SECONDS, ge=1, le=keys.MOST_TOKEN_SECONDS)
    detail: Literal["plain", "full"] = "plain"


def get_tenant(slug: str) -> Tenant:
    if tenant := Tenant.objects.filter(slug=storable(slug)).first():
        return tenant
    raise NotFound(f"There is no tenant `{shorten(slug, 64)}`.")


def get_member(slug: str, email: str) -> Member:
    return tenants.get_member(get_tenant(slug), _address(email))


@transaction.atomic
def save_tenant(key: ServerKey, slug: str, form: TenantForm) -> tuple[Tenant, bool]:
    """All or nothing. Also says whether the tenant is new."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", slug):
        raise Problem("A tenant's slug has up to 64 letters, digits, `_`, `.` and `-`.")
    lock("apply")  # A source's policy must not change between the check of a key and its grant.
    known = Tenant.objects.filter(slug=slug).first()
    if not (name := form.name or (known.name if known else "")):
        raise Problem("A new tenant needs a `name`.")
    before = known and describe_tenant(known)
    zone = form.timezone or (known.timezone if known else "UTC")
    tenant = tenants.save_tenant(
        slug, name, zone, **form.model_dump(include={"shares_keys"}, exclude_none=True)
    )
    for source, value in form.sources.items():
        _grant(tenant, source, value)
    if (after := describe_tenant(tenant)) != before:
        if not before or any(before.get(part) != after.get(part) for part in ("sources", "shares_keys")):
            shared_keys.refuse_for(tenant)
        tenants.audit(Member(tenant=tenant), "tenant.save", slug, actor=str(key), detail={"tenant": after})
    return tenant, not known


def _grant(tenant: Tenant, name: str, value: Any) -> None:
    if not (source := Source.objects.filter(name=name).first()):
        raise Problem(f"There is no source `{shorten(name, 64)}`. The operator declares it in descant.yaml.")
    if source.policy.get("owner"):
        raise Problem(f"`{name}` belongs to one tenant as a whole, which only the operator can change.")
    if value is None:
        for access in tenant.accesses.filter(source=source):
            stores.withdraw(access)
        return
    try:
        if value == "" or len(str(value)) > 1000:
            raise ValueError("give the value that marks this tenant's rows, in up to 1,000 characters")
        store_of(source).check_key(value)
    except ValueError as error:
        raise Problem(f"The key for `{name}`: {error}") from None
    stores.grant(tenant, source, value)


@transaction.atomic
def save_member(key: ServerKey, slug: str, email: str, form: MemberForm) -> tuple[Member, bool]:
    tenant, email = get_tenant(slug), _address(email)
    known = tenant.members.filter(email=email, active=True).first()
    member = members.save(tenant, email, {"role": form.role} if form.role else {})
    if not known or known.role != member.role:
        tenants.audit(member, "member.save", email, actor=str(key), detail={"role": member.role})
    return member, not known


def remove_member(key: ServerKey, slug: str, email: str) -> None:
    tenants.remove_member(get_member(slug, email), actor=str(key))


def mint_token(key: ServerKey, form: TokenForm) -> str:
    return keys.mint_token(get_member(form.tenant, form.member), Detail(form.detail), form.seconds, key)


def describe_tenant(tenant: Tenant) -> dict[str, Any]:
    sources = dict(tenant.accesses.order_by("source__name").values_list("source__name", "key"))
    described = {"slug": tenant.slug, "name": tenant.name, "timezone": tenant.timezone, "sources": sources}
    return described | ({"shares_keys": True} if tenant.shares_keys else {})


def _address(email: str) -> str:
    """This also keeps a key from acting as the operator, whose name is no address."""
    try:
        validate_email(email)
    except ValidationError:
        email = ""
    if not 0 < len(email) <= 254 or email != storable(email):
        raise Problem("A member is named by an email address of up to 254 characters.")
    return email.lower()

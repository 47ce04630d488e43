"""A host's changes to members, and the tokens that it mints for them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.db import transaction

from agents.provisioning.forms import MemberForm, TokenForm, checked_address
from workspace.common.errors import NotFound, Problem
from workspace.common.text import shorten, storable
from workspace.keys import actions as keys
from workspace.keys.models import ServerKey
from workspace.tenants import actions as tenants
from workspace.tenants import members
from workspace.tenants.models import AuditEntry, Detail, Member, Tenant

#: By address. None removes a member.
Wanted = Mapping[str, MemberForm | None]


def get_tenant(slug: str) -> Tenant:
    """Unlike the operator's look-up, it names no other tenant."""
    if tenant := Tenant.objects.filter(slug=storable(slug)).first():
        return tenant
    raise NotFound(f"There is no tenant `{shorten(storable(slug), 64)}`.")


@transaction.atomic
def save_members(key: ServerKey, wanted: Mapping[Tenant, Wanted], *, are_whole_lists: bool) -> list[Member]:
    """Returns those that are new. A whole list also removes whom it doesn't name, unless the operator declared them."""
    members.lock(wanted)
    stored, groups = _stored(wanted, are_whole_lists), members.all_groups()
    new, changed, leaving = [], [], []
    for tenant, forms in wanted.items():
        known, named = stored[tenant.pk], _by_address(forms)
        for email, form in named.items():
            member = known.get(email) or Member(email=email, active=False)
            member.tenant, was_active = tenant, member.active
            if form is None:
                leaving += [member] if was_active else []
            elif _revise(member, form, groups):
                changed.append(member)
                new += [] if was_active else [member]
        if are_whole_lists:
            leaving += [each for each in known.values() if each.email not in named and _is_the_hosts(each)]
    Member.objects.bulk_update([member for member in changed if member.pk], members.FIELDS, batch_size=200)
    Member.objects.bulk_create([member for member in changed if not member.pk], batch_size=1000)
    AuditEntry.objects.bulk_create((_entry(key, member) for member in changed), batch_size=1000)
    for member in leaving:
        tenants.remove_member(member, actor=str(key))
    return new


def save_member(key: ServerKey, tenant: Tenant, email: str, form: MemberForm) -> tuple[Member, bool]:
    """Also says whether the member is new."""
    new = save_members(key, {tenant: {email: form}}, are_whole_lists=False)
    return new[0] if new else tenants.get_member(tenant, email), bool(new)


def remove_member(key: ServerKey, tenant: Tenant, email: str) -> None:
    tenants.remove_member(tenants.get_member(tenant, checked_address(email)), actor=str(key))


@transaction.atomic
def mint_token(key: ServerKey, form: TokenForm) -> str:
    tenant = get_tenant(form.tenant)
    if form.changes:
        member, _ = save_member(key, tenant, form.member, form)
    else:
        member = tenants.get_member(tenant, checked_address(form.member))
    return keys.mint_token(member, Detail(form.detail), form.seconds, key)


def describe(member: Member) -> dict[str, Any]:
    group = member.group.name if member.group else None
    return {"email": member.email, "role": member.role, "group": group, "attributes": member.attributes}


def _stored(wanted: Mapping[Tenant, Wanted], are_whole_lists: bool) -> dict[int, dict[str, Member]]:
    rows = Member.objects.filter(tenant__in=list(wanted))
    if not are_whole_lists:
        rows = rows.filter(
            email__in=[storable(email).lower() for forms in wanted.values() for email in forms]
        )
    found: dict[int, dict[str, Member]] = defaultdict(dict)
    for member in rows:
        found[member.tenant_id][member.email] = member
    return found


def _by_address(forms: Wanted) -> Wanted:
    found: dict[str, MemberForm | None] = {}
    for given, form in forms.items():
        if (email := checked_address(given)) in found:
            raise Problem(f"`{email}` appears twice.")
        found[email] = form
    return found


def _revise(member: Member, form: MemberForm, groups: Mapping[str, Any]) -> bool:
    try:
        return members.revise(member, form.changes, groups)
    except Problem as problem:
        raise problem.about(f"{member.email} of `{member.tenant}`") from None


def _is_the_hosts(member: Member) -> bool:
    return member.active and not member.declared and not member.is_operator


def _entry(key: ServerKey, member: Member) -> AuditEntry:
    detail = {name: value for name, value in describe(member).items() if name != "email" and value}
    return tenants.audit_entry(member, "member.save", member.email, actor=str(key), detail=detail)

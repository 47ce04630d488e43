"""Who is a member, with which role, group and attributes. Every face saves members through here."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from django.db import transaction
from django.db.models import Q

from workspace.common.errors import Forbidden, Problem
from workspace.common.text import digest, listed, shorten, storable
from workspace.db.statements import execute
from workspace.tenants.models import Group, Member, Tenant
from workspace.tenants.rights import checked_attributes, includes

#: What `revise` may change.
FIELDS = ("role", "active", "group", "attributes", "outgrown")
MAX_OUTGROWN = 50
_CURRENT = f"""
    SELECT (SELECT policy_era FROM {Tenant._meta.db_table} WHERE id = tenant_id),
        (SELECT epoch FROM {Group._meta.db_table} WHERE id = group_id), attributes
    FROM {Member._meta.db_table} WHERE id = %s AND active
"""


class Changes(TypedDict, total=False):
    """What is left out stays as it is, and None clears it."""

    role: str | None
    group: str | None
    attributes: dict[str, Any] | None


class RightsChanged(Exception):
    """Work that began under a member's old rights must not go on."""


def all_groups() -> dict[str, Group]:
    return {group.name: group for group in Group.objects.order_by("name")}


@transaction.atomic
def save(tenant: Tenant, email: str, changes: Changes, *, by: Member | None = None) -> Member:
    """`by` is the member who asks, where it isn't the operator or the host. Raises a Problem."""
    email = email.lower()
    lock([tenant])
    member = tenant.members.filter(email=email).first() or Member(tenant=tenant, email=email, active=False)
    if by and member.active:
        _refuse_wider(member, by)
        if changes.get("role", member.role) != Member.Role.ADMIN:
            refuse_last_admin(member, by)
    if revise(member, changes, all_groups()):
        if by:
            _refuse_wider(member, by)
        member.save(update_fields=FIELDS if member.pk else None)
    return member


def refuse_last_admin(member: Member, by: Member) -> None:
    """An admin can't leave their tenant without one."""
    others = member.tenant.members.filter(role=Member.Role.ADMIN, active=True, email__contains="@")
    if member.is_admin and member.pk == by.pk and not others.exclude(pk=member.pk).exists():
        raise Problem("You are the only admin. Make somebody else one first.", code="last_admin", status=409)


def lock(tenants: Iterable[Tenant]) -> None:
    """Until the transaction ends, so that two requests can't both add one address."""
    rows = Tenant.objects.filter(pk__in=[tenant.pk for tenant in tenants]).order_by("pk")
    list(rows.select_for_update(no_key=True).values_list("pk"))


def revise(member: Member, changes: Changes, groups: Mapping[str, Group]) -> bool:
    """Changes the row in memory, and says whether it must be saved. One that is not active counts as new."""
    before = _state(member)
    group_before, attributes_before = member.group_id, member.attributes
    if not member.active:
        changes = Changes(role=None, attributes=None, group=_default_group(changes, groups)) | changes
    if "role" in changes:
        member.role = changes["role"] or Member.Role.MEMBER
    if "group" in changes:
        member.group = None if changes["group"] is None else _named(changes["group"], groups)
    if "attributes" in changes:
        member.attributes = checked_attributes({} if changes["attributes"] is None else changes["attributes"])
    if (group_before, repr(attributes_before)) != (member.group_id, repr(member.attributes)):
        group = next((each for each in groups.values() if each.pk == member.group_id), None)
        if group and group.pk == group_before and includes(member.attributes, attributes_before):
            member.outgrown = [*member.outgrown, group.rights_with(attributes_before)][-MAX_OUTGROWN:]
        else:
            member.outgrown = []
    member.active = True
    return not member.pk or _state(member) != before


def confirm_rights(member: Member) -> None:
    """Raises RightsChanged if the member's rights are no longer those that this copy of their row has."""
    group = member.group
    then = member.tenant.policy_era, group and group.epoch, group and digest(member.attributes)
    for era, epoch, attributes in execute(_CURRENT, [member.pk]):
        if (era, epoch, epoch and digest(json.loads(attributes))) == then:
            return
    raise RightsChanged


def _state(member: Member) -> str:
    return repr((member.role, member.active, member.group_id, member.attributes))


def _default_group(changes: Changes, groups: Mapping[str, Group]) -> str | None:
    default = next((group.name for group in groups.values() if group.is_default), None)
    if groups and not default and "group" not in changes:
        raise Problem(
            f"A new member needs a `group`: {listed(list(groups), 20)}, or null to see all that the tenant sees.",
            code="group_required",
        )
    return default


def _named(name: str, groups: Mapping[str, Group]) -> Group:
    if name not in groups:
        known = (
            f"Groups: {listed(list(groups), 20)}."
            if groups
            else "The operator declares groups in descant.yaml."
        )
        raise Problem(f"There is no group `{shorten(storable(name), 64)}`. {known}", code="unknown_group")
    return groups[name]


def is_within(member: Member, by: Member) -> bool:
    """Whether the member sees nothing that `by` doesn't."""
    return not by.group_id or (member.group_id == by.group_id and includes(by.attributes, member.attributes))


def no_wider(member: Member, path: str = "pk") -> Q:
    """`is_within` as a filter: for members, or for rows that lead to one by `path`."""
    if not member.group_id:
        return Q()
    peers = Member.objects.filter(tenant=member.tenant_id, group=member.group_id).only("group", "attributes")
    return Q(**{f"{path}__in": [each.pk for each in peers if is_within(each, member)]})


def _refuse_wider(member: Member, by: Member) -> None:
    if not is_within(member, by):
        raise Forbidden(
            f"You can give or change only rights within your own: the group `{by.group}`, with attribute values "
            "that you have yourself."
        )

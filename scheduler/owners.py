"""Who may see and stop a member's schedules and alerts."""

from django.db.models import Q

from workspace.tenants.models import Member

REMOVED = "Its owner is no longer a member."


def overseen_by(member: Member) -> Q:
    """Their own, and for an admin those of the members whom they cover."""
    visible = Q(member=member)
    if member.is_admin:
        covered = (
            Q(member__group=member.group_id, member__attributes=member.attributes) if member.group_id else Q()
        )
        visible |= Q(member__tenant=member.tenant_id) & covered & member.rights.covering()
    return visible

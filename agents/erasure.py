"""The one way to delete a tenant, for the command, the admin and `apply --prune` alike."""

from django.contrib.auth.models import User
from django.db import transaction

from agents.actions import delete_conversation
from agents.models import Conversation
from workspace.tenants.models import Member, Tenant


def delete_tenant(tenant: Tenant) -> None:
    """If it is interrupted, call it again. The tenant's rows in the sources are not Descant's, and stay."""
    tenant.members.update(active=False)  # So that nobody starts anything meanwhile.
    for conversation in Conversation.objects.filter(member__tenant=tenant).select_related("member__tenant"):
        delete_conversation(conversation)  # With its cached transcript, files and sandbox.
    # Together, because only the members' rows say whose logins these are.
    with transaction.atomic():
        elsewhere = Member.objects.exclude(tenant=tenant).values("email")
        logins = User.objects.filter(username__in=tenant.members.values("email"), is_superuser=False)
        logins.exclude(username__in=elsewhere).delete()
        tenant.delete()  # Every other table cascades, those of higher layers too.

"""The one way to delete a tenant, for the command, the admin and `apply --prune` alike."""

from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.db.models import TextField
from django.db.models.functions import Cast

from agents.actions import delete_conversation
from agents.models import Conversation
from datasources.stores.actions import remove_source
from datasources.stores.models import Source
from workspace.tenants.models import Member, Tenant


def delete_tenant(tenant: Tenant) -> None:
    """If it is interrupted, call it again. The tenant's rows in the sources are not Descant's, and stay."""
    tenant.members.update(active=False)  # So that nobody starts anything meanwhile.
    for conversation in Conversation.objects.filter(member__tenant=tenant).select_related("member__tenant"):
        delete_conversation(conversation)  # With its cached transcript, files and sandbox.
    # Together, because only the members' rows say whose logins these are.
    with transaction.atomic():
        elsewhere = Member.objects.exclude(tenant=tenant).values("email")
        # A superuser, or staff with permissions, is the operator's own.
        logins = User.objects.filter(
            username__in=tenant.members.values("email"),
            is_superuser=False,
            user_permissions=None,
            groups=None,
        )
        logins.exclude(username__in=elsewhere).delete()
        for source in sources_owned_by(tenant):
            remove_source(source)
        tenant.delete()  # Every other table cascades, those of higher layers too.
        _blank_what_is_gone_in_the_admins_log()


def sources_owned_by(tenant: Tenant) -> list[Source]:
    return [
        each
        for each in Source.objects.filter(accesses__tenant=tenant)
        if each.policy.get("owner") == tenant.slug
    ]


def _blank_what_is_gone_in_the_admins_log() -> None:
    """It names each row, by an address or a question, and can't tell whose a deleted one was."""
    for kind in ContentType.objects.filter(pk__in=LogEntry.objects.values("content_type")):
        if model := kind.model_class():
            existing = model._default_manager.values_list(Cast("pk", TextField()))
            LogEntry.objects.filter(content_type=kind).exclude(object_id__in=existing).update(
                object_repr="(deleted)"
            )

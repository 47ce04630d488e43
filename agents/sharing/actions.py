"""Making and revoking shares."""

from uuid import UUID

from django.db import transaction

from agents.models import Conversation
from agents.runs.durability.changes import changing
from agents.sharing.models import Share, answered_in
from workspace.common.errors import Conflict, NotFound, Problem
from workspace.tenants.actions import audit
from workspace.tenants.logins import chat_link
from workspace.tenants.models import Member

#: The chat's element looks for this in its page's address.
PARAMETER = "descant-share"
PER_CONVERSATION = 100
MOST_TURNS = 200


def share(conversation: Conversation, run_id: UUID | None) -> Share:
    member, answered = conversation.member, answered_in(conversation.pk)
    with changing(conversation.pk) as change:
        if run_id and not conversation.runs.filter(pk=run_id).exists():
            raise NotFound("This conversation has no such run.")
        if not (count := (answered.filter(pk=run_id) if run_id else answered).count()):
            raise Conflict("There is no answer to share yet.")
        if count > MOST_TURNS:
            raise Problem(
                f"A share holds up to {MOST_TURNS} answers. Share single ones.", code="too_large", status=413
            )
        if conversation.shares.count() >= PER_CONVERSATION:
            message = f"A conversation can have {PER_CONVERSATION} shares. Revoke one first."
            raise Problem(message, code="quota_exceeded", status=409)
        made = Share.objects.create(
            member=member, conversation=conversation, run_id=run_id, created_at=change.now
        )
        audit(member, "share.create", str(made.pk), run_id=run_id)
    return made


@transaction.atomic
def revoke(member: Member, share_id: UUID) -> None:
    """Its author may, and the operator."""
    shares = Share.objects.filter(member__tenant=member.tenant_id) if member.is_operator else member.shares
    if not shares.filter(pk=share_id).delete()[0]:
        raise NotFound("You have no such share.")
    audit(member, "share.revoke", str(share_id))


def url_of(share: Share) -> str:
    return chat_link(share.member.tenant, PARAMETER, share.pk)

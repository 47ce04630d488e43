"""The address at which a person decides. Opening it decides nothing."""

from approvals.models import Approval
from workspace.tenants.logins import chat_link

#: The chat's element looks for this in its page's address.
PARAMETER = "descant-approval"


def link_to(approval: Approval) -> str:
    return chat_link(approval.member.tenant, PARAMETER, approval.pk)

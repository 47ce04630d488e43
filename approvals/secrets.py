"""Arguments that are credentials. Their asker sees them; an admin and the audit log don't."""

from copy import copy
from typing import Any

from approvals.models import Approval
from workspace.common.urls import host_of
from workspace.tenants.models import Member

#: By tool. Whoever has a webhook's URL can post to it.
_SECRET_URLS = {"save_schedule": "webhook_url"}


def masked(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if not ((name := _SECRET_URLS.get(tool)) and arguments.get(name)):
        return arguments
    return arguments | {name: f"{host_of(arguments[name])}/…"}


def are_hidden(approval: Approval, reader: Member | None) -> bool:
    """Then the reader can't edit it, because their edit would lose what is hidden."""
    has_some = any(masked(approval.tool, each) != each for each in (approval.proposed, approval.arguments))
    return has_some and reader != approval.member


def copy_for(reader: Member | None, approval: Approval) -> Approval:
    """To be shown, and never saved."""
    shown = copy(approval)
    if are_hidden(approval, reader):
        shown.arguments = masked(approval.tool, approval.arguments)
        shown.proposed = masked(approval.tool, approval.proposed)
    return shown

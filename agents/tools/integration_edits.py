"""Checks a person's edit of an integration's action, and says again what it will send."""

from contextlib import suppress
from typing import Any

from django.dispatch import receiver

from agents.tools.linked_files import LinkedFiles, warning_of
from approvals.actions import editing
from approvals.models import Approval
from datasources.integrations import executor
from datasources.integrations.errors import NotSent
from workspace.tenants.models import Member


@receiver(editing)
def _check_edit(approval: Approval, arguments: dict[str, Any], editor: Member, **_: Any) -> str | None:
    if "." not in approval.tool:
        return None
    with suppress(NotSent):  # Its outcome will say so.
        executor.check_beyond_schema(approval.member.tenant, approval.tool.partition(".")[0], arguments)
    linked = LinkedFiles(approval.member, approval.conversation_id, approval.run_id)
    _sent, files = linked.approved(approval.tool, arguments, approval.proposed, editor)
    return warning_of(files)

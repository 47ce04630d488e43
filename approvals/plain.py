"""What an approval shows to somebody with plain detail."""

from copy import copy
from typing import Any

from approvals.models import Approval
from workspace.common.screening import Screen

#: Of our own tools. One that is missing here shows no arguments.
_ARGUMENTS = {
    "run_code": "language packages",
    "save_schedule": "id prompt title condition cron every_minutes at timezone email_to slack webhook_url paused",
    "set_alert": "metric period by filters above below every_minutes email_to title",
    "cancel_schedule": "id",
    "save_skill": "name description instructions",
    "write_file": "path content append version",
    "edit_file": "path old new",
    "delete_file": "path",
}


def arguments_of(tool: str, arguments: dict[str, Any], screen: Screen) -> dict[str, Any]:
    """An integration's tool keeps all of its own, since they are what is being approved."""
    allowed = arguments if "." in tool else _ARGUMENTS.get(tool, "").split()
    return {name: screen.strings_in(value) for name, value in arguments.items() if name in allowed}


def described(approval: dict[str, Any], screen: Screen) -> dict[str, Any]:
    """Given what `actions.describe` says. An edit would lose what is withheld, so then none is offered."""
    arguments = arguments_of(approval["tool"], approval["arguments"], screen)
    if arguments == approval["arguments"]:
        return approval
    fields = {
        name: each for name, each in approval["schema"].get("properties", {}).items() if name in arguments
    }
    return approval | {
        "arguments": arguments,
        "schema": {"type": "object", "properties": fields},
        "decisions": [each for each in approval["decisions"] if each != "edit"],
    }


def copy_of(approval: Approval) -> Approval:
    """For a page to show, and never to be saved. A tool's reply is for the model, and may quote its code."""
    shown, screen = copy(approval), Screen()
    shown.arguments = arguments_of(approval.tool, approval.arguments, screen)
    shown.proposed = arguments_of(approval.tool, approval.proposed, screen)
    shown.summary = screen.text(approval.summary)
    shown.reply = screen.text(approval.reply) if "." in approval.tool else ""
    return shown

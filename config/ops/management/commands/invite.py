import json
import sys
from argparse import ArgumentParser
from typing import Any

from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from workspace.common.errors import Problem
from workspace.tenants import actions, logins
from workspace.tenants.members import Changes
from workspace.tenants.models import Detail, Member


class Command(OpsCommand):
    help = "Print a link with which a member chooses a password, or email it to them. A new address is added."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", required=True)
        parser.add_argument("--member", metavar="EMAIL", required=True)
        parser.add_argument("--role", choices=Member.Role.values)
        group = parser.add_mutually_exclusive_group()
        group.add_argument("--group")
        group.add_argument("--no-group", action="store_true", help="they see all that the tenant sees")
        parser.add_argument("--attributes", metavar="JSON", help='such as {"regions": [1, 2]}')
        parser.add_argument("--send", action="store_true", help="email the link instead of printing it")

    def handle(self, *args: Any, tenant: str, member: str, send: bool, **options: Any) -> None:
        changes = changes_in(options)
        with services("postgres"):
            if send:
                logins.check_mail()
            operator = actions.operator_of(actions.get_tenant(tenant))
            invited = logins.invited_member(operator, Detail.FULL, member, changes)
            attributes = json.dumps(invited.attributes, ensure_ascii=False)
            rights = f"group {invited.group}, attributes {attributes}" if invited.group else "no group"
            print(f"{invited} in {tenant}: {invited.role}, {rights}.", file=sys.stderr)
            if send:
                logins.send_invitation(invited)
            print("Sent." if send else logins.invitation_link(invited))


def changes_in(options: dict[str, Any]) -> Changes:
    changes = Changes(role=options["role"]) if options["role"] else Changes()
    if options["group"] is not None or options["no_group"]:
        changes["group"] = options["group"]
    if options["attributes"] is not None:
        try:
            changes["attributes"] = json.loads(options["attributes"])
        except (ValueError, RecursionError):
            raise Problem('--attributes takes JSON, such as {"regions": [1, 2]}.') from None
    return changes

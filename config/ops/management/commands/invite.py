from argparse import ArgumentParser
from typing import Any

from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from workspace.tenants import actions, logins


class Command(OpsCommand):
    help = "Print a link with which a member chooses a password for the admin, or email it to them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", required=True)
        parser.add_argument("--member", metavar="EMAIL", required=True)
        parser.add_argument("--send", action="store_true", help="email the link instead of printing it")

    def handle(self, *args: Any, tenant: str, member: str, send: bool, **options: Any) -> None:
        with services("postgres"):
            invited = actions.get_member(actions.get_tenant(tenant), member)
            if send:
                logins.send_invitation(invited)
            print("Sent." if send else logins.invitation_link(invited))

from argparse import ArgumentParser
from typing import Any

from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from workspace.tenants import actions


class Command(OpsCommand):
    help = "Print a new API token for a member, list a tenant's tokens, or revoke one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant")
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--member", metavar="EMAIL")
        what.add_argument("--list", action="store_true", help="show the start of each live token")
        what.add_argument("--revoke", metavar="TOKEN", help="a token, or its start as --list shows it")

    def handle(self, *args: Any, **options: Any) -> None:
        if not options["tenant"] and options["revoke"] is None:
            raise SetupError("Name the tenant with --tenant.")
        with services("postgres"):
            if options["revoke"] is not None:
                actions.revoke_token(options["revoke"])
                print("Revoked.")
                return
            tenant = actions.get_tenant(options["tenant"])
            if not options["list"]:
                print(actions.issue_token(actions.get_member(tenant, options["member"])))
                return
            for token in (
                actions.live_tokens().filter(member__tenant=tenant).select_related("member").order_by("id")
            ):
                print(f"{token.label}  {token.created_at:%Y-%m-%d %H:%M}  {token.member.email}")

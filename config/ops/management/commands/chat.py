import os
from argparse import ArgumentParser
from datetime import timedelta
from typing import Any
from uuid import UUID

from agents.chat.terminal.client import chat
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand, acting_member, add_member_arguments
from config.ops.processes.services import services
from workspace.runtime.addresses import WEB
from workspace.tenants import actions
from workspace.tenants.models import Tenant


class Command(OpsCommand):
    help = "Chat with a running Descant over its WebSocket."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_member_arguments(parser, required=False)
        parser.add_argument(
            "--token", help="instead of --tenant; DESCANT_TOKEN keeps it out of the process list"
        )
        parser.add_argument("--url", help="by default DESCANT_URL, or the server last started from this home")
        parser.add_argument(
            "--conversation", type=UUID, metavar="ID", help="carry on an earlier conversation"
        )

    def handle(self, *args: Any, conversation: UUID | None, **options: Any) -> None:
        url = options["url"] or os.environ.get("DESCANT_URL") or WEB.url()
        if token := options["token"] or (not options["tenant"] and os.environ.get("DESCANT_TOKEN")):
            chat(url, token, conversation)
            return
        with services("postgres"):
            member = acting_member(options | {"tenant": options["tenant"] or _the_only_tenant()})
            token = actions.issue_token(member, timedelta(days=1))
            try:
                chat(url, token, conversation)
            finally:
                actions.revoke_token(token)


def _the_only_tenant() -> str:
    slugs = list(Tenant.objects.order_by("slug").values_list("slug", flat=True)[:20])
    if len(slugs) != 1:
        raise SetupError(
            f"Say who you are, with --token or --tenant. Tenants: {', '.join(slugs) or 'none yet'}."
        )
    return slugs[0]

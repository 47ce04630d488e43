import os
from argparse import ArgumentParser
from typing import Any

from config.ops.console.asking import ask
from config.ops.demo import company, history, people, setup
from config.ops.demo.own_worker import own_worker
from config.ops.demo.script import SUGGESTED
from config.ops.demo.separation import apart_from_real_use
from config.ops.management.base import OpsCommand
from config.ops.processes.services import check_redis, migrate, services
from config.ops.processes.serving import choose_port, port_number, serve
from workspace.tenants import actions
from workspace.tenants.models import Member


class Command(OpsCommand):
    help = "Run Descant on a generated lettings company, with a scripted model if no provider's key is set."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=port_number, help="8000 by default, or a free one if that is taken"
        )
        parser.add_argument("--ask", metavar="TEXT", help="print the answer to one question, then stop")
        slugs = [agency.slug for agency in company.AGENCIES]
        parser.add_argument("--tenant", choices=slugs, default=slugs[0], help="whose people sign in or ask")
        parser.add_argument("--as", dest="person", choices=people.PEOPLE, default="owner", help="who asks")
        parser.add_argument("--json", action="store_true", help="with --ask: print the run as JSON")

    def handle(self, *args: Any, port: int | None, tenant: str, **options: Any) -> None:
        port = choose_port(port)
        os.environ.setdefault("DESCANT_SUGGESTED_QUESTIONS", "|".join(SUGGESTED))
        setup.warm_meanwhile()
        with (
            apart_from_real_use(),
            services("postgres", "redis", *setup.STORES, migrated=False, announce=True) as urls,
            setup.outside_services(urls),
        ):
            check_redis()
            migrate()
            setup.load(urls, unless_fresh=options["ask"] is not None)
            member = actions.get_member(
                actions.get_tenant(tenant), people.address_of(options["person"], tenant)
            )
            with setup.model() as env:
                if options["ask"] is not None:
                    ask(member, options["ask"], as_json=options["json"], worker=own_worker(env))
                else:
                    history.add()
                    password = setup.logins(member.tenant)
                    env |= {"DESCANT_DEMO_LOGINS": people.offered(member.tenant)}
                    serve(port, lambda url: _greet(url, member, password, "ANTHROPIC_API_BASE" in env), env)


def _greet(url: str, member: Member, password: str, scripted: bool) -> None:
    command, tenant, email = setup.command_name(), member.tenant.slug, member.email
    lines = [
        f"\nThe demo is ready at {url}. Ctrl-C stops it. In another terminal:\n",
        f"  {command} chat --tenant {tenant} --member {email}",
        f"  {command} token --tenant {tenant} --member {email}\n",
        f"The chat is at {url}/. One click signs you in as the owner, a manager or an agent.",
        f"The admin is at {url}/admin/. Sign in as {email} with {people.password()},",
        f"or as {setup.SUPERUSER} to see every tenant. Its password is {password}",
        "It also has Insights, with ten weeks of generated questions and what went badly.\n",
        "The model is scripted, and knows only these questions:" if scripted else "Some questions to try:",
        *(f"  {text}" for text in SUGGESTED),
    ]
    print("\n".join(lines), flush=True)

import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from config.ops.errors import SetupError
from config.ops.processes.services import check_redis, services
from config.ops.processes.supervisor import exit_with_supervisor
from workspace.keys.signing import signer
from workspace.runtime import memory
from workspace.tenants import actions as tenants
from workspace.tenants.models import Member
from workspace.tenants.secrets import Undecryptable


class OpsCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color"),
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        hint = f"See `descant {subcommand} --help`."
        parser.error = lambda message: parser.exit(2, f"descant: {message}. {hint}\n")  # type: ignore[method-assign]
        return parser

    def add_verbs(self, parser: ArgumentParser, **helps: str) -> dict[str, ArgumentParser]:
        verbs = parser.add_subparsers(dest="verb", required=True)
        parsers = {verb: verbs.add_parser(verb, help=help, description=help) for verb, help in helps.items()}
        for each in parsers.values():
            each.error = parser.error  # type: ignore[method-assign]
        return parsers


def add_member_arguments(parser: ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument("--tenant", required=required)
    parser.add_argument("--member", metavar="EMAIL", help="act as this member instead of as the operator")


def acting_member(options: dict[str, Any]) -> Member:
    tenant = tenants.get_tenant(options["tenant"])
    return tenants.get_member(tenant, options["member"]) if options["member"] else tenants.operator_of(tenant)


@contextmanager
def long_running(*stores: str) -> Iterator[None]:
    """For the Procfile's processes, which wait for Redis instead of giving up on it."""
    memory.keep_little()
    exit_with_supervisor()
    with services("postgres", "redis", *stores):
        _check_own_key()
        try:
            check_redis()
        except SetupError as error:
            print(f"descant: {error} Waiting for it.", file=sys.stderr)
        yield


def _check_own_key() -> None:
    """Processes with different homes would each make a key, and none could open what another had stored."""
    if settings.SECRET_KEY_IS_GIVEN:
        return
    try:
        signer()  # The first process to start stores it, under its own key.
    except Undecryptable:
        raise SetupError(
            "This process made a key of its own, but its database is used with another. "
            "Set SECRET_KEY, to the same value for every process. If the old one is lost, any new one will do."
        ) from None

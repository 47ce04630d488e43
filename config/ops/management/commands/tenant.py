import os
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from agents.erasure import delete_tenant
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from config.ops.upkeep import tenant_data
from workspace.tenants.actions import get_tenant


class Command(OpsCommand):
    help = "Export or delete everything that Descant holds of a tenant."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = self.add_verbs(parser, export="write its data to a new zip file", delete="delete it for good")
        verbs["export"].add_argument("file", type=Path)
        verbs["delete"].add_argument("--yes", action="store_true", help="confirm it")
        for each in verbs.values():
            each.add_argument("--tenant", required=True)

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        with services("postgres", "redis"):
            tenant = get_tenant(options["tenant"])
            if verb == "export":
                try:
                    with open(options["file"], "xb", opener=partial(os.open, mode=0o600)) as file:
                        tenant_data.export(tenant, file)
                except OSError as error:
                    raise SetupError(f"Can't write {options['file']}: {error.strerror}.") from None
                print(f"Wrote {options['file']}.")
            elif options["yes"]:
                delete_tenant(tenant)
                print("Deleted. Remove it from descant.yaml too, or `apply` will make it again.")
            else:
                raise SetupError(
                    f"This deletes `{tenant}` with its conversations and files. Add --yes to go on."
                )

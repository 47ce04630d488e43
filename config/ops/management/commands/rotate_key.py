from typing import Any

from django.apps import apps

from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from workspace.common.text import counted
from workspace.tenants.secrets import Undecryptable, seal, unseal


class Command(OpsCommand):
    help = "Encrypt every stored secret under SECRET_KEY, so that SECRET_KEY_FALLBACKS can be dropped."

    def handle(self, *args: Any, **options: Any) -> None:
        done, unreadable = 0, []
        with services("postgres"):
            for model in apps.get_models():
                rows = model._default_manager
                for name in (field.name for field in model._meta.fields if field.name.startswith("sealed_")):
                    for pk, sealed in rows.exclude(**{name: ""}).values_list("pk", name):
                        try:  # Only if unchanged, since workers may be running.
                            done += rows.filter(pk=pk, **{name: sealed}).update(
                                **{name: seal(unseal(sealed))}
                            )
                        except Undecryptable:
                            unreadable.append(f"{model._meta.verbose_name} {pk}")
        print(f"Encrypted {counted(done, 'secret')} again.")
        if unreadable:
            raise SetupError(
                f"No key in SECRET_KEY or SECRET_KEY_FALLBACKS opens: {', '.join(unreadable[:20])}."
            )

"""Keeps invented companies out of an installation that is in real use."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from urllib.parse import urlsplit

import yaml
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection

from config.ops.demo import mongo, postgres
from config.ops.errors import SetupError
from config.ops.processes.embedded.attach import has_data
from config.ops.processes.services import services
from datasources.stores.models import Source
from workspace.common.text import listed
from workspace.tenants.models import Tenant
from workspace.tenants.secrets import Undecryptable, unseal


@contextmanager
def apart_from_real_use() -> Iterator[None]:
    """Reads only what every release has stored, so that a refusal needs no migration and starts no other server."""
    with services("postgres", migrated=False, announce=True):
        if Source._meta.db_table in connection.introspection.table_names() and (found := _real_things()):
            raise SetupError(
                f"This installation has {found}, and the demo would write its own among them. Nothing was "
                "changed. Run it apart, with a new DESCANT_HOME and without DATABASE_URL and REDIS_URL."
            )
        yield


def _real_things() -> str:
    sources = list(Source.objects.order_by("name").values("name", "kind", "description", "sealed_url"))
    if real := [source["name"] for source in sources if not _is_invented(**source)]:
        return f"sources of its own ({listed(real)})"
    if not sources and (Tenant.objects.exists() or User.objects.exists()):
        return "tenants or logins of its own"
    return ""


def _is_invented(name: str, kind: str, description: str, sealed_url: str) -> bool:
    try:
        database = urlsplit(unseal(sealed_url)).path.removeprefix("/")
    except (Undecryptable, ValueError):
        return False
    if kind == "postgres":
        own = connection.settings_dict["NAME"]
        return database in (postgres.name_beside(own, suffix) for suffix in ("demo", "fieldhand"))
    if kind == "mongo":
        return database == mongo.DATABASE
    declared = yaml.safe_load((files(__package__) / "descant.yaml").read_text())["sources"].get(name, {})
    return has_data(settings.DESCANT_HOME, kind) and description == declared.get("description")

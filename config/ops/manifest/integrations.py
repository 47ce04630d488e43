"""The `integrations:` of descant.yaml, at the top level and in each tenant."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from pydantic import ValidationError

from config.ops.manifest.document import Document, Keys
from config.ops.manifest.schema import Manifest, explain
from datasources.integrations import actions, entries
from datasources.integrations.kinds import BUILT_IN
from datasources.integrations.models import Connection, Integration
from workspace.tenants.models import Tenant

E = TypeVar("E", bound=entries.Entry)


def save(document: Document, manifest: Manifest, tenants: dict[str, Tenant]) -> None:
    for name, data in manifest.integrations.items():
        _declare(document, name, data)
    known = [*BUILT_IN, *Integration.objects.exclude(name__in=BUILT_IN).values_list("name", flat=True)]
    for slug, tenant in manifest.tenants.items():
        for name, data in tenant.integrations.items():
            keys: Keys = ("tenants", slug, "integrations", name)
            if name not in known:
                choice = ", ".join(sorted(known)[:20])
                raise document.mistake(keys, f"there is no such integration. Integrations: {choice}")
            model = entries.CONNECTED.get(name, entries.Credentials)
            actions.grant(tenants[slug], name, _parsed(document, keys, model, data))


def unnamed(manifest: Manifest) -> list[tuple[str, Callable[[], None]]]:
    """What an earlier file set up and this one doesn't. What a tenant connected itself is not among it."""
    found: list[tuple[str, Callable[[], None]]] = []
    declared = Connection.objects.filter(tenant__slug__in=manifest.tenants, declared=True)
    for row in declared.select_related("tenant").defer("tools").order_by("id"):
        if row.name not in manifest.tenants[row.tenant.slug].integrations:
            found.append((f"the connection of `{row.tenant}` to `{row}`", partial(actions.withdraw, row)))
    used = {name for tenant in manifest.tenants.values() for name in tenant.integrations} - set(BUILT_IN)
    for each in Integration.objects.exclude(name__in={*manifest.integrations, *used}).order_by("name"):
        what = f"the configuration of `{each}`" if each.name in BUILT_IN else f"integration `{each}`"
        found.append((what, partial(actions.remove_integration, each)))
    return found


def _declare(document: Document, name: str, data: Any) -> None:
    keys: Keys = ("integrations", name)
    if name not in BUILT_IN:
        actions.declare(name, _parsed(document, keys, entries.Server, data))
        return
    entry, tools = _parsed(document, keys, entries.DECLARED[name], data), entries.BUILT_IN_TOOLS[name]
    for unknown in entry.risks.keys() - set(tools):
        known = "only tool here is" if len(tools) == 1 else "tools here are"
        raise document.mistake((*keys, "risks", unknown), f"the {known} `{'`, `'.join(tools)}`")
    actions.declare(name, entry)


def _parsed(document: Document, keys: Keys, model: type[E], data: Any) -> E:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise explain(
            document, error, lambda at: (entries.OAuth if len(at) > 1 else model).known_keys(), under=keys
        ) from None

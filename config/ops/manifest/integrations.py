"""The `integrations:` of descant.yaml, at the top level and in each tenant."""

from typing import Any, TypeVar

from pydantic import ValidationError

from config.ops.manifest.document import Document, Keys
from config.ops.manifest.schema import Manifest, explain
from datasources.integrations import actions, entries, separation
from datasources.integrations.kinds import BUILT_IN
from datasources.integrations.models import Integration
from datasources.integrations.openapi import document as openapi_document
from datasources.integrations.openapi import reading
from workspace.tenants.models import Tenant

E = TypeVar("E", bound=entries.Entry)


Apis = dict[str, reading.Read]


def read_apis(document: Document, manifest: Manifest) -> Apis:
    """Apart from saving, because a document may have to be fetched."""
    apis = {}
    for name, data in manifest.integrations.items():
        if name not in BUILT_IN and isinstance(data, dict) and "openapi" in data:
            keys: Keys = ("integrations", name)
            entry = _parsed(document, keys, entries.Api, data)
            try:
                apis[name] = reading.read(openapi_document.load(entry, document.folder), entry)
            except openapi_document.BadDocument as fault:
                raise document.mistake((*keys, "openapi"), f"the document {fault}") from None
            except reading.BadListing as fault:
                raise document.mistake((*keys, *fault.keys), str(fault)) from None
    return apis


def save(document: Document, manifest: Manifest, apis: Apis, tenants: dict[str, Tenant]) -> None:
    for name, data in manifest.integrations.items():
        if api := apis.get(name):
            actions.declare_api(
                name, api.entry, {key: each.model_dump() for key, each in api.operations.items()}
            )
        else:
            _declare(document, name, data)
    Integration.objects.filter(name__in=manifest.integrations).update(declared=True)
    known = [*BUILT_IN, *Integration.objects.exclude(name__in=BUILT_IN).values_list("name", flat=True)]
    for slug, tenant in manifest.tenants.items():
        for name, data in tenant.integrations.items():
            keys: Keys = ("tenants", slug, "integrations", name)
            if name not in known:
                choice = ", ".join(sorted(known)[:20])
                raise document.mistake(keys, f"there is no such integration. Integrations: {choice}")
            model = entries.CONNECTED.get(name, entries.Credentials)
            actions.grant(tenants[slug], name, _parsed(document, keys, model, data))
        tenants[slug].connections.filter(name__in=tenant.integrations).update(in_file=True)


def refuse_confusion(document: Document, manifest: Manifest) -> None:
    """Of the connections that the file makes, and those to the servers that it declares."""
    named = {
        *manifest.integrations,
        *(name for each in manifest.tenants.values() for name in each.integrations),
    }
    for server in Integration.objects.filter(name__in=named):
        for connection in server.connections.select_related("tenant").defer("tools").order_by("-pk"):
            if trouble := separation.confusion(connection):
                in_tenant: Keys = (
                    ("tenants", connection.tenant.slug) if server.name not in manifest.integrations else ()
                )
                raise document.mistake((*in_tenant, "integrations", server.name), trouble)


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

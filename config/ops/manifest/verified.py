"""The `verified_queries:` of descant.yaml, at the top level and in each tenant."""

from collections.abc import Callable
from functools import partial

from django.db.models import Q
from pydantic import ValidationError

from agents.verified import actions
from agents.verified.entries import Entry, Parameter, StoredQuery
from agents.verified.models import VerifiedQuery
from config.ops.manifest.document import Document, Keys
from config.ops.manifest.schema import Manifest, explain
from workspace.errors import Problem
from workspace.tenants.models import Tenant


def save(document: Document, manifest: Manifest, tenants: dict[str, Tenant]) -> None:
    for slug, section in {"": manifest, **manifest.tenants}.items():
        for name, data in section.verified_queries.items():  # type: ignore[attr-defined]
            keys: Keys = (*(("tenants", slug) if slug else ()), "verified_queries", name)
            try:
                actions.save(tenants.get(slug), name, Entry.model_validate(data), declared=True)
            except ValidationError as error:
                raise explain(document, error, _keys_at, under=keys) from None
            except Problem as problem:
                raise document.mistake(keys, str(problem)) from None


def unnamed(manifest: Manifest) -> list[tuple[str, Callable[[], None]]]:
    """What a tenant's admin added is not among them."""
    rows = VerifiedQuery.objects.filter(Q(tenant=None) | Q(tenant__slug__in=manifest.tenants), declared=True)
    return [
        (f"verified query `{row}`{f' of `{row.tenant}`' if row.tenant else ''}", partial(actions.remove, row))
        for row in rows.select_related("tenant").order_by("id")
        if row.name not in (manifest.tenants[row.tenant.slug] if row.tenant else manifest).verified_queries
    ]


def _keys_at(keys: Keys) -> list[str]:
    model = (
        Entry if len(keys) == 1 else Parameter if len(keys) == 3 and keys[0] == "parameters" else StoredQuery
    )
    return list(model.model_fields)

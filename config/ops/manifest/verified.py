"""The `verified_queries:` of descant.yaml, at the top level and in each tenant."""

from pydantic import ValidationError

from agents.verified import actions
from agents.verified.entries import Entry, Parameter, StoredQuery
from config.ops.manifest.document import Document, Keys
from config.ops.manifest.schema import Manifest, explain
from workspace.common.errors import Problem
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


def _keys_at(keys: Keys) -> list[str]:
    model = (
        Entry if len(keys) == 1 else Parameter if len(keys) == 3 and keys[0] == "parameters" else StoredQuery
    )
    return list(model.model_fields)

"""Every change to sources and to who may query them."""

import contextlib
import uuid
from typing import Any

from datasources.stores.models import Access, Source
from datasources.stores.policy import Policy
from workspace.tenants.models import Tenant
from workspace.tenants.secrets import Undecryptable, seal, unseal


def save_source(name: str, kind: str, url: str, description: str, policy: Policy) -> Source:
    source = Source.objects.filter(name=name).first() or Source(name=name)
    rules = policy.model_dump(mode="json", exclude_defaults=True)
    stored_url = None
    with contextlib.suppress(Undecryptable):
        stored_url = unseal(source.sealed_url)
    changed = (source.kind, stored_url, source.policy) != (kind, url, rules)
    if stored_url and changed:
        moved = (source.kind, _without_credentials(stored_url)) != (kind, _without_credentials(url))
        if moved or not policy.shows_all_of(Policy.model_validate(source.policy)):
            source.epoch = uuid.uuid4()
    elif changed:
        source.epoch = uuid.uuid4()
    if changed:
        source.kind, source.sealed_url, source.policy, source.version = kind, seal(url), rules, uuid.uuid4()
    source.description = description
    source.save()
    if changed:
        source.circuits.all().delete()
        # Access given under the old policy must not carry over to one with another meaning.
        stale = (
            source.accesses.exclude(tenant__slug=policy.owner)
            if policy.owner
            else source.accesses.filter(key=None)
        )
        stale.delete()
    return source


def _without_credentials(url: str) -> str:
    return url.rpartition("@")[2]


def remove_source(source: Source) -> None:
    source.delete()


def grant(tenant: Tenant, source: Source, key: Any) -> None:
    Access.objects.update_or_create(tenant=tenant, source=source, defaults={"key": key})


def withdraw(access: Access) -> None:
    access.delete()

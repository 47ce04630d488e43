"""Finds tenants that have one key in a source, however each spells it, and so see the same rows."""

import json
from collections import defaultdict
from uuid import UUID

from cachetools.func import ttl_cache
from django.db.models import TextField
from django.db.models.functions import Cast

from datasources.stores.kinds import store_of
from datasources.stores.models import Access, Source
from workspace.common.errors import Conflict
from workspace.common.text import listed
from workspace.tenants.models import Tenant


def unmeant(source: Source) -> list[list[str]]:
    """Each group of tenants with one key. One of them may be its holder; the others need `shares_keys`."""
    keys = source.accesses.filter(key__isnull=False, tenant__shares_keys=False).order_by("id")
    # Each change of a key looks at all the others, so their spellings are worked out only once.
    store, spellings, holders = store_of(source), _spellings(source.version), defaultdict(list)
    for slug, stored in keys.values_list("tenant__slug", Cast("key", TextField())):
        if stored not in spellings:
            spellings[stored] = store.key_as_text(json.loads(stored))
        holders[spellings[stored]].append(slug)
    return [slugs for slugs in holders.values() if len(slugs) > 1]


@ttl_cache(maxsize=64, ttl=60)
def _spellings(version: UUID) -> dict[str, str]:
    return {}


def complaint(source: Source, slugs: list[str]) -> str:
    return (
        f"{listed(slugs)} have the same key in `{source}`, so their members would see the same rows. "
        "Give each its own key, or, if that is meant, set `shares_keys` on all but one."
    )


def refuse_for(*tenants: Tenant) -> None:
    """Call it after a change of their keys or `shares_keys`, in its transaction, with the `apply` lock held.

    Not after any other change: tenants that shared a key before this rule existed must stay editable.
    """
    changed = {tenant.slug for tenant in tenants}
    for source in Source.objects.filter(pk__in=Access.objects.filter(tenant__in=tenants).values("source")):
        for slugs in unmeant(source):
            if changed.intersection(slugs):
                raise Conflict(complaint(source, slugs))

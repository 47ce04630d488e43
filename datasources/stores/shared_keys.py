"""Finds tenants that have one key in a source, however each spells it, and so see the same rows."""

from collections import defaultdict

from datasources.stores.kinds import store_of
from datasources.stores.models import Source
from workspace.common.errors import Conflict
from workspace.common.text import listed
from workspace.tenants.models import Tenant


def unmeant(source: Source) -> list[list[str]]:
    """Each group of tenants with one key. One of them may be its holder; the others need `shares_keys`."""
    keys = source.accesses.filter(key__isnull=False, tenant__shares_keys=False).order_by("id")
    holders = defaultdict(list)
    for slug, key in keys.values_list("tenant__slug", "key"):
        holders[store_of(source).key_as_text(key)].append(slug)
    return [slugs for slugs in holders.values() if len(slugs) > 1]


def complaint(source: Source, slugs: list[str]) -> str:
    return (
        f"{listed(slugs)} have the same key in `{source}`, so their members would see the same rows. "
        "Give each its own key, or, if that is meant, set `shares_keys` on all but one."
    )


def refuse_for(tenant: Tenant) -> None:
    """Call it after a change of the tenant's keys or `shares_keys`, in its transaction, with the `apply` lock held.

    Not after any other change: tenants that shared a key before this rule existed must stay editable.
    """
    for source in Source.objects.filter(accesses__tenant=tenant):
        for slugs in unmeant(source):
            if tenant.slug in slugs:
                raise Conflict(complaint(source, slugs))

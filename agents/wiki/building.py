"""Makes the catalog's pages match the stores, touching only what changed."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from agents.wiki.catalog import Catalog
from agents.wiki.rendering import path_of
from datasources.stores.admission import proved
from datasources.stores.group_actions import narrowed_policies, view_stamp
from datasources.stores.kinds import narrowed_store, policy_of, store_of
from datasources.stores.models import Source
from datasources.stores.policy import Policy
from datasources.stores.probes import probes_of
from datasources.stores.protocol import Table
from datasources.stores.scopes import Scope
from workspace.common.text import digest
from workspace.db.statements import lock
from workspace.knowledge.actions import save_page
from workspace.knowledge.models import Page
from workspace.knowledge.reading import Notes, Reader
from workspace.tenants.models import Member

#: The stamp of a person's notes on a table that has gone. They come back if it does.
ORPHANED = "orphaned"
SAMPLE_AGE = timedelta(days=1)


def reader_of(tenant_id: int, scopes: Sequence[Scope]) -> Reader:
    stamps = tuple(stamp for each in scopes for stamp in (each.view_stamp, each.stamp))
    in_a_group = (each for each in scopes if each.has_group)
    notes = (
        Notes(each.source.name, tuple(each.policy.group or ()), each.unseen_names) for each in in_a_group
    )
    if scopes and (member := scopes[0].member).is_stand_in:
        replaced = (member.trying("definition") or {}).get("replaces")
        return Reader(tenant_id, (*stamps, member.stand_in.stamp), tuple(notes), replaced)
    return Reader(tenant_id, stamps, tuple(notes))


def build_catalog(source: Source) -> Counter[str]:
    """Builds the tenants' pages and each group's. Raises a StoreError if the store can't be read.

    Counts the tenants' pages as `changed`, `unchanged` and `removed`.
    """
    source = proved(source)
    policy = policy_of(source)
    tables = store_of(source).tables()
    of_groups = {
        view_stamp(source, each): (each, narrowed_store(source, each).tables())
        for each in narrowed_policies(source)
    }
    owner = source.accesses.filter(tenant__slug=policy.owner).first() if policy.owner else None
    tenant_id, stamp = (owner.tenant_id, owner.stamp) if owner else (None, source.epoch.hex)
    with transaction.atomic():
        lock("wiki", source.name)
        pages = Page.objects.filter(source=source.name)
        counts = _write_pages(source, policy, tables, tenant_id, variant="", stamp=stamp)
        for variant, (narrowed, its_tables) in of_groups.items():
            absent = [table for table in tables if not narrowed.rule(table.name)]
            _write_pages(source, narrowed, its_tables, None, variant=variant, stamp=variant, absent=absent)
        current = Q(table__in=[table.name for table in tables])
        pages.filter(current, layer=Page.Layer.WRITTEN).exclude(stamp=stamp).update(stamp=stamp)
        pages.filter(~current, layer=Page.Layer.WRITTEN).update(stamp=ORPHANED)
        live = Q(stamp__in=[stamp, *of_groups, *(access.stamp for access in source.accesses.all())])
        # Nothing renews a group's samples, since each member may have their own. An old one is made again on use.
        live |= Q(layer=Page.Layer.SAMPLE, checked_at__gt=timezone.now() - SAMPLE_AGE) & ~Q(variant="")
        live |= Q(stamp__startswith=Member.STAND_IN)  # Its trial removes it.
        pages.filter(~current | ~live).exclude(layer=Page.Layer.WRITTEN).delete()
        # A sample that followed an older plan may name a column that has gone.
        same_plan = pages.filter(layer=Page.Layer.CATALOG, path=OuterRef("path"), basis=OuterRef("basis"))
        pages.filter(~Exists(same_plan), layer=Page.Layer.SAMPLE).delete()
    return counts


def _write_pages(
    source: Source,
    policy: Policy,
    tables: Sequence[Table],
    tenant_id: int | None,
    *,
    variant: str,
    stamp: str,
    absent: Sequence[Table] = (),
) -> Counter[str]:
    schema, counts = Catalog(source.name, tables, policy, probes_of(source.kind), absent), Counter[str]()
    catalog = Page.objects.filter(
        source=source.name, layer=Page.Layer.CATALOG, tenant=tenant_id, variant=variant
    )
    before = dict(catalog.values_list("path", "basis"))
    for table in tables:
        path, page = path_of(source.name, table.name), schema.page(table)
        made = {"neighbours": page.neighbours, "plan": page.plan.stored}
        basis = digest(page.passages, made)
        changed = before.pop(path, None) != basis
        counts["changed" if changed else "unchanged"] += 1
        if changed:
            where = {
                "source": source.name,
                "table": table.name,
                "basis": basis,
                "variant": variant,
                "stamp": stamp,
            }
            save_page(tenant_id, path, Page.Layer.CATALOG, page.text, page.passages, **made, **where)
    counts["removed"] = len(before)
    catalog.filter(path__in=before).delete()
    catalog.exclude(stamp=stamp).update(stamp=stamp)
    return counts


def remove_strays() -> None:
    """The pages of sources that have been removed."""
    strays = Page.objects.exclude(source="").exclude(source__in=Source.objects.values("name"))
    strays.exclude(layer=Page.Layer.WRITTEN).delete()


def basis_of_description(reader: Reader) -> dict[str, str]:
    """By path: a digest of what a description is made from."""
    generated = reader.pages.filter(layer__in=[Page.Layer.CATALOG, Page.Layer.SAMPLE])
    return {path: digest(text) for path, text in reader.texts(generated)}

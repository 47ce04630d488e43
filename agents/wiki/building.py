"""Makes the catalog's pages match the stores, touching only what changed."""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from agents.wiki.catalog import Catalog
from agents.wiki.rendering import path_of
from datasources.stores.admission import proved
from datasources.stores.kinds import store_of
from datasources.stores.models import Source
from datasources.stores.policy import Policy
from datasources.stores.probes import probes_of
from datasources.stores.scopes import Scope
from workspace.common.text import digest
from workspace.db.statements import lock
from workspace.knowledge.actions import save_page
from workspace.knowledge.models import Page
from workspace.knowledge.reading import Reader

#: The stamp of a person's notes on a table that has gone. They come back if it does.
ORPHANED = "orphaned"


def reader_of(tenant_id: int, scopes: Sequence[Scope]) -> Reader:
    return Reader(tenant_id, tuple(stamp for each in scopes for stamp in (each.source.epoch.hex, each.stamp)))


def build_catalog(source: Source) -> Counter[str]:
    """Counts pages as `changed`, `unchanged` and `removed`. Raises a StoreError if the store can't be read."""
    source = proved(source)
    tables, policy = (
        store_of(source).tables(),
        Policy.model_validate(source.policy).applied_to(source.columns),
    )
    owner = source.accesses.filter(tenant__slug=policy.owner).first() if policy.owner else None
    tenant_id, stamp = (owner.tenant_id, owner.stamp) if owner else (None, source.epoch.hex)
    schema, counts = Catalog(source.name, tables, policy, probes_of(source.kind)), Counter[str]()
    with transaction.atomic():
        lock("wiki", source.name)
        pages = Page.objects.filter(source=source.name)
        catalog = pages.filter(layer=Page.Layer.CATALOG, tenant=owner.tenant if owner else None)
        before = dict(catalog.values_list("path", "basis"))
        for table in tables:
            path, page = path_of(source.name, table.name), schema.page(table)
            made = {"neighbours": page.neighbours, "plan": page.plan.stored}
            basis = digest(page.passages, made)
            changed = before.pop(path, None) != basis
            counts["changed" if changed else "unchanged"] += 1
            if changed:
                where = {"source": source.name, "table": table.name, "basis": basis}
                save_page(tenant_id, path, Page.Layer.CATALOG, page.text, page.passages, **made, **where)
        counts["removed"] = len(before)
        current = Q(table__in=[table.name for table in tables])
        pages.filter(current, Q(layer=Page.Layer.WRITTEN) | Q(pk__in=catalog)).exclude(stamp=stamp).update(
            stamp=stamp
        )
        pages.filter(~current, layer=Page.Layer.WRITTEN).update(stamp=ORPHANED)
        live = [stamp, *(access.stamp for access in source.accesses.all())]
        pages.filter(~current | ~Q(stamp__in=live)).exclude(layer=Page.Layer.WRITTEN).delete()
        # A sample that followed an older plan may name a column that has gone.
        same_plan = catalog.filter(path=OuterRef("path"), basis=OuterRef("basis"))
        pages.filter(~Exists(same_plan), layer=Page.Layer.SAMPLE).delete()
    return counts


def remove_strays() -> None:
    """The pages of sources that have been removed."""
    strays = Page.objects.exclude(source="").exclude(source__in=Source.objects.values("name"))
    strays.exclude(layer=Page.Layer.WRITTEN).delete()


def basis_of_description(reader: Reader) -> dict[str, str]:
    """By path: a digest of what a description is made from."""
    generated = reader.pages.filter(layer__in=[Page.Layer.CATALOG, Page.Layer.SAMPLE])
    return {path: digest(text) for path, text in reader.texts(generated)}

"""Makes the generated pages match the stores, touching only what changed."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from agents.wiki.rendering import Schema, path_of, sample_page
from datasources.stores.admission import proved
from datasources.stores.errors import StoreError, Unavailable
from datasources.stores.executor import run_query
from datasources.stores.kinds import store_of
from datasources.stores.models import Access, Source
from datasources.stores.policy import Policy
from datasources.stores.protocol import Rows, Sample
from workspace.database import lock, release_connection
from workspace.knowledge.actions import save_page
from workspace.knowledge.models import Page
from workspace.knowledge.reading import Reader
from workspace.stop import Stop
from workspace.tenants.actions import operator_of
from workspace.text import digest

logger = logging.getLogger(__name__)

#: The stamp of a person's notes on a table that has gone. They come back if it does.
ORPHANED = "orphaned"
#: The basis of the catalog page of a table whose fields must be sampled.
OPEN = "open"


def reader_of(tenant_id: int, accesses: Sequence[Access]) -> Reader:
    return Reader(
        tenant_id, tuple(stamp for access in accesses for stamp in (access.source.epoch.hex, access.stamp))
    )


def build_catalog(source: Source) -> Counter[str]:
    """Counts pages as `changed`, `unchanged` and `removed`. Raises a StoreError if the store can't be read."""
    release_connection()
    tables, policy = store_of(proved(source)).tables(), Policy.model_validate(source.policy)
    owner = source.accesses.filter(tenant__slug=policy.owner).first() if policy.owner else None
    tenant_id, stamp = (owner.tenant_id, owner.stamp) if owner else (None, source.epoch.hex)
    schema, counts = Schema(source.name, tables), Counter[str]()
    hidden = {name for rule in policy.tables.values() for name in rule.hidden}
    with transaction.atomic():
        lock("wiki", source.name)
        pages = Page.objects.filter(source=source.name)
        catalog = pages.filter(layer=Page.Layer.CATALOG, tenant=owner.tenant if owner else None)
        before = {path: rest for path, *rest in catalog.values_list("path", "text", "neighbours")}
        for table in tables:
            rule, path = policy.rule(table.name), path_of(source.name, table.name)
            elsewhere = hidden - {column.name for column in table.columns}
            page = schema.page(
                table,
                sorted({*elsewhere, *(rule.hidden if rule else ())}, key=lambda name: (-len(name), name)),
            )
            changed = before.pop(path, None) != [page.text, page.neighbours]
            counts["changed" if changed else "unchanged"] += 1
            if changed:
                where = {"source": source.name, "table": table.name, "basis": OPEN if table.is_open else ""}
                save_page(
                    tenant_id,
                    path,
                    Page.Layer.CATALOG,
                    page.text,
                    page.passages,
                    neighbours=page.neighbours,
                    **where,
                )
        counts["removed"] = len(before)
        current = Q(table__in=[table.name for table in tables])
        pages.filter(current, Q(layer=Page.Layer.WRITTEN) | Q(pk__in=catalog)).exclude(stamp=stamp).update(
            stamp=stamp
        )
        pages.filter(~current, layer=Page.Layer.WRITTEN).update(stamp=ORPHANED)
        live = [stamp, *(access.stamp for access in source.accesses.all())]
        pages.filter(~current | ~Q(stamp__in=live)).exclude(layer=Page.Layer.WRITTEN).delete()
    return counts


def build_samples(
    access: Access, *, older_than: datetime | None = None, stop: Stop | None = None
) -> Counter[str]:
    """Samples, through the guard, the tables that have no sample for this tenant, or one older than this."""
    source, counts = access.source, Counter[str]()
    pages = reader_of(access.tenant_id, [access]).pages.filter(source=source.name)
    fresh = pages.filter(layer=Page.Layer.SAMPLE, **({"checked_at__gte": older_than} if older_than else {}))
    wanted = pages.filter(layer=Page.Layer.CATALOG, basis=OPEN).exclude(path__in=fresh.values("path"))
    for path, table in list(wanted.values_list("path", "table")):
        try:
            fields = run_query(operator_of(access.tenant), source.name, Sample(table), stop=stop)
        except Unavailable:
            raise
        except (
            StoreError
        ) as error:  # One table that is slow or odd must not hold up the rest, again and again.
            logger.warning("Could not sample `%s` of `%s`: %s", table, source.name, error)
            if pages.filter(path=path, layer=Page.Layer.SAMPLE).update(checked_at=Now()):
                continue
            fields = Rows([], [])
        page = sample_page(source.name, table, fields)
        where = {"source": source.name, "table": table, "stamp": access.stamp}
        changed = save_page(access.tenant_id, path, Page.Layer.SAMPLE, page.text, page.passages, **where)
        counts["changed" if changed else "unchanged"] += 1
    return counts


def remove_strays() -> None:
    """The pages of sources that have been removed."""
    strays = Page.objects.exclude(source="").exclude(source__in=Source.objects.values("name"))
    strays.exclude(layer=Page.Layer.WRITTEN).delete()


def basis_of_description(reader: Reader) -> dict[str, str]:
    """By path: a digest of what a description is made from."""
    generated = reader.pages.filter(layer__in=[Page.Layer.CATALOG, Page.Layer.SAMPLE])
    return {path: digest(text) for path, text in reader.texts(generated)}

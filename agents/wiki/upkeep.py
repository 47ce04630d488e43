"""What keeps the wiki current without a restart or a command."""

import logging
from contextlib import suppress
from datetime import datetime

from django.db.models import Count, Max, Min, Q
from django.utils import timezone

from agents.wiki.building import SAMPLE_AGE, build_catalog
from agents.wiki.sampling import build_samples
from datasources.stores.errors import StoreError
from datasources.stores.models import Access, Source
from datasources.stores.scopes import scope_of
from workspace.common.errors import Problem
from workspace.knowledge import vectors
from workspace.knowledge.embedding import EmbeddingError
from workspace.knowledge.models import Chunk, Page
from workspace.runtime.stop import Stop
from workspace.tenants.actions import operator_of

logger = logging.getLogger(__name__)

CHUNKS_AT_A_TIME = 256
SAMPLING_SECONDS = 120
TABLE_SECONDS = 10


def embed_some() -> None:
    with suppress(EmbeddingError):  # Search says so, and `doctor` says why.
        vectors.embed_pending(
            Chunk.objects.filter(pk__in=vectors.pending().order_by("-pk")[:CHUNKS_AT_A_TIME])
        )


def refresh() -> None:
    """Reads every catalog again. Then renews and completes samples, the longest untouched first."""
    old, due = timezone.now() - SAMPLE_AGE, []
    for source in Source.objects.all():
        try:
            build_catalog(source)
            due += _due(source, old)
        except StoreError as error:
            logger.info("The pages of `%s` could not be refreshed: %s", source.name, error)
    stop, down = Stop(SAMPLING_SECONDS), set()
    for _, access in sorted(due, key=lambda each: each[0]):
        try:
            if not stop.reason and access.source_id not in down:
                scope = scope_of(operator_of(access.tenant), access.source.name)
                build_samples(scope, stop, TABLE_SECONDS, older_than=old)
        except (StoreError, Problem) as error:
            down.add(access.source_id)
            logger.info("The samples of `%s` could not be renewed: %s", access.source.name, error)


def _due(source: Source, old: datetime) -> list[tuple[datetime, Access]]:
    """A tenant that has no sample at all is left alone until it asks something."""
    pages = Page.objects.filter(source=source.name, variant="")
    planned = pages.filter(layer=Page.Layer.CATALOG).exclude(plan={}).count()
    by_tenant = pages.filter(layer=Page.Layer.SAMPLE).values("tenant")
    counted = by_tenant.annotate(
        first=Min("checked_at"), last=Max("checked_at"), done=Count("pk", filter=Q(plan={}))
    )
    last = dict(counted.filter(Q(first__lt=old) | Q(done__lt=planned)).values_list("tenant", "last"))
    accesses = source.accesses.filter(tenant__in=last).select_related("tenant")
    return [(last[access.tenant_id], access) for access in accesses]

"""What keeps the wiki current without a restart or a command."""

import logging
from contextlib import suppress
from datetime import timedelta

from django.db.models import Max
from django.utils import timezone

from agents.wiki.building import build_catalog, build_samples
from datasources.stores.errors import StoreError
from datasources.stores.models import Access, Source
from workspace.knowledge import vectors
from workspace.knowledge.embedding import EmbeddingError
from workspace.knowledge.models import Chunk, Page

logger = logging.getLogger(__name__)

CHUNKS_AT_A_TIME = 256
SAMPLE_AGE = timedelta(days=1)
SAMPLED_AT_A_TIME = 50


def embed_some() -> None:
    with suppress(EmbeddingError):  # Search says so, and `doctor` says why.
        vectors.embed_pending(
            Chunk.objects.filter(pk__in=vectors.pending().order_by("-pk")[:CHUNKS_AT_A_TIME])
        )


def refresh() -> None:
    """Reads every catalog again, and renews the oldest samples."""
    old = timezone.now() - SAMPLE_AGE
    samples = Page.objects.filter(layer=Page.Layer.SAMPLE, checked_at__lt=old).values_list("tenant", "source")
    due = list(samples.annotate(last=Max("checked_at")).order_by("last")[:SAMPLED_AT_A_TIME])
    for source in Source.objects.all():
        try:
            build_catalog(source)
            tenants = [tenant for tenant, name, _ in due if name == source.name]
            for access in Access.objects.filter(source=source, tenant__in=tenants):
                build_samples(access, older_than=old)
        except StoreError as error:
            logger.info("The pages of `%s` could not be refreshed: %s", source.name, error)

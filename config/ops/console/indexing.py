"""Builds and embeds pages for a command, showing its progress."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from django.db.models import QuerySet
from django.utils import timezone
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from agents.wiki import building, sampling
from datasources.stores.errors import StoreError
from datasources.stores.models import Access, Source
from datasources.stores.scopes import scope_of
from workspace.common.text import counted, printable
from workspace.knowledge import vectors
from workspace.knowledge.embedding import EmbeddingError
from workspace.knowledge.models import Page
from workspace.runtime.stop import Stop
from workspace.tenants.actions import operator_of

#: For the tenants of all sources that have no samples yet. The rest get theirs at first use.
SAMPLING_SECONDS = 5
SAMPLED_TENANTS = 10
TABLE_SECONDS = 2


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total))


def build(sources: Iterable[Source], *, sample_again: bool) -> tuple[list[str], list[str]]:
    """Returns a line for each source that was built, and one for each that failed."""
    built, failed, seconds = [], [], float(SAMPLING_SECONDS)
    building.remove_strays()
    for source in sources:
        try:
            tables = building.build_catalog(source)
            samples = _renew(source) if sample_again else Counter[str]()
            samples += _begin(source, stop := Stop(seconds))
            seconds = stop.remaining
        except StoreError as error:
            failed.append(f"The pages of `{source.name}` could not be built: {printable(str(error))}")
            continue
        line = f"{source.name}: {counted(tables['changed'] + tables['unchanged'], 'page')}"
        line += f", {tables['changed']} changed, {tables['removed']} removed"
        built.append(
            line
            + (f"; {counted(samples.total(), 'sample')}, {samples['changed']} changed" if samples else "")
        )
    return built, failed


def _renew(source: Source) -> Counter[str]:
    """All the tables of each tenant that has any sample."""
    sampled = Page.objects.filter(source=source.name, layer=Page.Layer.SAMPLE).values("tenant")
    return _sample(source, source.accesses.filter(tenant__in=sampled), Stop(), timezone.now())


def _begin(source: Source, stop: Stop) -> Counter[str]:
    return _sample(source, source.accesses.order_by("pk")[:SAMPLED_TENANTS], stop, None)


def _sample(
    source: Source, accesses: QuerySet[Access], stop: Stop, older_than: datetime | None
) -> Counter[str]:
    counts = Counter[str]()
    with progress(f"Sampling {source.name}", len(accesses)) as advance:
        for access in accesses:
            scope = scope_of(operator_of(access.tenant), source.name)
            counts += sampling.build_samples(scope, stop, TABLE_SECONDS, older_than)
            advance(1)
    return counts


def embed() -> None:
    try:
        with progress("Embedding", vectors.pending().count()) as advance:
            vectors.embed_pending(vectors.pending(), advance)
    except EmbeddingError as error:
        print(f"Warning: search will be lexical. {error}", file=sys.stderr)

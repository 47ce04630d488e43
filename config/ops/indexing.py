"""Builds and embeds pages for a command, showing its progress."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from django.utils import timezone
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from agents.wiki import building
from datasources.stores.errors import StoreError
from datasources.stores.models import Source
from workspace.knowledge import vectors
from workspace.knowledge.embedding import EmbeddingError
from workspace.text import counted, printable


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total))


def build(sources: Iterable[Source], *, sample_again: bool) -> tuple[list[str], list[str]]:
    """Returns a line for each source that was built, and one for each that failed."""
    built, failed = [], []
    building.remove_strays()
    for source in sources:
        try:
            tables, samples = building.build_catalog(source), Counter[str]()
            accesses = list(source.accesses.select_related("tenant"))
            with progress(f"Sampling {source.name}", len(accesses)) as advance:
                for access in accesses:
                    samples += building.build_samples(
                        access, older_than=timezone.now() if sample_again else None
                    )
                    advance(1)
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


def embed() -> None:
    try:
        with progress("Embedding", vectors.pending().count()) as advance:
            vectors.embed_pending(vectors.pending(), advance)
    except EmbeddingError as error:
        print(f"Warning: search will be lexical. {error}", file=sys.stderr)

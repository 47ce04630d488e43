"""What the fixed engine's triage is shown. It has no tool to look anything up."""

from collections.abc import Sequence

from agents.harness.blocks import block
from agents.models import Run
from agents.runs.briefing import basics
from agents.runs.briefing.clone import pages_for
from datasources.stores.models import Access


def blocks_for(run: Run, accesses: Sequence[Access]) -> list[str]:
    """Names alone don't tell which source holds an answer, so it gets the pages that a query's author would."""
    if not accesses:
        return [block("source", "None is connected.")]
    return [*basics.about_sources(accesses).values(), *map(str, pages_for(run, accesses, run.question))]

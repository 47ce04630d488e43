"""What the fixed engine's triage and analyst are shown. They have no tool to look anything up."""

from collections.abc import Sequence

from agents.harness.blocks import block
from agents.metrics.showing import metric_blocks
from agents.models import Run
from agents.runs.briefing import basics, history, memory
from agents.runs.briefing.brain import EMBEDDING_SECONDS
from agents.runs.briefing.clone import pages_for
from agents.runs.briefing.context import looking_at
from agents.wiki.building import reader_of
from datasources.metrics.library import library_of
from datasources.stores.scopes import Scope, scopes_of
from workspace.artifacts import reading
from workspace.knowledge.search import Question


def context_for(run: Run) -> list[str]:
    """All that the brain would know of the member and the conversation, in brief."""
    reader = reader_of(run.tenant_id, scopes_of(run.member))
    files = reading.all_in_conversation(run.member, run.conversation_id)
    unreadable = "The user attached this. It can't be read in this mode, so say so if the question needs it."
    return [
        *memory.lasting_files(run, {}, 1).values(),
        *memory.recalled(run, reader, Question.embedded(run.question, EMBEDDING_SECONDS)).values(),
        *(block("upload", unreadable, name=file.name) for file in files if not file.run_id),
        *history.earlier_turns(run, 0.5),
        *looking_at(run),
        basics.about_now(run.member, run.created_at),
    ]


def blocks_for(run: Run, scopes: Sequence[Scope]) -> list[str]:
    """Names alone don't tell which source holds an answer, so it gets the pages that a query's author would."""
    if not scopes:
        return [block("source", "None is connected.")]
    sources = basics.about_sources(scopes)
    metrics = metric_blocks(library_of(scopes), run.question, sources)
    return [*sources.values(), *metrics.values(), *map(str, pages_for(run, scopes, run.question))]

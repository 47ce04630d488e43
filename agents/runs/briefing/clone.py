"""A clone's first message."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Condition

from cachetools import TTLCache, cached

from agents.harness.model import Message
from agents.harness.transcript import from_user
from agents.models import Run
from agents.runs.briefing import basics
from agents.runs.briefing.brain import EMBEDDING_SECONDS, HITS, PASSAGES_CHARS
from agents.tools.query import Query
from agents.tools.skills import skill_block
from agents.verified.library import examples, patterns_of
from agents.verified.matching import Pattern
from agents.wiki.building import reader_of
from agents.wiki.excerpts import excerpts
from agents.wiki.outline import SMALL_CHARS, outline_of
from datasources.stores.models import Access
from workspace.database import release_connection
from workspace.knowledge import ranking
from workspace.knowledge.search import Question
from workspace.knowledge.skills.library import skills_of
from workspace.stop import Stop

TABLES_CHARS = 8000
#: Long enough for the clones of one fan-out.
SHARED_SECONDS = 5


@dataclass(frozen=True)
class _Shared:
    text: str
    patterns: list[Pattern]
    has_all_tables: bool
    needs_search: bool


def opening(run: Run, accesses: Sequence[Access], goal: str, stop: Stop) -> Message:
    """Its first block is the same for every clone on these sources, so that they can share a cached prefix."""
    release_connection()  # A sibling may be reading it for us.
    shared, reader = _shared(run, accesses, stop), reader_of(run.tenant_id, accesses)
    own: list[object] = [*examples(shared.patterns, [each.source.name for each in accesses], goal).values()]
    if shared.needs_search:
        hits = ranking.search(reader, Question.embedded(goal, EMBEDDING_SECONDS), HITS)
        own += excerpts(
            reader, [hit for hit in hits if hit.table and not shared.has_all_tables], TABLES_CHARS
        )
        documents = [hit for hit in hits if not hit.table and hit.passages[0].is_relevant]
        own += excerpts(reader, documents, PASSAGES_CHARS)
    return from_user(
        shared.text, "\n".join([*map(str, own), basics.about_now(run.member, run.created_at)]), goal
    )


@cached(
    TTLCache(200, SHARED_SECONDS),
    key=lambda run, accesses, stop: (run.pk, *(access.stamp for access in accesses)),
    condition=Condition(),
)
def _shared(run: Run, accesses: Sequence[Access], stop: Stop) -> _Shared:
    reader, kinds = reader_of(run.tenant_id, accesses), sorted({access.source.kind for access in accesses})
    blocks = [*map(basics.about_kind, kinds), *basics.about_sources(accesses, stop).values()]
    skills = skills_of(run.tenant_id).values()
    blocks += [skill_block(skill) for skill in skills if skill.always and skill.needs <= {*kinds, Query.name}]
    outline = outline_of(reader)
    blocks += map(str, (everything := outline.all_tables(SMALL_CHARS, SMALL_CHARS)) or ())
    needs_search = everything is None or outline.has_documents
    return _Shared("\n".join(blocks), patterns_of(run.tenant_id), everything is not None, needs_search)

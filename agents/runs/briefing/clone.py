"""A clone's first message."""

from collections.abc import Sequence

from agents.harness.model import Message
from agents.harness.transcript import from_user
from agents.models import Run
from agents.runs.briefing import basics
from agents.runs.briefing.brain import EMBEDDING_SECONDS, HITS, PASSAGES_CHARS
from agents.tools.query import Query
from agents.tools.skills import skill_block
from agents.verified.library import examples
from agents.wiki.building import reader_of
from agents.wiki.excerpts import all_tables_if_small, excerpts
from datasources.stores.models import Access
from workspace.knowledge import ranking
from workspace.knowledge.search import Question
from workspace.knowledge.skills.library import skills_of
from workspace.stop import Stop

SMALL_SCHEMA_CHARS = 16_000
TABLES_CHARS = 8000


def opening(run: Run, accesses: Sequence[Access], goal: str, stop: Stop) -> Message:
    """Its first block is the same for every clone on these sources, so that they can share a cached prefix."""
    reader, kinds = reader_of(run.tenant_id, accesses), sorted({access.source.kind for access in accesses})
    sources = basics.about_sources(accesses, stop)
    shared = [*map(basics.about_kind, kinds), *sources.values()]
    skills = skills_of(run.tenant_id).values()
    shared += [skill_block(skill) for skill in skills if skill.always and skill.needs <= {*kinds, Query.name}]
    own: list[object] = [*examples(run.tenant_id, sources, goal).values()]
    if (everything := all_tables_if_small(reader, SMALL_SCHEMA_CHARS)) is not None:
        shared += map(str, excerpts(reader, everything, SMALL_SCHEMA_CHARS, whole=True))
    if everything is None or reader.pages.filter(table="").exists():
        hits = ranking.search(reader, Question.embedded(goal, EMBEDDING_SECONDS), HITS)
        own += excerpts(reader, [hit for hit in hits if hit.table and everything is None], TABLES_CHARS)
        documents = [hit for hit in hits if not hit.table and hit.passages[0].is_relevant]
        own += excerpts(reader, documents, PASSAGES_CHARS)
    return from_user(
        "\n".join(shared), "\n".join([*map(str, own), basics.about_now(run.member, run.created_at)]), goal
    )

"""A clone's first message."""

from agents.harness.model import Message
from agents.harness.transcript import from_user
from agents.runs.briefing import basics
from agents.runs.briefing.brain import EMBEDDING_SECONDS, HITS, PASSAGES_CHARS
from agents.runs.leases import Lease
from agents.tools.query import Query
from agents.tools.skills import skill_block
from agents.wiki.excerpts import all_tables_if_small, excerpts
from datasources.stores.models import Access
from workspace.knowledge import ranking
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import Question
from workspace.knowledge.skills.library import skills_of

SMALL_SCHEMA_CHARS = 16_000
TABLES_CHARS = 8000


def opening(lease: Lease, access: Access, reader: Reader) -> Message:
    """Its first block is the same for every clone on this source, so that they can share a cached prefix."""
    run, source, goal = lease.run, access.source, lease.step.task["goal"]
    shared = [basics.about_kind(source.kind), *basics.about_sources([access], lease.stop).values()]
    skills = skills_of(access.tenant_id).values()
    shared += [
        skill_block(skill) for skill in skills if skill.always and skill.needs <= {source.kind, Query.name}
    ]
    own = []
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

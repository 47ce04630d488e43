"""A clone's first message."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Condition

from cachetools import TTLCache, cached

from agents.harness.model import Message
from agents.harness.transcript import from_user
from agents.metrics.showing import metric_blocks
from agents.models import Run
from agents.runs.briefing import basics
from agents.runs.briefing.brain import EMBEDDING_SECONDS, HITS, PASSAGES_CHARS
from agents.tools.query import Query
from agents.tools.skills import skill_block
from agents.verified.library import examples, patterns_within
from agents.verified.matching import Pattern
from agents.wiki.building import reader_of
from agents.wiki.excerpts import Excerpt, excerpts, holds_of
from agents.wiki.first_use import look_up_tables
from agents.wiki.outline import SMALL_CHARS, outline_of
from datasources.metrics.library import Library, library_of
from datasources.stores.scopes import Scope
from workspace.knowledge import ranking
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import Question
from workspace.knowledge.skills.library import skills_for

TABLES_CHARS = 8000
#: Long enough for the clones of one fan-out.
SHARED_SECONDS = 5


@dataclass(frozen=True)
class Opening:
    message: Message
    #: The passages in it.
    holds: dict[str, str]
    has_metrics: bool


@dataclass(frozen=True)
class _Shared:
    text: str
    patterns: list[Pattern]
    library: Library
    pages: list[Excerpt]
    has_all_tables: bool
    has_documents: bool


def opening(run: Run, scopes: Sequence[Scope], goal: str) -> Opening:
    """Its first block is the same for every clone on these sources, so that they can share a cached prefix."""
    shared = _shared(run, scopes)
    pages = _own_pages(goal, reader_of(run.tenant_id, scopes), scopes, shared)
    kinds = {each.source.name: each.source.kind for each in scopes}
    own = [
        *examples(shared.patterns, kinds, goal).values(),
        *metric_blocks(shared.library, goal, kinds).values(),
        *map(str, pages),
    ]
    message = from_user(shared.text, "\n".join([*own, basics.about_now(run.member, run.created_at)]), goal)
    return Opening(message, holds_of([*shared.pages, *pages]), bool(shared.library.metrics))


def pages_for(run: Run, scopes: Sequence[Scope], goal: str) -> list[Excerpt]:
    """All the pages that an opening would hold."""
    shared = _shared(run, scopes)
    return [*shared.pages, *_own_pages(goal, reader_of(run.tenant_id, scopes), scopes, shared)]


def _own_pages(goal: str, reader: Reader, scopes: Sequence[Scope], shared: _Shared) -> list[Excerpt]:
    if shared.has_all_tables and not shared.has_documents:
        return []
    question = Question.embedded(goal, EMBEDDING_SECONDS)
    if shared.has_all_tables:
        hits, tables = ranking.matching_pages(reader, question)[:HITS], []
    else:
        hits = ranking.search(reader, question, HITS + 5)
        tables = [hit for hit in hits if hit.table][:HITS]
        look_up_tables(reader, scopes, tables)
    documents = [hit for hit in hits if not hit.table and hit.is_relevant]
    return [
        *excerpts(reader, tables, TABLES_CHARS),
        *excerpts(reader, documents, PASSAGES_CHARS, holds_of(shared.pages)),
    ]


@cached(
    TTLCache(200, SHARED_SECONDS),
    key=lambda run, scopes: (run.pk, run.rights, *(scope.stamp for scope in scopes)),
    condition=Condition(),
)
def _shared(run: Run, scopes: Sequence[Scope]) -> _Shared:
    reader, kinds = reader_of(run.tenant_id, scopes), sorted({scope.source.kind for scope in scopes})
    blocks = [*map(basics.about_kind, kinds), *basics.about_sources(scopes).values()]
    skills = skills_for(run.member).values()
    blocks += [skill_block(skill) for skill in skills if skill.always and skill.needs <= {*kinds, Query.name}]
    outline = outline_of(reader)
    tables = outline.all_tables(SMALL_CHARS, SMALL_CHARS)
    pages = [*(tables or ()), *outline.glossary]
    text = "\n".join([*blocks, *map(str, pages)])
    patterns = patterns_within(run.member, scopes)
    return _Shared(text, patterns, library_of(scopes), pages, tables is not None, outline.has_documents)

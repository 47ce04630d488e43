"""Searching and reading the wiki."""

from collections.abc import Callable, Container, Sequence

from pydantic import Field

from agents.harness.results import Found
from agents.harness.tools import A, Arguments, Tool, ToolCall, ToolReply
from agents.wiki.building import reader_of
from agents.wiki.excerpts import Excerpt, excerpts, held_as, holds_of
from agents.wiki.first_use import look_up_tables, read_page
from agents.wiki.glossary import held_glossary
from datasources.stores.scopes import Scope
from workspace.common import grep
from workspace.common.text import storable
from workspace.knowledge import ranking
from workspace.knowledge.models import Chunk
from workspace.knowledge.ranking import Hit
from workspace.knowledge.search import Question

#: The source of results that hold passages.
WIKI = "wiki"
RESEARCH_CHARS = 6000
READ_CHARS = 8000
EMBEDDING_SECONDS = 5
#: A search that was asked for may bring a page that is less like the question than a briefing would.
SOMEWHAT_ALIKE = 0.25
_NOT_FOUND = "If a term is defined nowhere, ask or say what you assume. For an exact word, use wiki_grep."

#: Gives the names of the passages that the model has been shown.
Held = Callable[[], Container[str]]


def as_found(question: Question, found: list[Excerpt]) -> Found:
    return Found(
        source=WIKI,
        query=question.text,
        columns=["path", "text"],
        rows=[[excerpt.path, excerpt.text] for excerpt in found],
        shown="\n".join([*map(str, found), *filter(None, [question.notice])]),
        holds=holds_of(found),
    )


class _WikiTool(Tool[A]):
    only_reads = True

    def __init__(self, tenant_id: int, scopes: Sequence[Scope], held: Held) -> None:
        self._reader, self._scopes, self._held = reader_of(tenant_id, scopes), scopes, held


class ResearchArguments(Arguments):
    question: str = Field(min_length=1, max_length=1000)


class Research(_WikiTool[ResearchArguments]):
    name = "research"
    description = (
        "Search the wiki by meaning for tables, columns, joins, definitions and policies that you have not "
        "been shown. The passages come as a result that you can cite."
    )
    arguments = ResearchArguments

    def run(self, arguments: ResearchArguments, call: ToolCall) -> Found | ToolReply:
        question = Question.embedded(arguments.question, EMBEDDING_SECONDS)
        hits, held = ranking.search(self._reader, question, 8), self._held()
        near = [hit for hit in hits if _is_near(hit)]
        wanted = [hit for hit in near if held_glossary(hit.path) not in held or _is_worth_citing(hit)]
        if excerpts(self._reader, [hit for hit in wanted if hit.table], RESEARCH_CHARS, held):
            wanted = [hit for hit in hits if hit.table or hit in wanted]  # A new table needs its joins.
            look_up_tables(self._reader, self._scopes, wanted)
        if found := excerpts(self._reader, wanted, RESEARCH_CHARS, held):
            return as_found(question, found)
        paths = ", ".join(hit.path for hit in near)
        known = paths and f"You have the nearest pages already; to cite one, use wiki_read: {paths}."
        return ToolReply(" ".join(filter(None, ["Nothing more found.", known, _NOT_FOUND, question.notice])))


def _is_near(hit: Hit) -> bool:
    return hit.is_relevant or (not hit.table and hit.similarity >= SOMEWHAT_ALIKE)


def _is_worth_citing(hit: Hit) -> bool:
    """A glossary is first shown without a result's id. It comes again, with one, only if it plainly has the answer."""
    return any(match.similarity >= 0.55 or match.coverage >= 0.75 for match in hit.passages)


class GrepArguments(Arguments):
    pattern: str = Field(description="A regular expression. Case is ignored.")
    under: str = Field("", description="Only paths that start with this.")


class WikiGrep(_WikiTool[GrepArguments]):
    name = "wiki_grep"
    description = "Find the wiki's lines that match, such as a column's name in all tables."
    arguments = GrepArguments

    def run(self, arguments: GrepArguments, call: ToolCall) -> ToolReply:
        pages = self._reader.pages.filter(path__startswith=storable(arguments.under).lstrip("/"))
        return ToolReply(grep.as_text(*grep.grep(arguments.pattern, self._reader.texts(pages))))


class ReadArguments(Arguments):
    path: str = Field(min_length=1, description="A page's path, or a table's name.")
    line: int = Field(1, ge=1, description="Where to start.")


class WikiRead(_WikiTool[ReadArguments]):
    name = "wiki_read"
    description = "Read a wiki page, as a result that you can cite."
    arguments = ReadArguments

    def run(self, arguments: ReadArguments, call: ToolCall) -> Found:
        path, whole = read_page(self._reader, self._scopes, arguments.path)
        text, more = grep.lines_from(whole, arguments.line, READ_CHARS)
        passages = Chunk.objects.filter(page__in=self._reader.pages.filter(path=path)).values_list(
            "text", flat=True
        )
        return Found(
            source=WIKI,
            query=f"{path}, from line {arguments.line}",
            columns=["path", "text"],
            rows=[[path, text]],
            shown=f"{Excerpt(path, [text], is_whole=True)}{more}",
            holds={held_as(path, passage): "" for passage in passages if passage and passage in text},
        )

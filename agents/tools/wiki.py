"""Searching and reading the wiki."""

from pydantic import Field

from agents.harness.results import Found
from agents.harness.tools import A, Arguments, Tool, ToolCall, ToolReply
from agents.wiki.excerpts import Excerpt, excerpts, held_as
from workspace import grep
from workspace.knowledge import ranking
from workspace.knowledge.models import Chunk
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import Question
from workspace.text import storable

#: The source of results that hold passages.
WIKI = "wiki"
RESEARCH_CHARS = 6000
READ_CHARS = 8000
EMBEDDING_SECONDS = 5


def as_found(question: Question, found: list[Excerpt]) -> Found:
    return Found(
        source=WIKI,
        query=question.text,
        columns=["path", "text"],
        rows=[[excerpt.path, excerpt.text] for excerpt in found],
        shown="\n".join([*map(str, found), *filter(None, [question.notice])]),
        holds={name: mark for excerpt in found for name, mark in excerpt.holds.items()},
    )


class _WikiTool(Tool[A]):
    only_reads = True

    def __init__(self, reader: Reader) -> None:
        self._reader = reader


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
        if found := excerpts(self._reader, ranking.search(self._reader, question, 8), RESEARCH_CHARS):
            return as_found(question, found)
        return ToolReply(f"Nothing found. Try other words, or wiki_grep. {question.notice or ''}")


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
        path, whole = self._reader.read(arguments.path)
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
            holds={held_as(path, passage): "" for passage in passages if passage in text},
        )

import math
from typing import Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from agents.api.base import MemberView
from agents.api.declaring import Parameters, route
from agents.api.plain.shapes import Plain, Prose
from agents.wiki.building import reader_of
from agents.wiki.excerpts import excerpts
from agents.wiki.first_use import look_up, read_page
from agents.wiki.outline import outline_of
from datasources.stores.scopes import scopes_of
from workspace.common.errors import Problem
from workspace.knowledge import ranking
from workspace.knowledge.search import QUESTION_CHARS, Question
from workspace.tenants.models import Member

#: The web process loads the embedding model at its first search.
EMBEDDING_SECONDS = 20


def search_wiki(member: Member, text: str, limit: int) -> dict[str, Any]:
    if not 0 < len(text) <= QUESTION_CHARS:
        raise Problem(f"Say what to search for, in 1 to {QUESTION_CHARS:,} characters (`q`).")
    question = Question.embedded(text, EMBEDDING_SECONDS)
    reader = reader_of(member.tenant_id, scopes := scopes_of(member))
    look_up(scopes, outline_of(reader).unsampled)
    hits = ranking.search(reader, question, limit)
    tables = {each.path: each.text for each in excerpts(reader, [hit for hit in hits if hit.table], math.inf)}
    results = [
        {
            "path": hit.path,
            "text": tables.get(hit.path, hit.text),
            "source": hit.source or None,
            "table": hit.table or None,
        }
        for hit in hits
    ]
    return {"results": results, "mode": "hybrid" if question.vector else "lexical", "notice": question.notice}


class WikiPage(TypedDict):
    path: Plain[str]
    text: Prose[str]


class Hit(WikiPage):
    source: Plain[str | None]
    table: Plain[str | None]


class Hits(TypedDict):
    results: Plain[list[Hit]]
    mode: Plain[Literal["hybrid", "lexical"]]
    notice: Plain[str | None]


class SearchTerms(Parameters):
    q: str
    limit: int = Field(10, ge=1, le=100)


class Search(MemberView):
    @route("Search the wiki", Hits, plain=True)
    def get(self, query: SearchTerms) -> Any:
        return search_wiki(self.member, query.q.strip(), query.limit)


class PageDetail(MemberView):
    @route("Read a page", WikiPage, plain=True)
    def get(self, path: str) -> Any:
        scopes = scopes_of(self.member)
        path, text = read_page(reader_of(self.member.tenant_id, scopes), scopes, path)
        return {"path": path, "text": text}

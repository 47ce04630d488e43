import math
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.base import MemberView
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


class Search(MemberView):
    def get(self, request: Request) -> Response:
        text = request.query_params.get("q", "").strip()
        return Response(search_wiki(self.member, text, self.number("limit", 10, most=100)))


class PageDetail(MemberView):
    def get(self, request: Request, path: str) -> Response:
        scopes = scopes_of(self.member)
        path, text = read_page(reader_of(self.member.tenant_id, scopes), scopes, path)
        return Response({"path": path, "text": text})

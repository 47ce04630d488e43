from rest_framework.request import Request
from rest_framework.response import Response

from agents.chat.api import MemberView
from agents.wiki.building import reader_of
from datasources.stores.executor import accesses_of
from workspace.errors import Problem
from workspace.knowledge import ranking
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import QUESTION_CHARS, Question

#: The web process loads the embedding model at its first search.
EMBEDDING_SECONDS = 20


class _WikiView(MemberView):
    @property
    def reader(self) -> Reader:
        return reader_of(self.member.tenant_id, accesses_of(self.member.tenant))


class Search(_WikiView):
    def get(self, request: Request) -> Response:
        text, limit = request.query_params.get("q", "").strip(), self.number("limit", 10, most=100)
        if not 0 < len(text) <= QUESTION_CHARS:
            raise Problem(f"`q` is what to search for, in 1 to {QUESTION_CHARS:,} characters.")
        question = Question.embedded(text, EMBEDDING_SECONDS)
        results = [
            {"path": hit.path, "text": hit.text, "source": hit.source or None, "table": hit.table or None}
            for hit in ranking.search(self.reader, question, limit)
        ]
        return Response(
            {
                "results": results,
                "mode": "hybrid" if question.vector else "lexical",
                "notice": question.notice,
            }
        )


class PageDetail(_WikiView):
    def get(self, request: Request, path: str) -> Response:
        return Response(dict(zip(("path", "text"), self.reader.read(path), strict=True)))

from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.base import MemberView
from workspace.common.errors import Problem
from workspace.common.text import storable
from workspace.files.reading import Files
from workspace.knowledge import recall

PASSAGE_CHARS = 1000


class Memory(MemberView):
    def get(self, request: Request) -> Response:
        limit, before = self.number("limit", 100, most=500), self.number("before", 2**62)
        passages = [
            {
                "id": page.pk,
                "conversation_id": page.path.partition("/")[0],
                "text": page.text,
                "at": page.checked_at,
            }
            for page in self.member.recalled.filter(pk__lt=before).order_by("-pk")[:limit]
        ]
        files = Files(self.member).lasting().order_by("path").values("path", "version", "size", "run_id")
        return Response({"files": list(files), "passages": passages})


class Passage(MemberView):
    def put(self, request: Request, id: int) -> Response:
        passage = recall.passage(self.member, id)
        if not (
            isinstance(text := self.body("text").get("text"), str) and 0 < len(text.strip()) <= PASSAGE_CHARS
        ):
            raise Problem(f"The body needs `text`, of 1 to {PASSAGE_CHARS:,} characters.")
        recall.correct(passage, storable(text.strip()))
        return Response(status=204)

    def delete(self, request: Request, id: int) -> Response:
        recall.forget(recall.passage(self.member, id))
        return Response(status=204)

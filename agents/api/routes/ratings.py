from typing import Any
from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response

from agents import ratings
from agents.actions import get_run
from agents.api.base import MemberView
from agents.api.routes.verified import described as described_query
from agents.models import Rating
from workspace.common.errors import Problem


def _described(rating: Rating) -> dict[str, Any]:
    run = rating.run
    about = {"run_id": run.pk, "member": rating.member.email, "question": run.question}
    answer = {name: run.answer.get(name) for name in ("answer", "engine", "verified_query")}
    return about | answer | {"score": rating.score, "comment": rating.comment, "at": rating.at}


class RunRating(MemberView):
    def put(self, request: Request, id: UUID) -> Response:
        run, body = get_run(self.member, id), self.body("score", "comment")
        return Response(_described(ratings.rate(run, body.get("score"), body.get("comment"))))

    def delete(self, request: Request, id: UUID) -> Response:
        ratings.withdraw(get_run(self.member, id))
        return Response(status=204)


class Ratings(MemberView):
    def get(self, request: Request) -> Response:
        found = ratings.visible_to(self.member).order_by("-at")
        if score := request.query_params.get("score"):
            if score not in Rating.Score.values:
                raise Problem("`score` is `up` or `down`.")
            found = found.filter(score=score)
        return Response({"results": [_described(rating) for rating in self.page(found)]})


class Promotion(MemberView):
    def post(self, request: Request, id: UUID) -> Response:
        body = self.body("name", "question", "paraphrases", "synonyms", "ignore", "answer", "empty")
        return Response(described_query(ratings.promote(self.member, id, **body)), 201)

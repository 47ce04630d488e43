from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field
from typing_extensions import TypedDict

from agents import models, ratings
from agents.actions import get_run
from agents.api.base import MemberView
from agents.api.declaring import Body, Paging, Text, route
from agents.api.plain.shapes import Plain, Prose, list_of
from agents.api.routes import verified

Score = Literal["up", "down"]


class Rating(TypedDict):
    run_id: Plain[UUID]
    member: Plain[str]
    question: Plain[str]
    answer: Prose[str]
    engine: Plain[str | None]
    verified_query: Plain[str | None]
    score: Plain[Score]
    comment: Plain[str]
    at: Plain[datetime]


def _described(rating: models.Rating) -> dict[str, Any]:
    run = rating.run
    about = {"run_id": run.pk, "member": rating.member.email, "question": run.question}
    answer = {name: run.answer.get(name) for name in ("answer", "engine", "verified_query")}
    return about | answer | {"score": rating.score, "comment": rating.comment, "at": rating.at}


class NewRating(Body):
    score: Score
    comment: Annotated[Text, Field(max_length=2000)] | None = None


class RunRating(MemberView):
    @route("Rate its answer", Rating, plain=True, find=get_run)
    def put(self, run: models.Run, body: NewRating) -> Any:
        return _described(ratings.rate(run, body.score, body.comment or ""))

    @route("Withdraw the rating", status=204, plain=True, find=get_run)
    def delete(self, run: models.Run) -> None:
        ratings.withdraw(run)


class ByScore(Paging):
    score: Score | None = None


class Ratings(MemberView):
    @route("List ratings", list_of(Rating), plain=True)
    def get(self, query: ByScore) -> Any:
        found = ratings.visible_to(self.member).order_by("-at")
        if query.score:
            found = found.filter(score=query.score)
        return {"results": [_described(rating) for rating in query.page(found)]}


class DraftChanges(Body):
    """What is left out is drafted from the run."""

    name: str | None = None
    question: str | None = None
    paraphrases: list[str] = []
    synonyms: dict[str, list[str]] = {}
    ignore: list[str] = []
    answer: str = ""
    empty: str = ""


class Promotion(MemberView):
    @route(
        "Make a well-rated run a verified query",
        verified.VerifiedQuery,
        201,
        plain=True,
        find=ratings.get,
        admins_may="promote an answer",
    )
    def post(self, rating: models.Rating, body: DraftChanges) -> Any:
        changes = {name: value for name, value in body if name in body.model_fields_set}
        return verified.described(ratings.promote(self.member, rating.run_id, **changes))

from datetime import datetime
from itertools import islice
from typing import Annotated, Any
from uuid import UUID

from django.db.models import Q
from pydantic import Field, StringConstraints
from typing_extensions import TypedDict

from agents.api.base import MemberView
from agents.api.declaring import Body, PagingById, Text, route
from agents.api.plain.shapes import Plain, Prose
from agents.api.routes.files import File
from agents.runs import forgetting
from agents.wiki.building import reader_of
from datasources.stores.scopes import scopes_of
from workspace.files.reading import Files
from workspace.knowledge import recall
from workspace.knowledge.models import Page


class Passage(TypedDict):
    id: Plain[int]
    conversation_id: Plain[UUID]
    text: Prose[str]
    at: Plain[datetime]


class Remembered(TypedDict):
    files: Plain[list[File]]
    passages: Plain[list[Passage]]


class MemorySearch(PagingById):
    q: Text = Field("", max_length=200, description="Words that each passage and file must hold.")


class Memory(MemberView):
    @route("See what is remembered of you", Remembered, plain=True)
    def get(self, query: MemorySearch) -> Any:
        reader = reader_of(self.member.tenant_id, scopes_of(self.member))
        pages = self.member.recalled.filter(pk__lt=query.before).order_by("-pk")
        passages = [
            {
                "id": page.pk,
                "conversation_id": page.path.partition("/")[0],
                "text": recall.still_shown(page, self.member, reader),
                "at": page.checked_at,
            }
            for page in islice(recall.found_by(query.q, pages, self.member, reader), query.limit)
        ]
        holding = (Q(content__icontains=word) | Q(path__icontains=word) for word in query.q.split())
        files = (
            Files(self.member)
            .lasting()
            .filter(*holding)
            .order_by("path")
            .values("path", "version", "size", "run_id")
        )
        return {"files": list(files), "passages": passages}


class Correction(Body):
    text: Annotated[Text, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class PassageDetail(MemberView):
    @route("Correct a passage", status=204, plain=True, find=recall.passage)
    def put(self, passage: Page, body: Correction) -> None:
        forgetting.correct_passage(self.member, passage, body.text)

    @route("Forget it", status=204, plain=True, find=recall.passage)
    def delete(self, passage: Page) -> None:
        forgetting.forget_passage(self.member, passage)

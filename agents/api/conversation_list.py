"""A member's conversations, the latest in use first."""

from typing import Any
from uuid import UUID

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
    Value,
    When,
    Window,
)
from django.db.models.functions import MD5, Cast, Coalesce, Left, NullIf, RowNumber

from agents.models import Run
from agents.models.conversation import TITLE_CHARS
from workspace.tenants.models import Member

_LATEST_FIRST = ("-active_at", "-id")


def of_member(
    member: Member, words: str = "", *, fold: bool = False, like: UUID | None = None
) -> QuerySet[Any]:
    """A schedule starts a conversation at each run. `fold` keeps the latest of them, and `like` only them."""
    runs = Run.objects.filter(conversation=OuterRef("pk")).order_by("created_at")
    # One that the member has named stands alone.
    series = runs.annotate(key=Case(When(kind=Run.Kind.SCHEDULED, then=MD5("question")))).values("key")[:1]
    found = member.conversations.annotate(
        name=Coalesce(
            NullIf("title", Value("")),
            Left(Subquery(runs.values("question")[:1]), TITLE_CHARS),
            output_field=TextField(),
        ),
        active_at=Coalesce(Subquery(runs.reverse().values("created_at")[:1]), "created_at"),
        series=Coalesce(
            Case(When(title="", then=Subquery(series))), Cast("id", TextField()), output_field=TextField()
        ),
    )
    if like:
        found = found.filter(series=Subquery(found.filter(pk=like).values("series")))
    for word in words.split():
        found = found.filter(Q(title__icontains=word) | Exists(runs.filter(question__icontains=word)))
    if not fold:
        return found.annotate(count=Value(1)).order_by(*_LATEST_FIRST)
    counted = found.annotate(
        count=Window(Count("id"), partition_by=F("series")),
        place=Window(RowNumber(), partition_by=F("series"), order_by=_LATEST_FIRST),
    )
    return counted.filter(place=1).order_by(*_LATEST_FIRST)


def describe(listed: Any) -> dict[str, Any]:
    fields = {name: getattr(listed, name) for name in ("id", "created_at", "active_at", "count")}
    return fields | {"title": listed.name}

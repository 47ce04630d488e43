"""Ratings of answers, and the promotion of a good one to a verified query."""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import ValidationError

from agents.harness.tools import describe
from agents.models import Rating, Run
from agents.verified import actions as verified
from agents.verified.drafting import draft
from agents.verified.entries import Entry
from agents.verified.models import VerifiedQuery
from datasources.stores.scopes import scopes_of
from workspace.common.errors import Conflict, Forbidden, NotFound, Problem
from workspace.tenants.models import Member


def rate(run: Run, score: str, comment: str) -> Rating:
    if not run.answer:
        raise Conflict("That run has no answer to rate.")
    if not run.member.rights.covers(run.rights):
        raise Conflict("That answer is withheld, so it can't be rated.")
    fields = {"member": run.member, "score": score, "comment": comment.strip(), "at": timezone.now()}
    return Rating.objects.update_or_create(run=run, defaults=fields)[0]


def withdraw(run: Run) -> None:
    Rating.objects.filter(run=run).delete()


def visible_to(member: Member) -> QuerySet[Rating]:
    """Their own, and for an admin those of the members whom they cover."""
    rights = member.rights
    visible = Q(member=member) & rights.covering("run__rights")
    if member.is_admin:
        visible |= Q(member__tenant=member.tenant_id) & rights.covering_now("run__rights")
    return Rating.objects.select_related("run", "member").filter(visible)


def get(member: Member, run_id: UUID) -> Rating:
    if rating := visible_to(member).filter(run=run_id).first():
        return rating
    raise NotFound("There is no such rating.")


def promote(admin: Member, run_id: UUID, name: str | None = None, **changes: Any) -> VerifiedQuery:
    """`changes` replace keys of the draft."""
    rating = get(admin, run_id)
    if not admin.is_admin:
        raise Forbidden("Only a tenant's admins may promote an answer.")
    run, cited = rating.run, rating.run.answer["citations"]
    if rating.score != Rating.Score.UP or run.answer["partial"]:
        raise Conflict("Only a whole answer that was rated well can be promoted.")
    if not cited or {each["source"] for each in cited} - {each.source.name for each in scopes_of(admin)}:
        raise Conflict("Only an answer that rests on queries alone can be promoted.")
    if not changes.get("question") and run.conversation.runs.filter(created_at__lt=run.created_at).exists():
        raise Problem("It may lean on earlier messages, so give a `question` that stands alone.")
    if not changes.get("question") and run.context:
        raise Problem("It may lean on what its asker was looking at, so give a `question` that stands alone.")
    question = changes.pop("question", None) or run.question
    if "answer" not in changes and len({tuple(each["columns"]) for each in cited}) < len(cited):
        raise Problem(
            "Its results have the same columns, so a reader couldn't tell them apart. "
            "Promote it through the API, with an `answer` that says which is which."
        )
    definition = draft(question, cited, run.created_at, admin.tenant.timezone) | changes
    return verified.save_own(admin, name or f"answer-{run.pk.hex[:8]}", parsed_entry(definition), run.rights)


def parsed_entry(definition: Any) -> Entry:
    try:
        return Entry.model_validate(definition)
    except ValidationError as error:
        raise Problem(describe(error).lstrip(": ")) from None

"""A backup can't know what happened after it was made. So what it has waiting is held until the operator says."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Max, QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone

from approvals.actions import audit_of
from approvals.models import Approval, Restore
from workspace.tenants.models import Member

Status = Approval.Status


def last_restore() -> datetime | None:
    at: datetime | None = Restore.objects.aggregate(at=Max("at"))["at"]
    return at


@transaction.atomic
def note_restore() -> None:
    Restore.objects.create(at=timezone.now())
    Approval.objects.filter(status__in=[Status.PENDING, Status.APPROVED], outcome="").update(held=True)


def held() -> QuerySet[Approval]:
    return Approval.objects.filter(held=True).select_related("member__tenant").order_by("created_at")


def release(approval: Approval, actor: str = Member.OPERATOR) -> None:
    """It has not happened. If it was approved it now runs, and otherwise it can be decided."""
    fresh = timezone.now() + timedelta(days=settings.DESCANT_APPROVAL_DAYS)
    _end_hold(approval, "approval.release", actor, expires_at=Greatest("expires_at", fresh))


def discard(approval: Approval, actor: str = Member.OPERATOR) -> None:
    """It is never tried, and its run goes on without it."""
    reason = "It may already have been carried out before a backup was restored."
    fields = {"status": Status.WITHDRAWN, "outcome": Approval.Outcome.UNKNOWN, "reason": reason}
    _end_hold(approval, "approval.discard", actor, **fields)


@transaction.atomic
def _end_hold(approval: Approval, action: str, actor: str, **fields: object) -> None:
    # The sweeper resumes the run of an approval that is decided and not announced.
    if Approval.objects.filter(pk=approval.pk, held=True).update(held=False, announced=False, **fields):
        audit_of(approval, action, actor)

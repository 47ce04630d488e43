"""A delivery that was due before a backup was restored may have gone out already, so the operator decides."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals.holds import last_restore
from scheduler.models import Delivery
from workspace.tenants.actions import audit
from workspace.tenants.models import Member

Status = Delivery.Status
WHY = "It was due before a backup was restored, so it may have arrived already."


def hold_earlier() -> None:
    """What goes to a conversation stays in the database, and was restored with it."""
    if restored_at := last_restore():
        waiting = Delivery.objects.filter(status=Status.WAITING, occurrence__due_at__lt=restored_at)
        outgoing = waiting.exclude(channel=Delivery.Channel.CONVERSATION)
        outgoing.exclude(released_at__gte=restored_at).update(status=Status.UNKNOWN, held=True, error=WHY)


def held() -> QuerySet[Delivery]:
    return (
        Delivery.objects.filter(held=True)
        .select_related("occurrence__schedule__member__tenant")
        .order_by("pk")
    )


def release(delivery: Delivery) -> None:
    _end_hold(delivery, "schedule.release", status=Status.WAITING, error="", released_at=timezone.now())


def discard(delivery: Delivery) -> None:
    _end_hold(delivery, "schedule.discard")


@transaction.atomic
def _end_hold(delivery: Delivery, action: str, **fields: object) -> None:
    if Delivery.objects.filter(pk=delivery.pk, held=True).update(held=False, **fields):
        schedule, detail = delivery.occurrence.schedule, {"channel": delivery.channel}
        audit(schedule.member, action, str(schedule.pk), actor=Member.OPERATOR, detail=detail)

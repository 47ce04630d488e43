"""A delivery that was due before a backup was restored may have gone out already, so the operator decides."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.holds import last_restore
from scheduler.models import Delivery, kind_of
from workspace.tenants.actions import audit
from workspace.tenants.models import Member

Status = Delivery.Status
WHY = "It was due before a backup was restored, so it may have arrived already."


def hold_earlier() -> None:
    """What goes to a conversation stays in the database, and was restored with it."""
    if restored_at := last_restore():
        earlier = Q(occurrence__due_at__lt=restored_at) | Q(firing__due_at__lt=restored_at)
        waiting = Delivery.objects.filter(earlier, status=Status.WAITING)
        outgoing = waiting.exclude(channel=Delivery.Channel.CONVERSATION)
        outgoing.exclude(released_at__gte=restored_at).update(status=Status.UNKNOWN, held=True, error=WHY)


def held() -> QuerySet[Delivery]:
    return (
        Delivery.objects.filter(held=True)
        .select_related("occurrence__schedule__member__tenant", "firing__alert__member__tenant")
        .order_by("pk")
    )


def release(delivery: Delivery) -> None:
    _end_hold(delivery, "release", status=Status.WAITING, error="", released_at=timezone.now())


def discard(delivery: Delivery) -> None:
    _end_hold(delivery, "discard")


@transaction.atomic
def _end_hold(delivery: Delivery, action: str, **fields: object) -> None:
    if Delivery.objects.filter(pk=delivery.pk, held=True).update(held=False, **fields):
        sender, detail = delivery.sender, {"channel": delivery.channel}
        audit(
            sender.member, f"{kind_of(sender)}.{action}", str(sender.pk), actor=Member.OPERATOR, detail=detail
        )

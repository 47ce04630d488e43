"""Every change that a person makes to an alert."""

from contextlib import suppress
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from datasources.stores.errors import Unavailable
from scheduler import recipients
from scheduler.alerts import wording
from scheduler.alerts.forms import AlertForm
from scheduler.alerts.watching import Watch
from scheduler.models import Alert
from scheduler.owners import overseen_by
from workspace.common.errors import Conflict, NotFound, Problem
from workspace.common.text import storable, storable_json
from workspace.db.statements import lock
from workspace.runtime.stop import Stopped
from workspace.tenants.actions import audit
from workspace.tenants.models import Member


def visible_to(member: Member) -> QuerySet[Alert]:
    return Alert.objects.select_related("member__tenant").filter(overseen_by(member))


def get(member: Member, alert_id: UUID) -> Alert:
    if alert := visible_to(member).filter(pk=alert_id).first():
        return alert
    raise NotFound("There is no such alert.")


def drafted(member: Member, form: AlertForm) -> Alert:
    """The alert as it would be, checked and not saved."""
    own = [member.email] if settings.EMAIL_URL and "@" in member.email else []
    alert = Alert(
        member=member,
        metric=storable_json(form.metric.model_dump(mode="json", exclude_defaults=True)),
        direction=Alert.Direction.BELOW if form.above is None else Alert.Direction.ABOVE,
        threshold=f"{form.below if form.above is None else form.above:f}",
        every_minutes=form.every_minutes,
        email_to=own if form.email_to is None else list(dict.fromkeys(form.email_to)),
        rights=member.rights.stamp,
        next_due_at=timezone.now(),
    )
    recipients.check(alert)
    watch = Watch(alert)
    # Tried once, so that one which could never work is refused. An outage is no fault of the alert's.
    with suppress(Unavailable, Stopped):
        watch.rows(watch.request)
    alert.unit = watch.metric.definition.unit
    alert.title = " ".join(storable(form.title).split()) or wording.default_title(alert)
    return alert


def create(member: Member, form: AlertForm) -> Alert:
    alert = drafted(member, form)
    with transaction.atomic():
        lock("alerts", member.tenant_id)
        if Alert.objects.filter(member__tenant=member.tenant_id).count() >= (
            most := settings.DESCANT_ALERTS_PER_TENANT
        ):
            raise Problem(
                f"A tenant can have {most} alerts. Delete one first.", code="quota_exceeded", status=409
            )
        alert.save()
        audit(member, "alert.create", str(alert.pk), detail={"summary": wording.in_words(alert)})
    return alert


@transaction.atomic
def pause(member: Member, alert_id: UUID, *, paused: bool = True) -> Alert:
    """Or resumes it. It remembers that it has fired, so resuming repeats nothing."""
    alert = get(member, alert_id)
    if not (paused or alert.member.active):
        raise Conflict("Its owner has been removed.")
    status = Alert.Status.PAUSED if paused else Alert.Status.ACTIVE
    if (
        Alert.objects.filter(pk=alert.pk)
        .exclude(status=status)
        .update(
            status=status,
            paused_because="",
            next_due_at=None if paused else timezone.now(),
            claimed_at=None,
            version=F("version") + 1,
        )
    ):
        audit(member, "alert.pause" if paused else "alert.resume", str(alert.pk))
    return get(member, alert_id)


@transaction.atomic
def delete(member: Member, alert_id: UUID) -> None:
    """With its history, and any email that has not left yet."""
    # Locked first, or a check could add a firing that the deletion had not seen.
    Alert.objects.select_for_update().get(pk=get(member, alert_id).pk).delete()
    audit(member, "alert.delete", str(alert_id))

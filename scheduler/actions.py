"""Every change that a person makes to a schedule."""

import base64
import secrets
from datetime import datetime, timedelta
from itertools import islice
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agents import actions as conversations
from datasources.integrations.actions import checked_host
from datasources.integrations.addresses import checked_url
from datasources.integrations.executor import connected
from scheduler import claiming, recipients
from scheduler.forms import ChangeForm, ScheduleForm, When
from scheduler.models import Occurrence, Schedule
from scheduler.owners import overseen_by
from scheduler.timing import Timing
from workspace.common.errors import Conflict, NotFound, Problem
from workspace.common.text import storable
from workspace.common.urls import host_of
from workspace.db.statements import lock
from workspace.tenants.actions import audit
from workspace.tenants.models import Detail, Member
from workspace.tenants.secrets import seal, unseal

LIVE = (Schedule.Status.ACTIVE, Schedule.Status.PAUSED)
_WHEN = ("cron", "every_minutes", "at")


def visible_to(member: Member) -> QuerySet[Schedule]:
    return Schedule.objects.select_related("member__tenant").filter(overseen_by(member))


def get(member: Member, schedule_id: UUID) -> Schedule:
    if schedule := visible_to(member).filter(pk=schedule_id).first():
        return schedule
    raise NotFound("There is no such schedule.")


def timing_of(member: Member, when: When) -> Timing:
    return Timing.parse(when.cron, when.every_minutes, when.at, when.timezone or member.tenant.timezone)


def drafted(
    member: Member, form: ScheduleForm, schedule: Schedule | None = None, detail: Detail = Detail.PLAIN
) -> Schedule:
    """The schedule as it would be, checked and not saved. A change applies only what it names."""
    is_new, schedule = schedule is None, schedule or Schedule(member=member)
    given = set(type(form).model_fields) if is_new else form.model_fields_set
    if schedule.status == Schedule.Status.CANCELLED:
        raise Conflict("That schedule has been cancelled.")
    if member.pk != schedule.member_id and given - {"paused"}:
        raise Problem(
            "It runs with its owner's rights and memory, so others can only pause or cancel it.", status=403
        )
    for name in given & {"prompt", "title", "condition", "email_to", "slack"}:
        setattr(schedule, name, storable(value) if isinstance(value := getattr(form, name), str) else value)
    if not schedule.prompt:
        raise Problem("A schedule needs a `prompt`.")
    if is_new or (given & {"prompt", "title", "condition"} and member.rights.covers(schedule.rights)):
        schedule.rights = member.rights.stamp
    if "webhook_url" in given:
        _set_webhook(schedule, form.webhook_url)
    if given & {"email_to", "slack", "webhook_url"}:
        schedule.detail = detail
    if given & {"email_to", "slack"}:
        _check_destinations(schedule)
    retimed = bool(given & {*_WHEN, "timezone"})
    if retimed:
        _retime(schedule, form, keep=not is_new and not given & set(_WHEN))
    paused = (
        form.paused
        if isinstance(form, ChangeForm) and "paused" in given
        else schedule.status == Schedule.Status.PAUSED
    )
    if paused:
        schedule.status, schedule.next_due_at = Schedule.Status.PAUSED, None
    elif retimed or schedule.status == Schedule.Status.PAUSED:
        shortest = timedelta(minutes=settings.DESCANT_SCHEDULE_MIN_MINUTES)
        schedule.next_due_at = schedule.timing.first(timezone.now().replace(microsecond=0), shortest)
        schedule.status, schedule.paused_because, schedule.resumed_at = (
            Schedule.Status.ACTIVE,
            "",
            timezone.now(),
        )
    others = Schedule.objects.filter(member__tenant=member.tenant_id, status__in=LIVE).exclude(pk=schedule.pk)
    if retimed and others.count() >= (most := settings.DESCANT_SCHEDULES_PER_TENANT):
        raise Problem(
            f"A tenant can have {most} schedules. Cancel one first.", code="quota_exceeded", status=409
        )
    return schedule


def _retime(schedule: Schedule, form: When, *, keep: bool) -> None:
    when = form.model_dump(include=set(_WHEN))
    if keep:
        when = {
            "cron": schedule.cron,
            "every_minutes": schedule.every_minutes,
            "at": schedule.at.isoformat() if schedule.at else "",
        }
    timing = timing_of(schedule.member, When(**when, timezone=form.timezone or schedule.timezone))
    for name, value in vars(timing).items():
        setattr(schedule, name, value)


def _set_webhook(schedule: Schedule, url: str) -> None:
    if url:
        try:
            checked_url(url)
        except ValueError as error:
            raise Problem(f"`webhook_url`: {error}.") from None
        checked_host(url, must_exist=False)
        secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        schedule.sealed_webhook_secret = schedule.sealed_webhook_secret or seal(secret)
    schedule.sealed_webhook_url = url and seal(url)


def _check_destinations(schedule: Schedule) -> None:
    recipients.check(schedule)
    if schedule.slack and "slack" not in connected(schedule.member):
        raise Problem("Slack is not connected.")


@transaction.atomic
def create(
    member: Member, form: ScheduleForm, conversation_id: UUID | None = None, detail: Detail = Detail.PLAIN
) -> Schedule:
    lock("schedules", member.tenant_id)
    schedule = drafted(member, form, detail=detail)
    schedule.conversation_id, schedule.in_chat = conversation_id, bool(conversation_id)
    schedule.save()
    audit(
        member,
        "schedule.create",
        str(schedule.pk),
        detail={"prompt": schedule.prompt, "summary": in_words(schedule)},
    )
    return schedule


@transaction.atomic
def change(member: Member, schedule_id: UUID, form: ChangeForm, detail: Detail = Detail.PLAIN) -> Schedule:
    schedule = drafted(member, form, _locked(member, schedule_id), detail)
    schedule.save()
    audit(
        member,
        "schedule.change",
        str(schedule.pk),
        detail={"prompt": schedule.prompt, "summary": in_words(schedule)},
        rights=schedule.rights,
    )
    return schedule


def cancel(member: Member, schedule_id: UUID) -> Schedule:
    with transaction.atomic():
        schedule = _locked(member, schedule_id)
        schedule.status, schedule.next_due_at = Schedule.Status.CANCELLED, None
        schedule.save(update_fields=["status", "next_due_at"])
        audit(member, "schedule.cancel", str(schedule.pk))
    for ids in (
        schedule.occurrences.filter(status=Occurrence.Status.OPEN)
        .exclude(run=None)
        .values_list("run__conversation", "run")
    ):
        conversations.cancel(*ids)
    return schedule


@transaction.atomic
def run_now(member: Member, schedule_id: UUID) -> Occurrence:
    schedule = _locked(member, schedule_id)
    if schedule.status == Schedule.Status.CANCELLED or not schedule.member.active:
        raise Conflict("That schedule has been cancelled, or its owner removed.")
    if claiming.busy([schedule]):
        raise Conflict("Its last run has not ended yet.")
    audit(member, "schedule.run", str(schedule.pk))
    return claiming.start([Occurrence(schedule=schedule, due_at=timezone.now())])[0]


def _locked(member: Member, schedule_id: UUID) -> Schedule:
    return visible_to(member).select_for_update(of=["self"]).get(pk=get(member, schedule_id).pk)


def next_times(schedule: Schedule) -> list[datetime]:
    first = schedule.next_due_at
    return [first, *islice(schedule.timing.after(first), 2)] if first else []


def in_words(schedule: Schedule) -> str:
    places = [*schedule.email_to, *["Slack"] * schedule.slack]
    places += (
        [f"a webhook at {host_of(unseal(schedule.sealed_webhook_url))}"]
        if schedule.sealed_webhook_url
        else []
    )
    times = ", ".join(map(schedule.timing.local, next_times(schedule)))
    parts = [
        schedule.timing.in_words(),
        f"Next: {times}" if times else f"It is {schedule.status}",
        schedule.paused_because.rstrip("."),
        schedule.condition and f"Only if: {schedule.condition}",
        places and f"Sent to {', '.join(places)}",
    ]
    return "".join(f"{part}. " for part in parts if part).strip()

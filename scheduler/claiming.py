"""Turns due schedules into occurrences and runs. Any number of workers may do so at once."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice, takewhile
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from agents.actions import start_scheduled
from agents.models import Run
from scheduler.models import Occurrence, Schedule
from scheduler.owners import REMOVED
from workspace.db.statements import brief_transaction

BATCH = 200
BATCHES_PER_TICK = 10
#: After a longer outage, the rest of the missed times are left unrecorded.
MOST_MISSED = 500
QUIET = "Condition not met."


def claim_due() -> None:
    due = Schedule.objects.filter(next_due_at__lte=(now := timezone.now())).order_by("next_due_at")
    for _ in range(BATCHES_PER_TICK):
        with brief_transaction():
            batch = list(
                due.select_related("member").select_for_update(skip_locked=True, of=["self"])[:BATCH]
            )
            if batch:
                _claim(batch, now)
        if len(batch) < BATCH:
            return


def _claim(schedules: list[Schedule], now: datetime) -> None:
    running, passed, starting = busy(schedules), [], []
    for schedule in schedules:
        if not schedule.member.active:
            schedule.status, schedule.next_due_at = Schedule.Status.PAUSED, None
            schedule.paused_because = REMOVED
            continue
        *missed, latest = _times_due(schedule, now)
        schedule.next_due_at = next(schedule.timing.after(latest), None)
        schedule.status = Schedule.Status.ACTIVE if schedule.next_due_at else Schedule.Status.FINISHED
        if (now - latest).total_seconds() > settings.DESCANT_SCHEDULE_LATENESS_SECONDS:
            missed.append(latest)
        elif schedule.pk in running:
            passed.append(Occurrence(schedule=schedule, due_at=latest, status=Occurrence.Status.SKIPPED))
        else:
            starting.append(Occurrence(schedule=schedule, due_at=latest))
        passed += [
            Occurrence(schedule=schedule, due_at=time, status=Occurrence.Status.MISSED) for time in missed
        ]
    Schedule.objects.bulk_update(schedules, ["status", "next_due_at", "paused_because"])
    Occurrence.objects.bulk_create(passed, ignore_conflicts=True, batch_size=2000)
    # A clock that was set back, or a change of timing, can bring a time round again.
    had = Occurrence.objects.filter(schedule__in=schedules, due_at__in={each.due_at for each in starting})
    taken = set(had.values_list("schedule", "due_at"))
    start([each for each in starting if (each.schedule_id, each.due_at) not in taken])


def _times_due(schedule: Schedule, now: datetime) -> list[datetime]:
    """From the time it was waiting for up to now. The last is the latest, however many are left out."""
    assert schedule.next_due_at
    timing = schedule.timing
    times = [
        schedule.next_due_at,
        *islice(takewhile(lambda time: time <= now, timing.after(schedule.next_due_at)), MOST_MISSED),
    ]
    if len(times) > MOST_MISSED:
        if timing.every_minutes:
            return [*times[:-1], now - (now - times[-1]) % timedelta(minutes=timing.every_minutes)]
        recent = max(times[-1], now - 2 * (times[-1] - times[0]))
        times[-1] = max(takewhile(lambda time: time <= now, timing.after(recent)), default=times[-1])
    return times


def busy(schedules: Sequence[Schedule]) -> set[UUID]:
    """Those whose last run is still at work. One that only waits for an approval is about to expire."""
    open = Occurrence.objects.filter(schedule__in=schedules, status=Occurrence.Status.OPEN)
    working = open.filter(run__isnull=False, run__finished_at=None)
    expired = working.filter(run__status=Run.Status.AWAITING_APPROVAL, run__approve_by__lte=timezone.now())
    return set(working.exclude(pk__in=expired).values_list("schedule", flat=True))


def start(occurrences: list[Occurrence]) -> list[Occurrence]:
    runs = start_scheduled(
        [(each.schedule.member, _question(each.schedule), each.schedule.next_due_at) for each in occurrences]
    )
    for occurrence, run in zip(occurrences, runs, strict=True):
        occurrence.run = run
    return Occurrence.objects.bulk_create(occurrences)


def _question(schedule: Schedule) -> str:
    if not schedule.condition:
        return schedule.prompt
    return (
        f"{schedule.prompt}\n\nTell me only if this holds: {schedule.condition}\n"
        f'Check it in the data. If it does not hold, begin your answer with exactly "{QUIET}"'
    )

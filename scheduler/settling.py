"""What follows an occurrence's run: its deliveries, and its owner's notices."""

from uuid import UUID

from django.conf import settings
from django.db.models import Q

from agents.api.plain.shapes import Quoted
from agents.models import Run
from approvals.links import link_to
from approvals.models import Approval
from scheduler.claiming import QUIET
from scheduler.models import Delivery, Occurrence, Schedule
from scheduler.replies import plain_cause
from workspace.db.statements import brief_transaction
from workspace.tenants.models import Detail

BATCH = 200
PARTIAL = "The answer was partial. It says what is missing, and why."
Channel = Delivery.Channel


def settle() -> None:
    open = Occurrence.objects.filter(status=Occurrence.Status.OPEN).select_related("schedule", "run")
    ended = open.filter(Q(run=None) | Q(run__finished_at__isnull=False))
    for pk in ended.values_list("pk", flat=True)[:BATCH]:
        with brief_transaction():
            if (
                occurrence := ended.filter(pk=pk)
                .select_for_update(skip_locked=True, of=["self", "schedule"])
                .first()
            ):
                _settle(occurrence)
    _ask_owners(dict(open.filter(run__status=Run.Status.AWAITING_APPROVAL).values_list("run", "pk")))


def _settle(occurrence: Occurrence) -> None:
    schedule, run = occurrence.schedule, occurrence.run
    answer = run.answer if run else None
    if run and run.error:
        occurrence.status, occurrence.error = Occurrence.Status.FAILED, run.error["message"]
    elif not answer:
        occurrence.status = Occurrence.Status.CANCELLED
    elif answer["partial"]:
        # Not the answer's own words: the tenant's admins can read an error.
        occurrence.status, occurrence.error = Occurrence.Status.FAILED, PARTIAL
    else:
        is_quiet = schedule.condition and answer["answer"].lstrip("*_# ").lower().startswith(
            QUIET[:-1].lower()
        )
        occurrence.status = Occurrence.Status.QUIET if is_quiet else Occurrence.Status.DONE
    occurrence.save(update_fields=["status", "error"])
    if occurrence.status == Occurrence.Status.CANCELLED or schedule.status == Schedule.Status.CANCELLED:
        return
    channels: dict[str, object] = {Channel.CONVERSATION: schedule.in_chat}
    if occurrence.status == Occurrence.Status.DONE:
        channels |= {
            Channel.EMAIL: schedule.email_to,
            Channel.SLACK: schedule.slack,
            Channel.WEBHOOK: schedule.sealed_webhook_url,
        }
    if occurrence.status != Occurrence.Status.QUIET:
        Delivery.objects.bulk_create(
            Delivery(occurrence=occurrence, channel=each) for each, wanted in channels.items() if wanted
        )
    if occurrence.status == Occurrence.Status.FAILED:
        count_failure(occurrence, "run", occurrence.error)


def count_failure(occurrence: Occurrence, topic: str, cause: str) -> None:
    """Tells the owner, and pauses the schedule if its last few occurrences have all gone wrong."""
    most = settings.DESCANT_SCHEDULE_FAILURES
    schedule = Schedule.objects.select_for_update().get(pk=occurrence.schedule_id)
    tried = schedule.occurrences.filter(
        status__in=["done", "quiet", "failed"], claimed_at__gte=schedule.resumed_at
    )
    errors = list(tried.order_by("-due_at").values_list("error", flat=True)[:most])
    told = plain_cause(cause, Quoted()) if schedule.detail == Detail.PLAIN else cause
    text = f"Your schedule's run for {schedule.timing.local(occurrence.due_at)} went wrong:\n\n{told}"
    if len(errors) == most and all(errors) and schedule.status == Schedule.Status.ACTIVE:
        schedule.status, schedule.next_due_at = Schedule.Status.PAUSED, None
        schedule.paused_because = f"It failed {most} times in a row. The last time: {cause[:500]}"
        schedule.save(update_fields=["status", "next_due_at", "paused_because"])
        text += f"\n\nThat makes {most} in a row, so it is paused until you resume it."
    notice = Delivery(occurrence=occurrence, channel=Channel.NOTICE, topic=topic, text=text)
    Delivery.objects.bulk_create([notice], ignore_conflicts=True)


def _ask_owners(occurrences: dict[UUID, int]) -> None:
    if not occurrences:
        return
    told = set(Delivery.objects.filter(occurrence__in=occurrences.values()).values_list("topic", flat=True))
    pending = Approval.objects.filter(run_id__in=list(occurrences), status=Approval.Status.PENDING)
    notices = [
        Delivery(
            occurrence_id=occurrences[each.run_id],
            channel=Channel.NOTICE,
            topic=str(each.pk),
            text=_asking(each),
        )
        for each in pending.select_related("member__tenant").defer("arguments", "proposed", "current")
        if str(each.pk) not in told
    ]
    Delivery.objects.bulk_create(notices, ignore_conflicts=True)


def _asking(approval: Approval) -> str:
    return (
        f"Your schedule needs approval for this: {approval.title}. "
        f"It waits until {approval.deadline_in_words}.\n\n{link_to(approval)}"
    )

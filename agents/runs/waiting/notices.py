"""Emails those who may decide an approval: at once if its asker can't, and otherwise once it has waited a while."""

from datetime import timedelta
from functools import partial

from celery import current_app
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Run
from agents.runs.durability import queue
from approvals import actions as approvals
from approvals.links import link_to
from approvals.models import Approval, Notice
from datasources.integrations import executor
from datasources.integrations.email.sending import send_email
from datasources.integrations.errors import Unreachable
from workspace.db.at_most_once import Effects, Outcome

TASK = "descant.notify"
MAX_ADMINS = 20
AT_A_TIME = 5
RESEND_AFTER = timedelta(seconds=30)
TRIES, PAUSE = 12, timedelta(minutes=5)

effects = Effects(Notice.objects.all(), "outcome", "error", "started_at")


def arrange(run: Run, approval: Approval) -> None:
    if not settings.EMAIL_URL or run.kind not in (Run.Kind.CHAT, Run.Kind.SCHEDULED):
        return
    told = [admin for admin in approvals.admins_who_may_approve(approval) if admin != run.member][:MAX_ADMINS]
    due_at = timezone.now()
    if approvals.may_approve(run.member, approval):
        due_at += timedelta(minutes=settings.DESCANT_APPROVAL_REMINDER_MINUTES)
        if not (run.is_scheduled or run.member.is_operator):  # A schedule tells its owner itself.
            told.append(run.member)
    Notice.objects.bulk_create(Notice(approval=approval, member=member, due_at=due_at) for member in told)


def sweep() -> None:
    """One for each member at a time, so that `send` can see that they have just been told."""
    now = timezone.now()
    due = _unsent().filter(due_at__lte=now)
    for pk in due.order_by("member", "pk").distinct("member").values_list("pk", flat=True)[:AT_A_TIME]:
        if due.filter(pk=pk).update(due_at=now + RESEND_AFTER):
            queue.publish(current_app.signature(TASK, args=(pk,)))


def send(notice_id: int) -> None:
    ours = _unsent().filter(pk=notice_id)
    if not (notice := ours.select_related("approval__member__tenant", "member__tenant").first()):
        return
    if not _is_needed(notice):
        ours.delete()
    elif effects.begin(ours):
        effects.attempt(notice, partial(_mail, notice), partial(_put_off, notice))


def _unsent() -> QuerySet[Notice]:
    return Notice.objects.filter(outcome="")


def _is_needed(notice: Notice) -> bool:
    waiting = approvals.waiting_for(notice.member)
    told_already = Notice.objects.filter(
        member=notice.member,
        outcome__in=[Outcome.STARTED, Outcome.DONE],
        approval__in=waiting.filter(run_id=notice.approval.run_id),
    )
    return (
        notice.member.active and waiting.filter(pk=notice.approval_id).exists() and not told_already.exists()
    )


def _mail(notice: Notice) -> None:
    """It quotes no argument, since a model wrote those, and mail travels further than the chat."""
    approval, tenant = notice.approval, notice.member.tenant
    asker = "You" if approval.member_id == notice.member_id else approval.member.email
    text = (
        f"{asker} asked the assistant at {' '.join(tenant.name.split())} for something that needs approval: "
        f"{approval.title}.\n\n"
        f"Review it here, or under Approvals in the chat:\n\n{link_to(approval)}\n\n"
        f"Nothing is done unless somebody approves it by {approval.deadline_in_words}."
    )
    sender = executor.sender_of(tenant) or settings.DEFAULT_FROM_EMAIL
    send_email(sender, notice.member.email, f"Waiting for your approval: {approval.title}", text)


def _put_off(notice: Notice, error: Exception) -> bool:
    if not isinstance(error, Unreachable) or notice.refusals + 1 == TRIES:
        return False
    again = {"outcome": "", "refusals": notice.refusals + 1, "due_at": timezone.now() + PAUSE}
    return bool(Notice.objects.filter(pk=notice.pk).update(**again))

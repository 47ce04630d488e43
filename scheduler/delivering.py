"""Sends what schedules and alerts have to tell, each at most once."""

import base64
import hmac
import json
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

from celery import current_app
from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from agents import actions as conversations
from agents.api.plain.objects import ANSWER
from agents.api.plain.shapes import Quoted, pick
from agents.models import Run
from agents.runs.durability import queue
from datasources.integrations import executor, web
from datasources.integrations.email.sending import send_email
from datasources.integrations.errors import Busy, NotSent, Unreachable
from scheduler import recipients, report
from scheduler.alerts import wording
from scheduler.holds import hold_earlier
from scheduler.models import Delivery, Firing, Occurrence, Schedule, kind_of
from scheduler.settling import count_failure
from workspace.artifacts import links
from workspace.artifacts import reading as artifacts
from workspace.common.text import shorten
from workspace.db.at_most_once import INTERRUPTED, Effects, Outcome
from workspace.runtime.stop import Stop
from workspace.tenants.actions import audit
from workspace.tenants.models import Detail, Member
from workspace.tenants.secrets import Undecryptable, unseal

BATCH = 20
RESEND_AFTER = timedelta(seconds=10)
SLACK_CHARS = 3000
#: After each refusal that may pass. Together they come to about an hour.
PAUSES_SECONDS = (5, 20, 60, 300, 900, 2400)
Status, Channel = Delivery.Status, Delivery.Channel


def sweep() -> None:
    """A few at a time, so that a slow destination can't take all of a worker's threads."""
    now = timezone.now()
    effects.give_up_on_the_silent()
    started = Delivery.objects.filter(status=Status.STARTED)
    due = Delivery.objects.filter(
        Q(touched_at=None) | Q(touched_at__lt=now - RESEND_AFTER), status=Status.WAITING
    ).exclude(not_before__gt=now)
    for pk in due.order_by("pk").values_list("pk", flat=True)[: max(0, BATCH - started.count())]:
        if due.filter(pk=pk).update(touched_at=now):
            queue.publish(current_app.signature("descant.deliver", args=(pk,)))


def deliver(delivery_id: int) -> None:
    hold_earlier()
    ours = Delivery.objects.filter(pk=delivery_id)
    if effects.begin(ours.filter(status=Status.WAITING).exclude(not_before__gt=timezone.now())):
        delivery = ours.select_related(
            "occurrence__schedule__member__tenant", "occurrence__run", "firing__alert__member__tenant"
        ).get()
        effects.attempt(delivery, partial(_send, delivery), partial(_put_off, delivery))


def _put_off(delivery: Delivery, error: Exception) -> bool:
    if not isinstance(error, Unreachable) or delivery.refusals == len(PAUSES_SECONDS):
        return False
    asked_for = min(error.seconds, PAUSES_SECONDS[-1]) if isinstance(error, Busy) else 0
    # Spread out, so that reports which were refused together don't come back together.
    seconds = max(asked_for, PAUSES_SECONDS[delivery.refusals]) * random.uniform(1, 1.5)
    return bool(
        Delivery.objects.filter(pk=delivery.pk, status=Status.STARTED).update(
            status=Status.WAITING,
            refusals=delivery.refusals + 1,
            not_before=timezone.now() + timedelta(seconds=seconds),
            touched_at=None,
        )
    )


def _send(delivery: Delivery) -> None:
    if delivery.firing:
        _tell_of(delivery.firing)
        return
    assert delivery.occurrence
    schedule, run = delivery.occurrence.schedule, delivery.occurrence.run
    if not (run and schedule.member.active):
        raise NotSent("Its conversation was deleted, or its owner removed.")
    if delivery.channel != Channel.NOTICE and not schedule.member.rights.covers_now(run.rights):
        raise NotSent("Its owner's rights have changed since it was answered.")
    try:
        _SENDERS[Channel(delivery.channel)](delivery, schedule, run)
    except Undecryptable as error:
        raise NotSent(str(error)) from None


def _tell_of(firing: Firing) -> None:
    alert = firing.alert
    if not (alert.member.active and alert.member.rights.covers_now(firing.rights)):
        raise NotSent("Its owner has been removed, or their rights have changed since it was checked.")
    if firing.kind == Firing.Kind.FAILING:
        _notify(alert.member, f"Can't check your alert: {alert.title}", firing.text)
        return
    addresses = recipients.allowed_now(alert, firing.rights)
    text = f"{firing.text}\n\n-- \n{wording.about(firing)}"
    recipients.fail_if_any(recipients.mail(alert, addresses, f"Alert: {alert.title}", text))


def _report(delivery: Delivery, outcome: Outcome, error: str) -> None:
    """To the audit log, and if it went wrong, to the occurrence and the schedule's owner."""
    occurrence, sender = delivery.occurrence, delivery.sender
    audit(
        sender.member,
        f"{kind_of(sender)}.deliver",
        str(sender.pk),
        run_id=occurrence.run_id if occurrence else None,
        outcome=outcome.value,
        detail={"channel": delivery.channel},
    )
    if not occurrence or delivery.channel == Channel.NOTICE:
        return
    about, row = f"Delivery by {delivery.channel}: ", Occurrence.objects.filter(pk=occurrence.pk)
    row.filter(error=about + INTERRUPTED).update(error="")  # It was given up on, and has reported after all.
    if outcome != Outcome.DONE:
        row.filter(error="").update(error=about + error)
        count_failure(occurrence, delivery.channel, about + error)


effects = Effects(Delivery.objects.all(), "status", "error", "touched_at", on_outcome=_report)


def _to_conversation(delivery: Delivery, schedule: Schedule, run: Run) -> None:
    if not schedule.conversation:  # It has been deleted.
        schedule.conversation = conversations.start_conversation(schedule.member)
        schedule.save(update_fields=["conversation"])
    when = schedule.timing.local(delivery.due_at)
    conversations.relay(schedule.conversation, run.pk, f"Scheduled for {when}: {schedule.prompt}")


def _by_email(delivery: Delivery, schedule: Schedule, run: Run) -> None:
    assert delivery.occurrence
    report.send(delivery.occurrence, run, _answer_for(schedule, run))


def _answer_for(schedule: Schedule, run: Run) -> Any:
    return pick(ANSWER, run.answer, Quoted(run.pk)) if schedule.detail == Detail.PLAIN else run.answer


@contextmanager
def _with_public_links(schedule: Schedule, text: str) -> Iterator[str]:
    """Yields the text to send. Its readers have no login, so each file that it links to gets a public link."""
    files = artifacts.addressed_in(schedule.member, text)
    with links.sending(schedule.member, files) as made:
        yield links.made_public(text, made)


def _to_slack(delivery: Delivery, schedule: Schedule, run: Run) -> None:
    answer = report.without_citations(_answer_for(schedule, run)["answer"])
    text = shorten(f"{report.title_of(schedule)}\n\n{answer}", SLACK_CHARS)
    tool = executor.find_tool(schedule.member, "slack.post", Stop())
    with _with_public_links(schedule, text) as text:
        if (reply := executor.call(schedule.member, tool, {"text": text}, Stop())).failed:
            raise NotSent(reply.text)


def _to_webhook(delivery: Delivery, schedule: Schedule, run: Run) -> None:
    about = {
        "schedule_id": str(schedule.pk),
        "run_id": str(run.pk),
        "due_at": delivery.due_at.isoformat(),
    }
    answer = _answer_for(schedule, run)
    # A file's `url` becomes its public link, here as in the answer's text.
    files = [file | {"public_url": file["url"]} for file in answer.get("files", [])]
    body = json.dumps({**about, "prompt": schedule.prompt, **answer, "files": files})
    with _with_public_links(schedule, body) as body:
        _post_signed(schedule, f"msg_{run.pk.hex}", body)


def _post_signed(schedule: Schedule, id: str, body: str) -> None:
    """As Standard Webhooks specifies."""
    now = str(int(time.time()))
    key = base64.b64decode(unseal(schedule.sealed_webhook_secret).removeprefix("whsec_"))
    signature = base64.b64encode(hmac.digest(key, f"{id}.{now}.{body}".encode(), "sha256")).decode()
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{signature}",
    }
    response = web.post(
        unseal(schedule.sealed_webhook_url), trusted=False, stop=Stop(), content=body, headers=headers
    )
    web.doubt_breakdown(response, "the webhook")
    if not response.is_success:
        raise NotSent(f"The webhook answered with HTTP {response.status_code}.")


def _to_owner(delivery: Delivery, schedule: Schedule, run: Run) -> None:
    _notify(schedule.member, f"About your schedule: {report.title_of(schedule)}", delivery.text)


def _notify(owner: Member, subject: str, text: str) -> None:
    send_email(executor.sender_of(owner.tenant) or settings.DEFAULT_FROM_EMAIL, [owner.email], subject, text)


_SENDERS: dict[str, Callable[[Delivery, Schedule, Run], None]] = {
    Channel.CONVERSATION: _to_conversation,
    Channel.EMAIL: _by_email,
    Channel.SLACK: _to_slack,
    Channel.WEBHOOK: _to_webhook,
    Channel.NOTICE: _to_owner,
}

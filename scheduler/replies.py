"""Schedules and their occurrences as the API and the admin show them."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired
from uuid import UUID

from typing_extensions import TypedDict

from agents.api.plain.shapes import Plain, Prose, Quoted, ShownBy, prose
from agents.runs.answer.withheld import WITHHELD
from agents.runs.spending.accounting import usage_of
from scheduler import models
from workspace.tenants.models import Member


def plain_cause(text: str, quoted: Quoted) -> str:
    """Why a schedule went wrong. A member can mend a failed delivery, so only that is told in full."""
    _, delivery, why = text.partition("Delivery by ")
    return text and (prose(delivery + why, quoted) if delivery else "It could not be answered in full.")


class Schedule(TypedDict):
    id: Plain[UUID]
    owner: Plain[str]
    prompt: Plain[str]
    title: Plain[str]
    condition: Plain[str]
    cron: Plain[str]
    every_minutes: Plain[int | None]
    at: Plain[datetime | None]
    timezone: Plain[str]
    email_to: Plain[list[str]]
    slack: Plain[bool]
    webhook_url: Plain[str | None]
    webhook_secret: Plain[str | None]
    status: Plain[Literal["active", "paused", "finished", "cancelled"]]
    paused_because: Annotated[str, ShownBy(plain_cause)]
    summary: Plain[str]
    next_times: Plain[list[datetime]]


class Delivery(TypedDict):
    channel: Plain[str]
    status: Plain[str]
    error: Plain[str | None]


class Occurrence(TypedDict):
    due_at: Plain[datetime]
    run_id: Plain[UUID | None]
    status: Plain[str]
    answer: Prose[str | None]
    cost_usd: NotRequired[float | None]
    error: Annotated[str | None, ShownBy(plain_cause)]
    deliveries: Plain[list[Delivery]]


class Times(TypedDict):
    times: Plain[list[datetime]]
    summary: Plain[str]


def described_occurrence(occurrence: models.Occurrence, reader: Member) -> dict[str, Any]:
    """An answer is part of its owner's conversation, so no other member gets it. An error may quote rows too."""
    run, rights = occurrence.run, reader.rights
    is_owner = occurrence.schedule.member_id == reader.pk or reader.is_operator
    covers = rights.covers if is_owner else rights.covers_now
    is_covered = covers(run.rights if run else occurrence.schedule.rights)
    return {
        "due_at": occurrence.schedule.timing.iso(occurrence.due_at),
        "run_id": run and run.pk,
        "status": run.status
        if run and occurrence.status == models.Occurrence.Status.OPEN
        else occurrence.status,
        "answer": run.answer["answer"] if run and run.answer and is_owner and is_covered else None,
        "cost_usd": usage_of(run)["cost_usd"] if run else None,
        "error": (occurrence.error if is_covered else WITHHELD) if occurrence.error else None,
        "deliveries": list(map(described_delivery, occurrence.deliveries.all())),
    }


def described_delivery(delivery: models.Delivery) -> dict[str, Any]:
    return {"channel": delivery.channel, "status": delivery.status, "error": delivery.error or None}

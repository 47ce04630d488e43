"""Alerts as the API and the admin show them. None of it holds a query's text."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.db.models import QuerySet
from typing_extensions import TypedDict

from agents.api.plain.shapes import Plain, Prose
from scheduler import models
from scheduler.alerts import wording
from scheduler.alerts.checking import threshold_of
from scheduler.alerts.forms import as_json_number
from scheduler.replies import Delivery, described_delivery
from workspace.tenants.models import Member

State = Literal["unchecked", "ok", "crossed", "early", "no_value", "failing"]
WITHHELD = "This is withheld, because it was found under other rights."


class Value(TypedDict):
    by: Plain[list[Any]]
    value: Plain[str | None]
    crossed: Plain[bool]


class Alert(TypedDict):
    id: Plain[UUID]
    owner: Plain[str]
    title: Prose[str]
    metric: Plain[dict[str, Any]]
    above: Plain[int | float | None]
    below: Plain[int | float | None]
    unit: Plain[str]
    every_minutes: Plain[int]
    email_to: Plain[list[str]]
    summary: Plain[str]
    status: Plain[Literal["active", "paused"]]
    paused_because: Plain[str]
    state: Plain[State]
    values: Plain[list[Value]]
    error: Plain[str | None]
    checked_at: Plain[datetime | None]
    next_due_at: Plain[datetime | None]


class Firing(TypedDict):
    at: Plain[datetime]
    kind: Plain[Literal["crossed", "failing"]]
    text: Plain[str]
    delivery: Plain[Delivery | None]


def described(alert: models.Alert, reader: Member) -> dict[str, Any]:
    """While it fails it has no values, since the last ones would pass for today's."""
    has_values = not alert.failures and _may_see(reader, alert, alert.watched_rights)
    error = alert.error if _may_see(reader, alert, alert.error_rights) else WITHHELD
    as_stored = "id title metric unit every_minutes email_to status paused_because checked_at next_due_at"
    return {
        **{name: getattr(alert, name) for name in as_stored.split()},
        "above": None,
        "below": None,
        alert.direction: as_json_number(threshold_of(alert).number),
        "owner": alert.member.email,
        "summary": wording.in_words(alert),
        "state": _state_of(alert) if has_values else "failing" if alert.failures else "unchecked",
        "values": [
            {"by": row["by"], "value": row["value"], "crossed": row["fired"]}
            for row in (alert.watched if has_values else ())
        ],
        "error": error if alert.failures else None,
    }


def _state_of(alert: models.Alert) -> State:
    if not alert.checked_at:
        return "unchecked"
    if not (rows := [row for row in alert.watched if row["value"] is not None]):
        return "no_value"
    if any(row["fired"] for row in rows):
        return "crossed"
    return "early" if any(threshold_of(alert).excess(row["value"]) > 0 for row in rows) else "ok"


def history_of(alert: models.Alert) -> QuerySet[models.Firing]:
    return alert.firings.select_related("delivery").order_by("-pk")


def described_firing(firing: models.Firing, reader: Member) -> dict[str, Any]:
    sent = getattr(firing, "delivery", None)
    return {
        "at": firing.at,
        "kind": firing.kind,
        "text": firing.text if _may_see(reader, firing.alert, firing.rights) else WITHHELD,
        "delivery": sent and described_delivery(sent),
    }


def _may_see(reader: Member, alert: models.Alert, stamp: str) -> bool:
    is_owner = alert.member_id == reader.pk or reader.is_operator
    return reader.rights.covers(stamp) if is_owner else reader.rights.covers_now(stamp)

"""Shares due alerts among workers, at a pace that leaves them free for the chat."""

import time
from uuid import UUID

from celery import current_app
from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now

from agents.runs.durability import queue
from agents.runs.durability.heartbeat import heartbeat
from scheduler.alerts.checking import check
from scheduler.models import Alert
from workspace.db.compiled import compiled
from workspace.db.statements import execute
from workspace.tenants.models import Member

TASK = "descant.check_alerts"
#: So that one tenant's slow metrics can't take every turn.
AT_ONCE_PER_TENANT = 2

# A claim only spares work. One that lapses, as a killed worker's does, is taken again, and `Alert.version` decides.
_CLAIM = f"""
    WITH under_way AS (
        SELECT member.tenant_id FROM {Alert._meta.db_table} alert
        JOIN {Member._meta.db_table} member ON member.id = member_id
        WHERE claimed_at > now() - make_interval(secs => %(seconds)s)
    )
    UPDATE {Alert._meta.db_table} SET claimed_at = now() WHERE id = (
        SELECT id FROM {Alert._meta.db_table} alert
        WHERE next_due_at <= now() AND (claimed_at IS NULL OR claimed_at <= now() - make_interval(secs => %(seconds)s))
            AND (SELECT count(*) FROM under_way) < %(at_once)s
            AND (
                SELECT count(*) FROM under_way
                WHERE tenant_id = (SELECT tenant_id FROM {Member._meta.db_table} WHERE id = alert.member_id)
            ) < {AT_ONCE_PER_TENANT}
        ORDER BY next_due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
    ) RETURNING id
"""


def send_for_due() -> None:
    """On each tick. The checks have a task of their own, since a slow source must not hold up the tick."""
    if Alert.objects.filter(next_due_at__lte=Now()).exists():
        queue.publish(current_app.signature(TASK, options={"expires": 5}))


def check_due() -> None:
    """One tick's share, spread over its second. Where sources are slow, the tasks of several ticks overlap."""
    started, share = time.monotonic(), settings.DESCANT_ALERTS_PER_TICK
    for done in range(share):
        time.sleep(max(0, started + done / share - time.monotonic()))
        if heartbeat.draining or not (alert_id := _claim()):
            return
        if alert := _if_still_due.first(alert_id):
            check(alert)


@compiled
def _if_still_due(alert_id: UUID) -> QuerySet[Alert]:
    return Alert.objects.select_related("member").filter(pk=alert_id, next_due_at__lte=Now())


def _claim() -> UUID | None:
    limits = {"seconds": settings.DESCANT_QUERY_SECONDS, "at_once": settings.DESCANT_ALERTS_AT_ONCE}
    return next((alert_id for (alert_id,) in execute(_CLAIM, limits)), None)

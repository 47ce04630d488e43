"""One check of one alert. It only reads until its last step, which saves all that it found or nothing."""

import logging
from dataclasses import asdict
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from datasources.metrics.querying import Request
from datasources.stores.errors import StoreError, Unavailable, UnfitAttribute
from scheduler.alerts import crossing, message
from scheduler.alerts.crossing import Threshold, Watched
from scheduler.alerts.watching import MAX_ROWS, Watch
from scheduler.models import Alert, Delivery, Firing
from scheduler.owners import REMOVED
from workspace.common.errors import Problem
from workspace.common.text import storable, storable_json
from workspace.db.statements import brief_transaction
from workspace.runtime.stop import Stopped

logger = logging.getLogger(__name__)

#: After a first failure it is tried again this soon, and its owner is told only if that fails too.
RETRY = timedelta(minutes=1)
FAILURES_TO_TELL = 2
#: A source that comes and goes is reported no more often.
QUIET_TIME = timedelta(days=1)


def threshold_of(alert: Alert) -> Threshold:
    return Threshold(Decimal(alert.threshold), alert.direction == Alert.Direction.ABOVE)


def check(alert: Alert) -> None:
    if not alert.member.active:
        _save(alert, None, status=Alert.Status.PAUSED, next_due_at=None, paused_because=REMOVED)
        return
    try:
        firing, found = _read(alert)
    except (Problem, StoreError, Stopped) as error:
        _failed(alert, _cause_of(error))
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        logger.exception("Checking alert %s failed", alert.pk)
        _failed(alert, "There was an internal error.")
    else:
        _save(alert, firing, failures=0, error="", next_due_at=_next_time(alert), **found)


def _read(alert: Alert) -> tuple[Firing | None, dict[str, Any]]:
    watch, threshold, now = Watch(alert), threshold_of(alert), timezone.now()
    stamp, texts = watch.reader.member.rights.stamp, []
    alert.unit = watch.metric.definition.unit

    def judge(earlier: list[Watched], request: Request, *, is_filling: bool) -> list[Watched]:
        read = watch.rows(request)
        if stamp != alert.watched_rights:  # A row that has gone may be one that its owner can no longer see.
            present = {repr(row.by) for row in read}
            earlier = [row for row in earlier if repr(row.by) in present]
        before = crossing.with_values(earlier, read, "0" if watch.is_a_total and not request.top else None)
        after = [crossing.judged(row, threshold, now.timestamp(), is_filling=is_filling) for row in before]
        if new := [row for row, was in zip(after, before, strict=True) if row.fired and not was.fired]:
            new.sort(key=lambda row: threshold.excess(str(row.value)), reverse=True)
            texts.append(message.crossed(alert, watch, request, new))
        # Rows that come and go, such as customers, must not pile up.
        return [*after[: len(read)], *sorted(after[len(read) :], key=lambda row: not row.fired)[:MAX_ROWS]]

    rows = [Watched(**row) for row in alert.watched]
    if watch.is_filling and alert.period_start and alert.period_start != watch.request.start:
        ended = judge(rows, watch.period_before(), is_filling=False)
        rows = [crossing.in_a_new_period(row, threshold) for row in ended]
    rows = judge(rows, watch.request, is_filling=watch.is_filling)
    return Firing(
        kind=Firing.Kind.CROSSED, text=storable("\n\n".join(texts)), rights=stamp
    ) if texts else None, {
        "watched": storable_json(list(map(asdict, rows))),
        "watched_rights": stamp,
        "period_start": watch.request.start,
        "unit": alert.unit,
        "checked_at": now,
    }


def _cause_of(error: Exception) -> str:
    """A store's own words may quote the query, so they stay in the audit log."""
    if isinstance(error, Problem | UnfitAttribute):
        return f"Its metric can't be worked out with its owner's present rights and data. {error}"
    if isinstance(error, Unavailable):
        return "Its data source is unavailable."
    return (
        "Its data source took too long."
        if isinstance(error, Stopped)
        else "Its data source failed to work it out as a number."
    )


def _failed(alert: Alert, cause: str) -> None:
    now, failures, firing = timezone.now(), alert.failures + 1, None
    stamp = alert.member.rights.stamp
    told = alert.firings.filter(
        kind=Firing.Kind.FAILING, at__gt=min(now - QUIET_TIME, alert.checked_at or alert.created_at)
    )
    if failures >= FAILURES_TO_TELL and not told.exists():
        text = (
            f"Your alert can't be checked. {cause}\n\nSo its value is unknown, and it can't tell you of a crossing. "
            "It keeps trying, and works again as soon as it can. To stop it, open Alerts in the chat."
        )
        firing = Firing(kind=Firing.Kind.FAILING, text=storable(text), rights=stamp)
    next_due_at = min(_next_time(alert), now + RETRY) if failures < FAILURES_TO_TELL else _next_time(alert)
    _save(
        alert, firing, failures=failures, error=storable(cause), next_due_at=next_due_at, error_rights=stamp
    )


def _next_time(alert: Alert) -> datetime:
    """It keeps its rhythm, and times that were missed are not made up."""
    assert alert.next_due_at
    every, now = timedelta(minutes=alert.every_minutes), timezone.now()
    return now + every - (now - alert.next_due_at) % every


def _save(alert: Alert, firing: Firing | None, **fields: Any) -> None:
    def is_saved() -> bool:
        unchanged = Alert.objects.filter(pk=alert.pk, version=alert.version)
        return bool(unchanged.update(version=alert.version + 1, claimed_at=None, **fields))

    if not firing:
        is_saved()
        return
    assert alert.next_due_at
    with brief_transaction():
        if is_saved():
            firing.alert, firing.due_at = alert, alert.next_due_at
            firing.save()
            if firing.kind == Firing.Kind.FAILING:
                Delivery.objects.create(firing=firing, channel=Delivery.Channel.NOTICE)
            elif alert.email_to:
                Delivery.objects.create(firing=firing, channel=Delivery.Channel.EMAIL)

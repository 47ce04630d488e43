"""Sees a prediction through, one short request at a time. Every part is safe to do again."""

from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from datasources.integrations.errors import NotSent, Unreachable
from datasources.integrations.kinds import link_to
from datasources.integrations.media import outputs
from datasources.integrations.media.models import Prediction
from datasources.integrations.media.replicate import Replicate, Throttled
from workspace.artifacts.actions import Owning
from workspace.artifacts.storage import StorageDown
from workspace.common.errors import OutcomeUnknown, Problem
from workspace.db.at_most_once import Effects

Status = Prediction.Status
#: Each prediction is created at most once.
effects = Effects(Prediction.objects.all(), "status", "error", "created_at", done_as=Status.RUNNING)

#: After the deadline, for copying what did succeed.
GRACE = timedelta(minutes=2)
_ENDINGS = {
    "failed": "The model failed: {}",
    "canceled": "It was cancelled at Replicate, or ran out of time there.",
    "aborted": "Replicate could not start it in time.",
}


def running() -> QuerySet[Prediction]:
    return Prediction.objects.filter(status=Status.RUNNING)


def due() -> QuerySet[Prediction]:
    return running().filter(poll_at__lte=timezone.now())


def claim(prediction_id: int) -> Prediction | None:
    """If its worker dies, it falls due again."""
    until = timezone.now() + timedelta(seconds=settings.DESCANT_INTEGRATION_SECONDS)
    if not due().filter(pk=prediction_id).update(poll_at=until):
        return None
    return running().select_related("member__tenant").filter(pk=prediction_id).first()


def advance(row: Prediction, owning: Owning, *, wanted: bool) -> None:
    # Often at first, since an image takes seconds and a video minutes.
    pause = min(5, (timezone.now() - row.created_at).total_seconds() / 10)
    try:
        replicate = _replicate(row)
        if _look(replicate, row, owning) if wanted else _cancel(replicate, row):
            return
    except (Unreachable, StorageDown) as error:
        if timezone.now() > row.deadline + GRACE:
            _end(row, f"It was given up. {error}")
        pause = error.seconds if isinstance(error, Throttled) else max(1, pause)
    except (NotSent, Problem) as error:
        _end(row, str(error))
    running().filter(pk=row.pk).update(poll_at=timezone.now() + timedelta(seconds=pause))


def _replicate(row: Prediction) -> Replicate:
    if not (connection := row.member.tenant.connections.filter(name="media", ready=True).first()):
        raise NotSent("`media` was disconnected meanwhile.")
    return Replicate(link_to(connection))


def _look(replicate: Replicate, row: Prediction, owning: Owning) -> bool:
    """Whether it has ended. A status that we don't know is taken for one on the way."""
    answer = replicate.get(row.remote_id)
    if (status := str(answer.get("status"))) == "succeeded":
        outputs.copy(answer.get("output"), row, replicate.base, owning)
        running().filter(pk=row.pk).update(status=Status.DONE)
    elif status in _ENDINGS:
        _end(row, _ENDINGS[status].format(replicate.quote(answer.get("error"))))
    elif timezone.now() > row.deadline:
        with suppress(NotSent, OutcomeUnknown):  # Replicate has the same deadline.
            replicate.cancel(row.remote_id)
        _end(row, f"It took longer than {settings.DESCANT_MEDIA_SECONDS} s, and was cancelled.")
    else:
        return False
    return True


def _cancel(replicate: Replicate, row: Prediction) -> bool:
    try:
        replicate.cancel(row.remote_id)
    except OutcomeUnknown as doubt:  # Cancelling twice does no harm.
        raise Unreachable(str(doubt)) from None
    _end(row, "Its run ended first, so it was cancelled.")
    return True


def _end(row: Prediction, error: str) -> None:
    running().filter(pk=row.pk).update(status=Status.FAILED, error=error)

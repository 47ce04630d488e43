"""Effects on the outside world happen at most once: save the intent, act, and save the outcome.

A crash in between leaves the outcome unknown. That is shown to the user, and the effect is never tried again.
Approved actions, schedules' deliveries and media predictions each keep this journal in their own rows.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Generic, TypeVar

from django.conf import settings
from django.db import models, transaction
from django.utils import timezone

from workspace.common.errors import NotDone, OutcomeUnknown, Problem
from workspace.common.text import storable

logger = logging.getLogger(__name__)

Row = TypeVar("Row", bound=models.Model)

INTERRUPTED = "The worker stopped while it was under way."


class Outcome(models.TextChoices):
    STARTED = "started"
    DONE = "done"
    FAILED = "failed"
    #: It may or may not have happened, and is never tried again.
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Effects(Generic[Row]):
    """A table whose rows each stand for one effect."""

    rows: models.QuerySet[Row]
    outcome_field: str
    #: For the reply, or the cause of a failure.
    text_field: str
    started_at_field: str
    #: What is stored in place of `done`, where the effect only sets something going.
    done_as: str = Outcome.DONE
    #: Called in the transaction that saves an outcome.
    on_outcome: Callable[[Row, Outcome, str], None] | None = None

    def begin(self, untried: models.QuerySet[Row]) -> bool:
        """Saves the intent in the row that `untried` selects. Only the one caller who gets True may attempt it."""
        return bool(
            untried.update(**{self.outcome_field: Outcome.STARTED, self.started_at_field: timezone.now()})
        )

    def attempt(
        self, row: Row, act: Callable[[], str | None], put_off: Callable[[Exception], bool] | None = None
    ) -> Exception | None:
        """Acts, saves the outcome, and returns the error if there was one. The intent must have been committed.

        `act` returns its reply. It raises NotDone or a Problem only if it certainly had no effect.
        Only then is `put_off` asked, which returns True if it has arranged another try.
        """
        try:
            reply = act()
        except (NotDone, Problem) as error:
            if not (put_off and put_off(error)):
                self.record(row, Outcome.FAILED, str(error))
            return error
        except OutcomeUnknown as error:
            self.record(row, Outcome.UNKNOWN, str(error))
            return error
        except Exception:
            logger.exception("The effect of %s %s failed", type(row).__name__, row.pk)
            self.record(row, Outcome.UNKNOWN, text := "An internal error interrupted it.")
            return OutcomeUnknown(text)
        self.record(row, Outcome.DONE, reply or "")
        return None

    @transaction.atomic
    def record(self, row: Row, outcome: Outcome, text: str) -> None:
        """A known outcome is final. It replaces an unknown one, since a worker that was only frozen may report late."""
        replaceable = [Outcome.STARTED] if outcome == Outcome.UNKNOWN else [Outcome.STARTED, Outcome.UNKNOWN]
        stored = self.done_as if outcome == Outcome.DONE else outcome
        unsettled = self.rows.filter(pk=row.pk, **{f"{self.outcome_field}__in": replaceable})
        if (
            unsettled.update(**{self.outcome_field: stored, self.text_field: storable(text)})
            and self.on_outcome
        ):
            self.on_outcome(row, outcome, storable(text))

    def give_up_on_the_silent(self) -> None:
        """Marks as unknown what began longer ago than any attempt can take."""
        long_ago = timezone.now() - timedelta(seconds=2 * settings.DESCANT_INTEGRATION_SECONDS + 60)
        silent = {self.outcome_field: Outcome.STARTED, f"{self.started_at_field}__lt": long_ago}
        for row in self.rows.filter(**silent):
            self.record(row, Outcome.UNKNOWN, INTERRUPTED)

"""The states of a run, and the moves between them. `Run.move_to` allows no other."""

from typing import NamedTuple

from django.db import models


class Status(models.TextChoices):
    """What the API shows of a state."""

    QUEUED = "queued"
    RUNNING = "running"
    AWAITING_APPROVAL = "awaiting_approval"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class State(models.TextChoices):
    #: An earlier run of its conversation has not ended.
    BEHIND = "behind"
    #: It waits for a place. Only a run that has a place may use workers.
    WAITING = "waiting"
    #: It has a place and a first step, which no worker has claimed yet.
    ADMITTED = "admitted"
    RUNNING = "running"
    #: It gave up its place to wait for a person's decision.
    PAUSED = "paused"
    #: The decision has come, and it waits for a place again.
    RESUMING = "resuming"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Rule(NamedTuple):
    status: Status
    may_become: tuple[State, ...] = ()


RULES = {
    State.BEHIND: Rule(Status.QUEUED, (State.WAITING, State.CANCELLED)),
    State.WAITING: Rule(Status.QUEUED, (State.ADMITTED, State.CANCELLED)),
    State.ADMITTED: Rule(Status.QUEUED, (State.RUNNING, State.CANCELLED)),
    State.RUNNING: Rule(Status.RUNNING, (State.PAUSED, State.DONE, State.FAILED, State.CANCELLED)),
    State.PAUSED: Rule(Status.AWAITING_APPROVAL, (State.RESUMING, State.DONE, State.CANCELLED)),
    State.RESUMING: Rule(Status.RUNNING, (State.RUNNING, State.CANCELLED)),
    State.DONE: Rule(Status.DONE),
    State.FAILED: Rule(Status.FAILED),
    State.CANCELLED: Rule(Status.CANCELLED),
}
WANTING_A_PLACE = (State.WAITING, State.RESUMING)
HOLDING_A_PLACE = (State.ADMITTED, State.RUNNING)
#: A conversation has at most one run in these states.
ACTIVE = (*WANTING_A_PLACE, *HOLDING_A_PLACE, State.PAUSED)


class WrongState(Exception):
    """A fault in our code: the table above doesn't allow the move."""

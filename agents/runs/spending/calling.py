"""A step's model calls: within budget, in turn for a cold cache, and on the books."""

import time
from collections.abc import Callable

from agents.harness.model import Delta, Reply, Request
from agents.llm.client import gateway
from agents.runs.durability.leases import Lease
from agents.runs.spending import budgets, shared_prefix
from agents.runs.spending.accounting import record_call
from workspace.runtime import telemetry
from workspace.runtime.stop import Stop


def call_model(
    lease: Lease, purpose: str, request: Request, stop: Stop, on_delta: Callable[[Delta], None] | None = None
) -> Reply:
    with budgets.affordable(lease.run, request, stop, lease) as affordable:
        with shared_prefix.in_turn(lease, affordable, stop, on_delta) as listener:
            started = time.monotonic()
            with telemetry.span("model", model=request.model, purpose=purpose):
                reply = gateway()(affordable, stop, listener)
        # Not under the lease: the call is billed even if the run has just been cancelled.
        record_call(lease.run, purpose, reply, round((time.monotonic() - started) * 1000))
    return reply

"""A step's model calls: within budget, in turn for a cold cache, and on the books."""

import time
from collections.abc import Callable

from agents.harness.model import Delta, Reply, Request, Usage
from agents.llm.client import Caller, gateway
from agents.runs.durability.leases import Lease
from agents.runs.spending import budgets, shared_prefix
from agents.runs.spending.accounting import record_call
from workspace.runtime import telemetry
from workspace.runtime.stop import Stop


def call_model(
    lease: Lease, purpose: str, request: Request, stop: Stop, on_delta: Callable[[Delta], None] | None = None
) -> Reply:
    run, postponed = lease.run, lease.stop.postponed

    def record(model: str, usage: Usage) -> None:
        # Not under the lease: the call is billed even if the run has just been cancelled.
        waited = lease.stop.postponed - postponed
        record_call(run, purpose, model, usage, max(0, round((time.monotonic() - started - waited) * 1000)))

    # Scheduled runs have few places, so letting them go first keeps them on time and starves nobody.
    caller = Caller(run.tenant_id, 0 if run.is_scheduled else run.created_at.timestamp(), wasted=record)
    with budgets.affordable(run, request, stop, lease) as affordable:
        with shared_prefix.in_turn(lease, affordable, stop, on_delta) as listener:
            started = time.monotonic()
            with telemetry.span("model", model=request.model, purpose=purpose):
                reply = gateway()(affordable, stop, listener, caller)
        record(reply.model, reply.usage)
    if lease.stop.postponed > postponed:
        lease.postpone_turn()
    return reply

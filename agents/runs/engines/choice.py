"""Which engine answers a run, and the hand-over when the brain fails."""

from uuid import UUID

from django.conf import settings

from agents.harness.events import EventType
from agents.models import Run
from agents.runs import lifecycle
from agents.runs.durability.leases import Lease
from approvals.models import Approval
from workspace.files.models import Version
from workspace.tenants.models import Tenant


def engine_for(tenant: Tenant, conversation_id: UUID) -> str:
    """The share goes by conversation, so that none changes engine by chance."""
    in_share = conversation_id.int % 100 < settings.DESCANT_FIXED_PERCENT
    return tenant.engine or (Run.Engine.FIXED if in_share else str(settings.DESCANT_ENGINE))


def fall_back(lease: Lease, code: str, message: str) -> bool:
    """False if the run must fail: another engine can't take over what has already had an effect."""
    run = lease.run
    if run.engine != Run.Engine.BRAIN or run.pinned or run.relays or not settings.DESCANT_ENGINE_FALLBACK:
        return False
    with lease.changing() as change:
        if any(model.objects.filter(run_id=run.id).exists() for model in (Approval, Version)):
            return False
        lease.finish(change)
        lifecycle.abandon_transcript(run)
        run.engine, run.brain_error, run.repairs = Run.Engine.FIXED, {"code": code, "message": message}, 0
        run.save(update_fields=["engine", "brain_error", "repairs"])
        warning = f"The assistant failed, so a simpler one that only reads data takes over. {message}"
        change.emit(run, EventType.WARNING, {"code": "engine_fallback", "message": warning})
        lifecycle.carry_on(change, run)
    return True

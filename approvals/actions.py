"""Every change to an approval. REST, the WebSocket, the terminal and the admin all decide through `decide`."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext_noop

from approvals import secrets
from approvals.models import Approval
from workspace.common.errors import Conflict, Forbidden, NotFound, Problem
from workspace.common.schemas import validate
from workspace.common.text import storable, storable_json
from workspace.db.at_most_once import Effects, Outcome
from workspace.db.compiled import compiled
from workspace.tenants.actions import audit
from workspace.tenants.models import Member

#: Sent, with the `approval`, once a decision is saved. If it is lost, the sweeper finds the decision.
decided = Signal()
#: Sent with the `approval`, its new `arguments` and the `editor`. A receiver may raise a Problem, or return a summary.
editing = Signal()

REASON_CHARS = 2000
NAMED_ADMINS = 5
EXPIRED_AT_A_TIME = 200
HELD = (
    "Outcome unknown: this may already have been carried out before a backup was restored. "
    "It is held until the operator has checked."
)
_FOR_OTHERS = Q(needs_admin=True) & ~Q(member__role=Member.Role.ADMIN)


def visible_to(member: Member) -> QuerySet[Approval]:
    """Their own, and for an admin those of the members whom they cover."""
    rights = member.rights
    visible = Q(member=member) & rights.covering()
    if member.is_admin:
        visible |= Q(member__tenant=member.tenant_id) & rights.covering_now()
    return Approval.objects.select_related("member__tenant", "decided_by").filter(visible)


def get(member: Member, approval_id: UUID) -> Approval:
    if approval := visible_to(member).filter(pk=approval_id).first():
        return approval
    raise NotFound(gettext_noop("There is no such approval."))


def may_approve(member: Member | None, approval: Approval) -> bool:
    if not (member and member.active and member.tenant_id == approval.member.tenant_id):
        return False
    has_the_role = member.is_admin or (member.pk == approval.member_id and not approval.needs_admin)
    return has_the_role and member.rights.covers(approval.rights)


def admins_who_may_approve(approval: Approval) -> list[Member]:
    admins = Member.objects.filter(tenant=approval.member.tenant_id, role=Member.Role.ADMIN, active=True)
    admins = admins.exclude(email=Member.OPERATOR).select_related("tenant", "group").order_by("pk")
    return [admin for admin in admins if admin.rights.covers_now(approval.rights)]


def waiting_for(member: Member) -> QuerySet[Approval]:
    """Those that the member may approve now."""
    pending = visible_to(member).filter(status=Approval.Status.PENDING, held=False)
    return pending if member.is_admin else pending.filter(needs_admin=False)


def request(member: Member, arguments: dict[str, Any], latest: datetime | None, **fields: Any) -> Approval:
    expires_at = timezone.now() + timedelta(days=settings.DESCANT_APPROVAL_DAYS)
    approval = Approval.objects.create(
        member=member,
        rights=member.rights.stamp,
        proposed=arguments,
        arguments=arguments,
        expires_at=min(expires_at, latest or expires_at),
        **fields,
    )
    audit_of(approval, "approval.request", member.email, arguments=arguments, risk=approval.risk)
    return approval


def decide(
    member: Member, approval_id: UUID, decision: object, arguments: object = None, reason: object = None
) -> Approval:
    approval = get(member, approval_id)
    if decision not in ("approve", "edit", "reject"):
        raise Problem("`decision` must be `approve`, `edit` or `reject`.")
    if not isinstance(reason := reason or "", str) or len(reason) > REASON_CHARS:
        raise Problem(f"`reason` is text of up to {REASON_CHARS:,} characters.")
    if approval.held:
        raise Conflict(HELD)
    if approval.status == Approval.Status.PENDING:
        fields = {"reason": storable(reason.strip()), **_checked(member, approval, decision, arguments)}
        with transaction.atomic():
            undecided = Approval.objects.filter(
                pk=approval.pk, status=Approval.Status.PENDING, expires_at__gt=timezone.now()
            )
            if won := undecided.update(decided_by=member, decided_at=timezone.now(), **fields):
                audit_of(approval, f"approval.{decision}", member.actor, **fields)
                transaction.on_commit(lambda: decided.send(Approval, approval=approval), robust=True)
        approval.refresh_from_db()
        if won:
            return approval
    state = Approval.Status.EXPIRED if approval.status == Approval.Status.PENDING else approval.status
    raise Conflict(f"It is too late to decide: this is already {state}.")


def _checked(member: Member, approval: Approval, decision: object, arguments: Any) -> dict[str, Any]:
    if decision == "reject":
        return {"status": Approval.Status.REJECTED}
    if not may_approve(member, approval):
        raise Forbidden(
            gettext_noop("This affects the whole tenant, so only one of its admins can approve it.")
        )
    if decision == "approve":
        if arguments and arguments != secrets.copy_for(member, approval).arguments:
            raise Problem("Those are not the arguments that were proposed. To change them, decide `edit`.")
        return {"status": Approval.Status.APPROVED}
    summary = summary_after_edit(member, approval, arguments)
    return {"status": Approval.Status.APPROVED, "arguments": storable_json(arguments), "summary": summary}


def summary_after_edit(member: Member, approval: Approval, arguments: Any) -> str:
    """Changes nothing. Raises a Problem if these arguments could never run."""
    if not may_approve(member, approval):
        raise Forbidden("Only somebody who may approve it can edit it.")
    if "edit" not in approval.decisions:
        raise Problem("A high-risk action can be approved or rejected, but not edited.")
    if secrets.are_hidden(approval, member):
        raise Forbidden("It holds a secret address, so only whoever asked for it can edit it.")
    validate(approval.schema, arguments)
    if (arguments := storable_json(arguments)) == approval.arguments:
        return approval.summary
    replies = editing.send(Approval, approval=approval, arguments=arguments, editor=member)
    # Where no receiver has anything to say, the summary doesn't depend on the arguments.
    summaries = [reply for _, reply in replies if reply is not None]
    return " ".join(summaries) if summaries else approval.summary


def expire() -> None:
    lapsed = Approval.objects.filter(
        status=Approval.Status.PENDING, held=False, expires_at__lte=timezone.now()
    )
    _close(lapsed.filter(pk__in=lapsed[:EXPIRED_AT_A_TIME]), Approval.Status.EXPIRED, "")


def withdraw(run_id: UUID, reason: str) -> None:
    """Withdraws the run's approvals that are pending, or approved but not begun."""
    if _any_unbegun(run_id):
        _close(_unbegun(run_id), Approval.Status.WITHDRAWN, reason)


def set_aside(run_id: UUID) -> bool:
    """Lets those that are not for their asker to approve outlast their run. Returns whether there were any."""
    return bool(_unbegun(run_id).filter(_FOR_OTHERS).update(set_aside=True))


def waits_only_for_others(run_id: UUID) -> bool:
    """Then setting its approvals aside loses none."""
    unbegun = _unbegun(run_id)
    return (
        unbegun.filter(status=Approval.Status.PENDING).exists() and not unbegun.exclude(_FOR_OTHERS).exists()
    )


def settled_aside(run_id: UUID) -> QuerySet[Approval]:
    aside = Approval.objects.filter(run_id=run_id, set_aside=True, held=False)
    return aside.exclude(status=Approval.Status.PENDING).order_by("created_at")


def withdraw_set_aside(conversation_id: UUID, reason: str) -> None:
    waiting = [Approval.Status.PENDING, Approval.Status.APPROVED]
    aside = Approval.objects.filter(conversation_id=conversation_id, set_aside=True, status__in=waiting)
    _close(aside, Approval.Status.WITHDRAWN, reason)


def _unbegun(run_id: UUID) -> QuerySet[Approval]:
    waiting = [Approval.Status.PENDING, Approval.Status.APPROVED]
    return Approval.objects.filter(run_id=run_id, status__in=waiting, outcome="", set_aside=False)


_any_unbegun = compiled(lambda run_id: _unbegun(run_id).values_list("pk")[:1])


@transaction.atomic(savepoint=False)
def _close(approvals: QuerySet[Approval], status: Approval.Status, reason: str) -> None:
    for approval in approvals.select_related("member").select_for_update(of=["self"]).order_by("pk"):
        approval.status, approval.reason, approval.announced = status, reason, False
        approval.outcome, approval.held = approval.shown_outcome, False
        approval.save(update_fields=["status", "reason", "announced", "outcome", "held"])
        audit_of(approval, f"approval.{status.value}", "descant", reason=reason)


def take_unannounced(run_id: UUID) -> list[Approval]:
    """Call under the conversation's lock, in the transaction that announces them."""
    if found := _unannounced(run_id):
        Approval.objects.filter(pk__in=[approval.pk for approval in found]).update(announced=True)
    return found


@compiled
def _unannounced(run_id: UUID) -> QuerySet[Approval]:
    settled = Approval.objects.filter(run_id=run_id, announced=False).exclude(status=Approval.Status.PENDING)
    return settled.select_related("member", "decided_by").order_by("created_at")


def _audit_outcome(approval: Approval, outcome: Outcome, reply: str) -> None:
    audit_of(approval, "action", approval.member.email, outcome.value, arguments=approval.arguments)


#: Each approved action is carried out at most once.
effects = Effects(Approval.objects.all(), "outcome", "reply", "started_at", on_outcome=_audit_outcome)


def begin(approval: Approval) -> bool:
    """True once, ever. Only then may the action be attempted."""
    return effects.begin(
        Approval.objects.filter(pk=approval.pk, status=Approval.Status.APPROVED, outcome="", held=False)
    )


def carried_out(conversation_id: UUID, tool: str) -> list[dict[str, Any]]:
    """The arguments with which the tool has been carried out in this conversation."""
    done = Approval.objects.filter(conversation_id=conversation_id, tool=tool, outcome=Outcome.DONE)
    return list(done.values_list("arguments", flat=True))


def describe_to(reader: Member, approval: Approval) -> dict[str, Any]:
    if not secrets.are_hidden(approval, reader):
        return describe(approval)
    hidden = {
        "arguments": secrets.masked(approval.tool, approval.arguments),
        "decisions": ["approve", "reject"],
    }
    return describe(approval) | hidden


def describe(approval: Approval) -> dict[str, Any]:
    """For its asker."""
    plain = (
        "tool",
        "title",
        "arguments",
        "risk",
        "summary",
        "schema",
        "decisions",
        "needs_admin",
        "status",
        "edited",
        "reason",
        "held",
        "caveat",
        "set_aside",
    )
    return {
        "id": str(approval.pk),
        "run_id": str(approval.run_id),
        "conversation_id": str(approval.conversation_id),
        **{name: getattr(approval, name) for name in plain},
        "current": approval.shown_current,
        "current_of": list(approval.current["arguments"]) if approval.current else [],
        "requested_by": approval.member.email,
        "waits_for": _awaited(approval),
        "requested_at": approval.created_at.isoformat(),
        "decided_at": approval.decided_at and approval.decided_at.isoformat(),
        # Our own tools' errors are written for the model, and may quote its code.
        "failure": approval.reply if "." in approval.tool and approval.outcome != Outcome.DONE else "",
        "expires_at": approval.expires_at.isoformat(),
        "decided_by": approval.decided_by and approval.decided_by.email,
        "outcome": approval.shown_outcome or None,
    }


def _awaited(approval: Approval) -> list[str]:
    """Some of those who can approve it, where its requester can't."""
    if approval.status != Approval.Status.PENDING or not approval.needs_admin or approval.member.is_admin:
        return []
    return [admin.email for admin in admins_who_may_approve(approval)[:NAMED_ADMINS]]


def audit_of(approval: Approval, action: str, actor: str, outcome: str = "ok", **detail: Any) -> None:
    detail = {"approval_id": str(approval.pk), **detail}
    if "arguments" in detail:
        detail["arguments"] = secrets.masked(approval.tool, detail["arguments"])
    audit(
        approval.member,
        action,
        approval.tool,
        actor=actor,
        run_id=approval.run_id,
        outcome=outcome,
        detail=detail,
        rights=approval.rights,
    )

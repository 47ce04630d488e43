import json
from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from approvals import actions, holds, plain, secrets
from approvals.arguments import as_fields, from_fields
from approvals.models import Approval
from workspace.common.text import shorten
from workspace.tenants.admin_pages import BY_TENANT, MembersRowsAdmin, is_plain
from workspace.tenants.logins import acting_as
from workspace.tenants.models import Member


@admin.register(Approval)
class ApprovalAdmin(MembersRowsAdmin):
    list_display = ("tool", "what", "risk", "status", "known_outcome", "member", "tenant", "created_at")
    list_filter = ("status", "risk", "outcome", "held", "tool", BY_TENANT)
    ordering = ("-created_at",)
    for_plain = ("tool", "what", "risk", "status", "known_outcome", "member", "tenant", "created_at")
    actions = ("reject", "release", "discard")

    @staticmethod
    def within_rights(member: Member) -> Q:
        return Q(pk__in=actions.visible_to(member))

    @admin.display(description="outcome", ordering="outcome")
    def known_outcome(self, approval: Approval) -> str:
        return "Unknown, and held" if approval.held else approval.get_outcome_display()

    def what(self, approval: Approval) -> str:
        approval = secrets.copy_for(None, approval)
        return shorten(
            approval.summary or "; ".join(f"{each.name}: {each.text}" for each in as_fields(approval)), 90
        )

    @admin.display(description="What")
    def plain_what(self, approval: Approval) -> str:
        return self.what(plain.copy_of(approval))

    @admin.action(description="Reject the selected approvals")
    def reject(self, request: HttpRequest, approvals: QuerySet[Approval]) -> None:
        for approval in approvals:
            self.act(
                request,
                approval,
                partial(actions.decide, approval_id=approval.pk, decision="reject"),
                f"Rejected {approval.tool}.",
            )

    def has_operator_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    @admin.action(description="Release the selected held approvals", permissions=["operator"])
    def release(self, request: HttpRequest, approvals: QuerySet[Approval]) -> None:
        for approval in approvals.filter(held=True):
            holds.release(approval, request.user.get_username())
            self.message_user(request, f"Released {approval.tool}.")

    @admin.action(description="Discard the selected held approvals", permissions=["operator"])
    def discard(self, request: HttpRequest, approvals: QuerySet[Approval]) -> None:
        for approval in approvals.filter(held=True):
            holds.discard(approval, request.user.get_username())
            self.message_user(request, f"Discarded {approval.tool}.")

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *_: Any, **__: Any
    ) -> HttpResponse:
        if not (approval := object_id and self.get_object(request, object_id)):
            raise Http404
        typed = request.POST if request.method == "POST" else None
        user, tenant = request.user, approval.member.tenant
        only_reads = self.only_reads(user, approval)
        # Whoever may decide must be shown it as the member who will decide.
        reader = self.reader(user, tenant) if only_reads else acting_as(user, tenant)

        def shown(approval: Approval) -> Approval:
            approval = secrets.copy_for(reader, approval)
            return plain.copy_of(approval) if is_plain(request.user) else approval

        # An edit would lose whatever is withheld.
        editable = "edit" in approval.decisions and shown(approval).arguments == approval.arguments
        if typed and self.act(
            request, approval, partial(_decide, approval, typed, editable), "Your decision is saved."
        ):
            return redirect(request.path)
        approval.refresh_from_db()
        approval = shown(approval)
        if approval.held:
            self.message_user(request, actions.HELD, "warning")
        is_open = approval.status == Approval.Status.PENDING and not approval.held and not only_reads
        may_approve = is_open and actions.may_approve(reader, approval)
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": approval.tool,
            "approval": approval,
            "fields": as_fields(approval, typed if is_open else None),
            "proposed": json.dumps(approval.proposed, indent=2, ensure_ascii=False),
            "is_open": is_open,
            "may_approve": may_approve,
            "may_edit": may_approve and editable,
        }
        return TemplateResponse(request, "admin/approvals/approval/decide.html", context)


def _decide(approval: Approval, typed: Any, editable: bool, member: Member) -> None:
    """What the form shows is what runs: changed fields make an approval an edit."""
    decision, arguments = typed.get("decision"), None
    if decision == "approve" and editable and (edited := from_fields(approval, typed)) != approval.arguments:
        decision, arguments = "edit", edited
    actions.decide(member, approval.pk, decision, arguments, typed.get("reason"))

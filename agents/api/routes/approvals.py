from typing import Any, Literal

from typing_extensions import TypedDict

from agents.api.base import MemberView
from agents.api.declaring import Body, Paging, route
from agents.api.plain import objects
from agents.api.plain.shapes import Plain, Prose, list_of
from approvals import actions
from approvals.models import Approval


class ByStatus(Paging):
    status: objects.ApprovalStatus | None = None


class Approvals(MemberView):
    @route("List approvals", list_of(objects.Approval), plain=True)
    def get(self, query: ByStatus) -> Any:
        found = actions.visible_to(self.member).order_by("-created_at")
        if query.status:
            found = found.filter(status=query.status)
        return {"results": [actions.describe_to(self.member, approval) for approval in query.page(found)]}


class Waiting(TypedDict):
    count: Plain[int]


class Inbox(MemberView):
    @route("Count those that you may approve now", Waiting, plain=True)
    def get(self) -> Any:
        return {"count": actions.waiting_for(self.member).count()}


class ApprovalDetail(MemberView):
    @route("Read an approval", objects.Approval, plain=True, find=actions.get)
    def get(self, approval: Approval) -> Any:
        return actions.describe_to(self.member, approval)


class NewDecision(Body):
    decision: Literal["approve", "edit", "reject"]
    arguments: dict[str, Any] | None = None
    reason: str | None = None


class Decision(MemberView):
    @route("Decide it", objects.Approval, plain=True, find=actions.get)
    def post(self, approval: Approval, body: NewDecision) -> Any:
        decided = actions.decide(self.member, approval.pk, body.decision, body.arguments, body.reason)
        return actions.describe_to(self.member, decided)


class Edit(Body):
    arguments: dict[str, Any]


class Summary(TypedDict):
    summary: Prose[str]


class Preview(MemberView):
    @route("Check an edit without deciding", Summary, plain=True, find=actions.get)
    def post(self, approval: Approval, body: Edit) -> Any:
        return {"summary": actions.summary_after_edit(self.member, approval, body.arguments)}

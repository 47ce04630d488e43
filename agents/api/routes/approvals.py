from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.base import MemberView
from approvals import actions
from approvals.models import Approval
from workspace.common.errors import Problem


class Approvals(MemberView):
    def get(self, request: Request) -> Response:
        found = actions.visible_to(self.member).order_by("-created_at")
        if status := request.query_params.get("status"):
            if status not in Approval.Status.values:
                raise Problem(f"`status` is one of {', '.join(Approval.Status.values)}.")
            found = found.filter(status=status)
        return Response({"results": [actions.describe(approval) for approval in self.page(found)]})


class ApprovalDetail(MemberView):
    def get(self, request: Request, id: UUID) -> Response:
        return Response(actions.describe(actions.get(self.member, id)))


class Decision(MemberView):
    def post(self, request: Request, id: UUID) -> Response:
        body = self.body("decision", "arguments", "reason")
        decided = actions.decide(
            self.member, id, body.get("decision"), body.get("arguments"), body.get("reason")
        )
        return Response(actions.describe(decided))

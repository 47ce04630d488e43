from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.base import MemberView
from workspace.common.errors import Forbidden
from workspace.tenants import logins
from workspace.tenants.actions import get_member
from workspace.tenants.models import Detail


class Invitations(MemberView):
    def post(self, request: Request) -> Response:
        self.require_admin("invite members")
        invited = get_member(self.member.tenant, str(self.body("email").get("email")))
        if invited.declared and self.detail == Detail.PLAIN:
            raise Forbidden("Their login has full detail, so inviting them needs a token with full detail.")
        # The link goes only to the address, since its login may belong to other tenants too.
        logins.send_invitation(invited, by=self.member)
        return Response(status=202)

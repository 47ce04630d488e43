from rest_framework.request import Request
from rest_framework.response import Response

from agents.chat.api import MemberView
from workspace.tenants import logins
from workspace.tenants.actions import get_member


class Invitations(MemberView):
    def post(self, request: Request) -> Response:
        self.require_admin("invite members")
        invited = get_member(self.member.tenant, str(self.body("email").get("email")))
        # The link goes only to the address, since its login may belong to other tenants too.
        logins.send_invitation(invited, by=self.member)
        return Response(status=202)

from agents.api.base import MemberView
from agents.api.declaring import Body, Text, route
from workspace.common.errors import Forbidden
from workspace.tenants import logins
from workspace.tenants.actions import get_member
from workspace.tenants.models import Detail


class Invitation(Body):
    email: Text


class Invitations(MemberView):
    @route("Email a member a link to set a password", status=202, plain=True, admins_may="invite members")
    def post(self, body: Invitation) -> None:
        invited = get_member(self.member.tenant, body.email)
        if invited.declared and self.detail == Detail.PLAIN:
            raise Forbidden("Their login has full detail, so inviting them needs a token with full detail.")
        # The link goes only to the address, since its login may belong to other tenants too.
        logins.send_invitation(invited, by=self.member)

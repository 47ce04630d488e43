from typing import Any, Literal, cast

from django.db import transaction
from pydantic import Field

from agents.api.base import MemberView
from agents.api.declaring import Body, Text, route
from workspace.tenants import logins
from workspace.tenants.members import Changes


class Invitation(Body):
    """What is left out stays as it is, and null clears it."""

    email: Text
    role: Literal["admin", "member"] | None = None
    group: Text | None = Field(None, description="A group's name, or null for all that the tenant sees.")
    attributes: dict[str, Any] | None = None


class Invitations(MemberView):
    @route(
        "Email a link to set a password, and add the member if they are new",
        status=202,
        plain=True,
        admins_may="invite members",
    )
    def post(self, body: Invitation) -> None:
        changes = cast("Changes", body.model_dump(exclude={"email"}, exclude_unset=True))
        with transaction.atomic():
            invited = logins.invited_member(self.member, self.detail, body.email, changes)
            logins.check_mail()  # Nobody is added who can't be told.
        # The link goes only to the address, since its login may belong to other tenants too.
        logins.send_invitation(invited, by=self.member)

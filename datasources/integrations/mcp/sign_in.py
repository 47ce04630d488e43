"""Signing a tenant in to an MCP server with OAuth."""

from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

from django.utils import timezone

from datasources.integrations import actions
from datasources.integrations.kinds import link_to
from datasources.integrations.mcp.tokens import app_of, auth_of, run_oauth
from datasources.integrations.models import Connection, SignIn
from workspace.common.errors import Problem
from workspace.common.text import digest
from workspace.tenants.models import Member

LIFETIME = timedelta(minutes=10)
# The SDK ties a flow to a browser's session. Ours start over the API, so a SignIn row does that job.
_SESSION = "api"


def start(member: Member, name: str, callback_url: str) -> str:
    """The URL at which a person signs in. Raises a Problem or NotSent."""
    row = actions.connection_for(member, name)
    if not actions.uses_oauth(row):
        raise Problem(f"`{row.name}` does not use OAuth.")
    link = link_to(row)
    # A path for each issuer keeps a tenant's own server from being handed another's code (RFC 9700, 4.4).
    redirect_uri = callback_url if link.trusted else callback_url + "/{issuer_hash}"
    request = run_oauth(link, auth_of(link, redirect_uri).start_authorization(session_id=_SESSION))
    SignIn.objects.filter(expires_at__lte=timezone.now()).delete()
    row.sign_ins.create(
        state_digest=digest(request.state),
        member=member,
        redirect_uri=redirect_uri,
        expires_at=timezone.now() + LIFETIME,
    )
    return request.url


def finish(requested_url: str) -> Connection:
    """Takes the URL to which the browser was sent back. Raises a Problem or NotSent."""
    state = parse_qs(urlsplit(requested_url).query).get("state", [""])[0]
    live = SignIn.objects.filter(state_digest=digest(state), expires_at__gt=timezone.now())
    flow = live.filter(member__active=True, member__role=Member.Role.ADMIN).select_related("member").first()
    # Whoever deletes the row has the flow.
    if not flow or not live.delete()[0]:
        raise Problem("This sign-in is unknown, used or expired. Start again.")
    row = flow.connection
    link = link_to(row)
    # A proxy may have taken a prefix off the path, and the SDK compares paths.
    prefix = flow.redirect_uri.rpartition("/oauth/callback")[0]
    returned_to = prefix + requested_url[requested_url.index("/oauth/callback") :]
    app = app_of(link, flow.redirect_uri)
    run_oauth(link, app.finish_authorization(returned_to, user_id=link.tenant, session_id=_SESSION))
    actions.signed_in(flow.member, row)
    return row

"""The address at which a person decides. Opening it decides nothing."""

from urllib.parse import urlencode, urlsplit

from django.conf import settings

from approvals.models import Approval
from workspace.tenants.logins import public_link

#: The chat's element looks for this in its page's address.
PARAMETER = "descant-approval"


def link_to(approval: Approval) -> str:
    page = settings.DESCANT_CHAT_URL or public_link("chat") + "?tenant={tenant}"
    parts = urlsplit(page.replace("{tenant}", approval.member.tenant.slug))
    query = "&".join(filter(None, [parts.query, urlencode({PARAMETER: approval.pk})]))
    return parts._replace(query=query).geturl()

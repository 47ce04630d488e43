"""A file's address. It opens for its member, by a share or by a public link. Nothing in it may run on our origin."""

import re

from django.contrib.auth import get_user
from django.http import StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_noop
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from agents.api.base import AlwaysJson, asker_of
from agents.sharing import reading as shares
from workspace.artifacts import links, reading, storage
from workspace.artifacts.models import Artifact
from workspace.artifacts.names import PICTURES, type_of
from workspace.common.errors import NotFound
from workspace.common.text import storable
from workspace.runtime.streaming import chunks
from workspace.tenants.logins import memberships
from workspace.tenants.models import Member

#: The same for a missing file and a forbidden one.
CLOSED = gettext_noop(
    "This link is wrong, revoked or expired, or the file is private. If it is yours, sign in first."
)
_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "private, no-store",  # A cached copy would outlive a revocation.
    "Accept-Ranges": "bytes",
}


class Download(APIView):
    permission_classes = []
    content_negotiation_class = AlwaysJson

    def post(self, request: Request, token: str, name: str) -> Response:
        """A ticket, with which a page's <img> can load the picture once. A chart comes with its points."""
        file = _of_bearer(request, token)
        if not (file and type_of(file.name).startswith("image/")):
            raise NotFound("There is no such picture.")
        reply = {"ticket": links.issue_ticket(file), "chart": file.details.get(Artifact.SKETCH)}
        return Response(reply, 201, headers={"Cache-Control": "no-store"})

    def get(self, request: Request, token: str, name: str) -> HttpResponseBase:
        if not (file := reading.by_public_token(token) or _private(request, token)):
            if "text/html" in request.headers.get("Accept", ""):  # A person has followed a link.
                return render(request, "chat/no_file.html", {"why": CLOSED}, status=404)
            raise NotFound(CLOSED)
        kind, part = type_of(file.name), _part(request.headers.get("Range", ""), file.size)
        wanted = part or range(file.size)
        # An <img> or <video> ignores `attachment`, so an SVG chart still shows in one.
        disposition = content_disposition_header(kind not in PICTURES, file.name) or "attachment"
        headers = _HEADERS | {"Content-Disposition": disposition, "Content-Length": str(len(wanted))}
        if part:
            headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{file.size}"
        body = chunks(storage.stream(file.path, wanted.start), len(wanted) if request.method == "GET" else 0)
        return StreamingHttpResponse(body, content_type=kind, status=206 if part else 200, headers=headers)


def _private(request: Request, token: str) -> Artifact | None:
    if "Authorization" in request.headers:
        return _of_bearer(request, token)
    if not (file := reading.by_token(token)):
        return None
    if (ticket := request.query_params.get("once")) and links.spend_ticket(file, storable(ticket)):
        return file
    if not (user := get_user(request)).is_authenticated:
        return None
    # What `descant ask` makes is the operator's, for whom a superuser stands.
    own = Member.objects.filter(email=Member.OPERATOR) if user.is_superuser else Member.objects.none()
    is_theirs = (own | memberships(user)).filter(artifacts=file).exists()
    return file if is_theirs or any(shares.shows(member, file) for member in memberships(user)) else None


def _of_bearer(request: Request, token: str) -> Artifact | None:
    member = asker_of(request).member
    if own := reading.of_member(member).exclude(token="").filter(token=token).first():
        return own
    return file if (file := reading.by_token(token)) and shares.shows(member, file) else None


def _part(header: str, size: int) -> range | None:
    """Players seek by range. For any other kind of range, HTTP lets us send the whole file."""
    if not (match := re.fullmatch(r"bytes=([0-9]{1,18})-([0-9]{0,18})", header)):
        return None
    return range(int(match[1]), min(size, int(match[2] or size) + 1)) or None

"""A file's link. Whoever has it may read the file, and nothing in the file may run on our origin."""

import re

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from rest_framework.request import Request

from agents.chat.api import MemberView
from workspace.artifacts import reading, storage
from workspace.artifacts.names import PICTURES, type_of
from workspace.errors import NotFound
from workspace.streaming import chunks

_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "private, no-store",  # A cached copy would outlive a revocation.
    "Accept-Ranges": "bytes",
}


class Download(MemberView):
    authentication_classes = []
    permission_classes = []

    def get(self, request: Request, token: str, name: str) -> StreamingHttpResponse:
        if not (file := reading.by_token(token)):
            raise NotFound("This link is wrong, revoked or expired.")
        kind, part = type_of(file.name), _part(request.headers.get("Range", ""), file.size)
        wanted = part or range(file.size)
        # An <img> or <video> ignores `attachment`, so an SVG chart still shows in one.
        disposition = content_disposition_header(kind not in PICTURES, file.name) or "attachment"
        headers = _HEADERS | {"Content-Disposition": disposition, "Content-Length": str(len(wanted))}
        if part:
            headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{file.size}"
        body = chunks(storage.stream(file.path, wanted.start), len(wanted) if request.method == "GET" else 0)
        return StreamingHttpResponse(body, content_type=kind, status=206 if part else 200, headers=headers)


def _part(header: str, size: int) -> range | None:
    """Players seek by range. For any other kind of range, HTTP lets us send the whole file."""
    if not (match := re.fullmatch(r"bytes=([0-9]{1,18})-([0-9]{0,18})", header)):
        return None
    return range(int(match[1]), min(size, int(match[2] or size) + 1)) or None

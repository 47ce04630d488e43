import json
import re
from typing import Any

from django.conf import settings

_UPLOADS = re.compile(r"/api/v1/conversations/[0-9a-f-]{36}/uploads(/preview)?")


class BodyLimit:
    """Refuses an oversized body as it arrives. Django would first spool all of it to disk."""

    def __init__(self, application: Any) -> None:
        self._application = application

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        limit, received = settings.DATA_UPLOAD_MAX_MEMORY_SIZE, 0
        if _UPLOADS.fullmatch(scope["path"]):
            limit = settings.DESCANT_UPLOAD_BYTES

        async def receive_within_limit() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
            error = {"code": "too_large", "message": f"The body is too large: the limit is {limit:,} bytes."}
            await send(
                {
                    "type": "http.response.start",
                    "status": 413,
                    "headers": [(b"content-type", b"application/json")],
                }
            )
            await send({"type": "http.response.body", "body": json.dumps({"error": error}).encode()})
            return {"type": "http.disconnect"}

        await self._application(scope, receive_within_limit, send)

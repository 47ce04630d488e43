from typing import Any, Literal

from pydantic import Field
from rest_framework.parsers import MultiPartParser

from agents import actions
from agents.api.base import MemberView
from agents.api.declaring import Parameters, route
from agents.api.plain import objects
from agents.models import Conversation
from workspace.artifacts.reading import describe_all
from workspace.artifacts.tables.common import Options
from workspace.common.errors import Problem

_FORM = {
    "type": "object",
    "properties": {"file": {"type": "string", "format": "binary"}},
    "required": ["file"],
}
_MULTIPART = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}


class UploadOptions(Parameters, extra="forbid"):
    name: str = ""
    sheet: str = ""
    header_row: int | None = Field(None, ge=1, le=2**20)
    dates: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    table: Literal["true", "false"] = "true"


class Uploads(MemberView):
    parser_classes = [MultiPartParser]

    @route(
        "Attach a file", objects.Artifact, 201, plain=True, find=actions.get_conversation, openapi=_MULTIPART
    )
    def post(self, conversation: Conversation, query: UploadOptions) -> Any:
        request, name = self.request, query.name
        if request.content_type.startswith("multipart/form-data"):
            if (
                len(files := [file for _, each in request.FILES.lists() for file in each]) != 1
                or request.POST
            ):
                raise Problem("Send one file at a time, and put any options in the query string.")
            name, content = name or files[0].name or "", files[0].read()
        else:
            content = request.read()
        if not name:
            raise Problem("Send a multipart form, or the file as the body with ?name=NAME.")
        options = Options(query.sheet, query.header_row or 0, query.dates or "", query.decimal or "")
        file = actions.attach(conversation, name, content, options if query.table == "true" else None)
        return describe_all([file])[0]

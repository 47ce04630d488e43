from typing import Any
from uuid import UUID

from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from agents import actions
from agents.api.base import MemberView
from workspace.artifacts.reading import describe_all
from workspace.artifacts.tables.common import Options
from workspace.common.errors import Problem

_CHOICES = {"dates": ("dmy", "mdy"), "decimal": ("point", "comma"), "table": ("true", "false")}
_KNOWN = ("name", "sheet", "header_row", *_CHOICES)


class Uploads(MemberView):
    parser_classes = [MultiPartParser]

    def post(self, request: Request, id: UUID) -> Response:
        conversation, options = actions.get_conversation(self.member, id), self._options()
        name = request.query_params.get("name", "")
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
        return Response(describe_all([actions.attach(conversation, name, content, options)])[0], 201)

    def _options(self) -> Options | None:
        given: dict[str, Any] = self.request.query_params.dict()
        for name, value in given.items():
            if name not in _KNOWN:
                raise Problem(f"Unknown option `{name[:80]}`. This route takes: {', '.join(_KNOWN)}.")
            if value not in _CHOICES.get(name, [value]):
                raise Problem(f"`{name}` is {' or '.join(_CHOICES[name])}.")
        if given.get("table") == "false":
            return None
        header_row = self.number("header_row", 0, most=2**20)
        return Options(given.get("sheet", ""), header_row, given.get("dates", ""), given.get("decimal", ""))

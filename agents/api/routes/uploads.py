from typing import Any, Literal

from pydantic import Field
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from typing_extensions import TypedDict

from agents import actions
from agents.api.base import MemberView
from agents.api.declaring import Parameters, route
from agents.api.plain import objects
from agents.api.plain.shapes import Plain
from agents.models import Conversation
from workspace.artifacts import uploads
from workspace.artifacts.reading import describe_all
from workspace.artifacts.tables.common import Options, Reason
from workspace.artifacts.tables.decoding import ENCODINGS
from workspace.common.errors import Problem

_FORM = {
    "type": "object",
    "properties": {"file": {"type": "string", "format": "binary"}},
    "required": ["file"],
}
_MULTIPART = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}


#: In one of `keep` and `skip`. Both must fit in a request's first line.
MAX_CHOSEN_ROWS = 200
_ROWS = rf"^[0-9]{{1,7}}(,[0-9]{{1,7}}){{0,{MAX_CHOSEN_ROWS - 1}}}$"
_ROWS_HELP = f"Up to {MAX_CHOSEN_ROWS} row numbers, with commas between them."


class TableOptions(Parameters, extra="forbid"):
    name: str = ""
    sheet: str = ""
    header_row: int | None = Field(None, ge=1, le=2**20)
    dates: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: Literal[*ENCODINGS] | None = None  # type: ignore[valid-type]
    hidden: Literal["keep", "skip"] | None = None
    keep: str | None = Field(None, pattern=_ROWS, description=_ROWS_HELP)
    skip: str | None = Field(None, pattern=_ROWS, description=_ROWS_HELP)

    def options(self) -> Options:
        given = self.model_dump(exclude={"name", "table"}, exclude_defaults=True)
        for name in {"keep", "skip"} & given.keys():
            given[name] = frozenset(map(int, given[name].split(",")))
        return Options(**given)


class UploadOptions(TableOptions):
    table: Literal["true", "false"] = "true"


class PreviewLine(TypedDict):
    number: Plain[int]
    cells: Plain[list[str]]
    values: Plain[list[Any] | None]
    left_out: Plain[Reason | None]


class TablePreview(TypedDict):
    problem: Plain[str | None]
    sheets: Plain[list[str]]
    sheet: Plain[str | None]
    encodings: Plain[dict[str, str]]
    encoding: Plain[str | None]
    header_row: Plain[int | None]
    hidden_rows: Plain[int]
    columns: Plain[list[str]]
    row_count: Plain[int]
    notes: Plain[list[str]]
    lines: Plain[list[PreviewLine]]


class Uploads(MemberView):
    parser_classes = [MultiPartParser]

    @route(
        "Attach a file", objects.Artifact, 201, plain=True, find=actions.get_conversation, openapi=_MULTIPART
    )
    def post(self, conversation: Conversation, query: UploadOptions) -> Any:
        name, content = _file_in(self.request, query.name)
        file = actions.attach(conversation, name, content, query.options() if query.table == "true" else None)
        return describe_all([file])[0]


class UploadPreview(MemberView):
    parser_classes = [MultiPartParser]

    @route(
        "See how a table would be read",
        TablePreview,
        plain=True,
        find=actions.get_conversation,
        openapi=_MULTIPART,
    )
    def post(self, conversation: Conversation, query: TableOptions) -> Any:
        return uploads.preview(self.member, *_file_in(self.request, query.name), query.options())


def _file_in(request: Request, name: str) -> tuple[str, bytes]:
    if request.content_type.startswith("multipart/form-data"):
        if len(files := [file for _, each in request.FILES.lists() for file in each]) != 1 or request.POST:
            raise Problem("Send one file at a time, and put any options in the query string.")
        name, content = name or files[0].name or "", files[0].read()
    else:
        content = request.read()
    if not name:
        raise Problem("Send a multipart form, or the file as the body with ?name=NAME.")
    return name, content

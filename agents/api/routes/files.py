from datetime import datetime
from typing import Any, NotRequired, Self
from uuid import UUID

from pydantic import Field, model_validator
from typing_extensions import TypedDict

from agents.actions import get_conversation
from agents.api.base import MemberView
from agents.api.declaring import Body, Parameters, route
from agents.api.plain.shapes import Plain, Prose, Quoted, adjusted_by, prose
from workspace.common import grep
from workspace.common.errors import NotFound
from workspace.files import actions, models
from workspace.files.reading import Files
from workspace.tenants.models import Member


def _screen_what_runs_wrote(file: dict[str, Any], quoted: Quoted) -> dict[str, Any]:
    """Members' own writing is left whole, since they may edit it and save it again."""
    runs = [version["run_id"] for version in file.get("versions", []) if version["run_id"]]
    return file | {"content": prose(file["content"], Quoted(runs[0]))} if runs else file


@adjusted_by(_screen_what_runs_wrote)
class File(TypedDict):
    path: Plain[str]
    version: Plain[int]
    size: Plain[int]
    run_id: Plain[UUID | None]
    updated_at: NotRequired[Plain[datetime]]
    content: NotRequired[Plain[str | None]]
    versions: NotRequired[Plain[list[dict[str, Any]]]]


def _described(file: models.File) -> dict[str, Any]:
    return {name: getattr(file, name) for name in ("path", "version", "size", "run_id", "updated_at")}


class Scratch(Parameters):
    conversation: str | None = Field(
        None, description="Whose scratch/ to include.", json_schema_extra={"format": "uuid"}
    )

    def files_of(self, member: Member) -> Files:
        if not self.conversation:
            return Files(member)
        try:
            conversation_id = UUID(self.conversation)
        except ValueError:
            raise NotFound("There is no such conversation.") from None
        return Files(member, get_conversation(member, conversation_id).pk)


class Grep(Scratch):
    grep: str | None = None


class FileOrLine(TypedDict, total=False):
    """A file; or, with `grep`, a `line` of one and its `text`."""

    path: Plain[str]
    version: Plain[int]
    size: Plain[int]
    run_id: Plain[UUID | None]
    updated_at: Plain[datetime]
    line: Plain[int]
    text: Prose[str]


class Listing(TypedDict):
    results: Plain[list[FileOrLine]]
    deleted: NotRequired[Plain[list[File]]]
    truncated: NotRequired[Plain[bool]]


class FileList(MemberView):
    @route("List or search text files", Listing, plain=True)
    def get(self, query: Grep) -> Any:
        files = query.files_of(self.member)
        if query.grep:
            found, more = grep.grep(query.grep, ((file.path, file.content or "") for file in files.all()))
            lines = [{"path": path, "line": number, "text": text} for path, number, text in found]
            return {"results": lines, "truncated": more}
        live = set(files.all().values_list("pk", flat=True))
        every = files.all(deleted_too=True).defer("content")
        return {
            "results": [_described(file) for file in every if file.pk in live],
            "deleted": [_described(file) for file in every if file.pk not in live],
        }


class Version(Scratch):
    version: int | None = Field(None, ge=1, le=2**31 - 1)


class FileContent(Body):
    content: str
    version: int | None = Field(None, description="It is the one that you read, or 0 for a new file.")


class FileChange(Body):
    """One of {old, new}, {append} and {restore}."""

    old: str = Field("", min_length=1)
    new: str = ""
    append: str = ""
    restore: int = 0

    @model_validator(mode="after")
    def _is_one_change(self) -> Self:
        if self.model_fields_set not in ({"old", "new"}, {"append"}, {"restore"}):
            raise ValueError("The body is {old, new}, {append} or {restore: VERSION}.")
        return self


class FileDetail(MemberView):
    @route("Read a file", File, plain=True)
    def get(self, path: str, query: Version) -> Any:
        files = query.files_of(self.member)
        file = files.get(path, deleted_too=bool(query.version))
        kept = files.versions_of(file)
        if not (shown := kept.filter(number=query.version or file.version).first()):
            raise NotFound(f"`{file.path}` has no version {query.version}.")
        versions = list(kept.order_by("-number").values("number", "author", "run_id", "at"))
        return _described(file) | {"version": shown.number, "content": shown.content, "versions": versions}

    @route("Write it", File, plain=True)
    def put(self, path: str, query: Scratch, body: FileContent) -> Any:
        return _described(
            actions.write(query.files_of(self.member), path, body.content, version=body.version)
        )

    @route("Edit, extend or restore it", File, plain=True)
    def patch(self, path: str, query: Scratch, body: FileChange) -> Any:
        files = query.files_of(self.member)
        if body.old:
            return _described(actions.edit(files, path, body.old, body.new))
        if "append" in body.model_fields_set:
            return _described(actions.append(files, path, body.append))
        return _described(actions.restore(files, path, body.restore))

    @route("Erase it, with its versions", status=204, plain=True)
    def delete(self, path: str, query: Scratch) -> None:
        actions.erase(query.files_of(self.member), path)

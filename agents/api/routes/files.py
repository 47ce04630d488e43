from typing import Any
from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response

from agents.actions import get_conversation
from agents.api.base import MemberView
from workspace.common import grep
from workspace.common.errors import NotFound, Problem
from workspace.files import actions
from workspace.files.models import File
from workspace.files.reading import Files


def _described(file: File) -> dict[str, Any]:
    return {name: getattr(file, name) for name in ("path", "version", "size", "run_id", "updated_at")}


class _FilesView(MemberView):
    @property
    def files(self) -> Files:
        if not (text := self.request.query_params.get("conversation")):
            return Files(self.member)
        try:
            conversation_id = UUID(text)
        except ValueError:
            raise NotFound("There is no such conversation.") from None
        return Files(self.member, get_conversation(self.member, conversation_id).pk)


class FileList(_FilesView):
    def get(self, request: Request) -> Response:
        if (pattern := request.query_params.get("grep")) is not None:
            found, more = grep.grep(pattern, ((file.path, file.content or "") for file in self.files.all()))
            lines = [{"path": path, "line": number, "text": text} for path, number, text in found]
            return Response({"results": lines, "truncated": more})
        live = set(self.files.all().values_list("pk", flat=True))
        files = self.files.all(deleted_too=True).defer("content")
        return Response(
            {
                "results": [_described(file) for file in files if file.pk in live],
                "deleted": [_described(file) for file in files if file.pk not in live],
            }
        )


class FileDetail(_FilesView):
    def get(self, request: Request, path: str) -> Response:
        number = self.number("version", 0, most=2**31 - 1)
        file = self.files.get(path, deleted_too=bool(number))
        if not (shown := file.versions.filter(number=number or file.version).first()):
            raise NotFound(f"`{file.path}` has no version {number}.")
        versions = list(file.versions.order_by("-number").values("number", "author", "run_id", "at"))
        return Response(
            _described(file) | {"version": shown.number, "content": shown.content, "versions": versions}
        )

    def put(self, request: Request, path: str) -> Response:
        body = self.body("content", "version")
        if not isinstance(content := body.get("content"), str):
            raise Problem("The body needs `content`, as a string.")
        if (version := body.get("version")) is not None and type(version) is not int:
            raise Problem("`version` is the one that you read, or 0 for a new file.")
        return Response(_described(actions.write(self.files, path, content, version=version)))

    def patch(self, request: Request, path: str) -> Response:
        match self.body("old", "new", "append", "restore"):
            case {"old": str(old), "new": str(new), **others} if old and not others:
                file = actions.edit(self.files, path, old, new)
            case {"append": str(content), **others} if not others:
                file = actions.append(self.files, path, content)
            case {"restore": number, **others} if type(number) is int and not others:
                file = actions.restore(self.files, path, number)
            case _:
                raise Problem("The body is {old, new}, {append} or {restore: VERSION}.")
        return Response(_described(file))

    def delete(self, request: Request, path: str) -> Response:
        actions.erase(self.files, path)
        return Response(status=204)

"""The agent's hands on files: the asking member's, this conversation's, and to read, the tenant's."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated
from uuid import UUID

from pydantic import Field, StringConstraints

from agents.harness.blocks import block
from agents.harness.tools import A, Arguments, Tool, ToolCall, ToolReply
from agents.tools.wiki import GrepArguments
from workspace import grep
from workspace.files import actions
from workspace.files.actions import AgentCall
from workspace.files.models import File
from workspace.files.reading import Files
from workspace.text import storable

READ_CHARS = 8000
Verbatim = Annotated[str, StringConstraints(strip_whitespace=False)]


class _FileTool(Tool[A]):
    def __init__(
        self, files: Files, run_id: UUID, owning: Callable[[], AbstractContextManager[object]]
    ) -> None:
        """`owning` is a transaction that commits only while this step is still the run's."""
        self._files, self._run_id, self._owning = files, run_id, owning

    def _change(self, call: ToolCall, change: Callable[[AgentCall], File]) -> ToolReply:
        with self._owning():
            file = change(AgentCall(self._run_id, call.id))
        done = "Deleted" if file.content is None else f"Saved version {file.version} of"
        return ToolReply(f"{done} `{file.path}`.", data={"file": file.path, "version": file.version})


class ListFiles(_FileTool[Arguments]):
    name = "list_files"
    description = (
        "List files. Those under scratch/ last for this conversation, those under shared/ belong to the "
        "whole company, and all others are this user's own and last."
    )
    arguments = Arguments
    only_reads = True

    def run(self, arguments: Arguments, call: ToolCall) -> ToolReply:
        files = self._files.all().values_list("path", "size")
        return ToolReply("\n".join(f"{path} ({size} bytes)" for path, size in files) or "There are no files.")


class PathArguments(Arguments):
    path: str


class ReadArguments(PathArguments):
    line: int = Field(1, ge=1, description="Where to start.")


class ReadFile(_FileTool[ReadArguments]):
    name = "read_file"
    description = "Read a file, with its version."
    arguments = ReadArguments
    only_reads = True

    def run(self, arguments: ReadArguments, call: ToolCall) -> ToolReply:
        file = self._files.get(arguments.path)
        text, more = grep.lines_from(file.content or "", arguments.line, READ_CHARS)
        return ToolReply(block("file", text, path=file.path, version=str(file.version)) + more)


class GrepFiles(_FileTool[GrepArguments]):
    name = "grep_files"
    description = "Find the lines of files that match."
    arguments = GrepArguments
    only_reads = True

    def run(self, arguments: GrepArguments, call: ToolCall) -> ToolReply:
        files = self._files.all().filter(path__startswith=storable(arguments.under).lstrip("/"))
        texts = ((file.path, file.content or "") for file in files)
        return ToolReply(grep.as_text(*grep.grep(arguments.pattern, texts)))


class WriteArguments(PathArguments):
    content: Verbatim
    append: bool = Field(False, description="Add to its end, creating it if need be.")
    version: int = Field(0, description="To replace a file: the version that you read.")


class WriteFile(_FileTool[WriteArguments]):
    name = "write_file"
    description = (
        "Write a file. When the user states a lasting preference or business fact, append it as one line to "
        "memory/preferences.md or memory/business.md: you will be shown those in later conversations."
    )
    arguments = WriteArguments

    def run(self, arguments: WriteArguments, call: ToolCall) -> ToolReply:
        where = (self._files, arguments.path, arguments.content)
        if arguments.append:
            return self._change(call, lambda by: actions.append(*where, by))
        return self._change(call, lambda by: actions.write(*where, version=arguments.version, by=by))


class EditArguments(PathArguments):
    old: Verbatim = Field(min_length=1, description="Text that occurs exactly once.")
    new: Verbatim


class EditFile(_FileTool[EditArguments]):
    name = "edit_file"
    description = "Replace a piece of a file."
    arguments = EditArguments

    def run(self, arguments: EditArguments, call: ToolCall) -> ToolReply:
        return self._change(
            call, lambda by: actions.edit(self._files, arguments.path, arguments.old, arguments.new, by)
        )


class DeleteFile(_FileTool[PathArguments]):
    name = "delete_file"
    description = "Delete a file. The user can restore it."
    arguments = PathArguments

    def run(self, arguments: PathArguments, call: ToolCall) -> ToolReply:
        return self._change(call, lambda by: actions.delete_reversibly(self._files, arguments.path, by))


FILE_TOOLS = (ListFiles, ReadFile, GrepFiles, WriteFile, EditFile, DeleteFile)

"""The agent's hands on files: the asking member's, this conversation's, and to read, the tenant's."""

import re
from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated, ClassVar, Literal, TypeVar
from uuid import UUID

from pydantic import Field, StringConstraints

from agents.harness.blocks import block
from agents.harness.gate import Gate, GatedTool
from agents.harness.results import Found
from agents.harness.tools import A, Arguments, Tool, ToolCall, ToolReply
from agents.tools.read_upload import read_upload
from agents.tools.shelf import Shelf
from workspace.common import grep
from workspace.common.text import storable
from workspace.files import actions
from workspace.files.actions import AgentCall
from workspace.files.models import File
from workspace.files.reading import SHARED, Files
from workspace.runtime.stop import Stop

READ_CHARS = 8000
#: A transaction that commits only while this step is still the run's.
Owning = Callable[[], AbstractContextManager[object]]
Verbatim = Annotated[str, StringConstraints(strip_whitespace=False)]


class _FileTool(Tool[A]):
    def __init__(self, files: Files, run_id: UUID, owning: Owning, gate: Gate) -> None:
        self._files, self._run_id, self._owning, self.gate = files, run_id, owning, gate


class PathArguments(Arguments):
    path: str


class ReadArguments(PathArguments):
    line: int = Field(1, ge=1, description="Where to start.")
    page: int = Field(1, ge=1, description="Instead, for an attachment.")


class ReadFile(Tool[ReadArguments]):
    name = "read_file"
    description = "Read a file with its version; or, by its id such as f1, an attached PDF or text."
    arguments = ReadArguments
    only_reads = True

    def __init__(self, files: Files, shelf: Shelf, stop: Stop) -> None:
        self._files, self._shelf, self._stop = files, shelf, stop

    def run(self, arguments: ReadArguments, call: ToolCall) -> ToolReply | Found:
        if re.fullmatch(r"f\d+", arguments.path):
            return read_upload(self._shelf, arguments.path, arguments.page, self._stop)
        file = self._files.get(arguments.path)
        text, more = grep.lines_from(file.content or "", arguments.line, READ_CHARS)
        return ToolReply(block("file", text, path=file.path, version=str(file.version)) + more)


class FindArguments(Arguments):
    pattern: str = Field("", description="A regular expression, to get matching lines instead of a list.")
    under: str = Field("", description="Only paths that start with this.")


class FindFiles(_FileTool[FindArguments]):
    name = "find_files"
    description = (
        "List or grep files. Those under scratch/ last for this conversation, those under shared/ belong to "
        "the whole company (changing one needs an admin's approval), and all others are this user's own."
    )
    arguments = FindArguments
    only_reads = True

    def run(self, arguments: FindArguments, call: ToolCall) -> ToolReply:
        files = self._files.all().filter(path__startswith=storable(arguments.under).lstrip("/"))
        if arguments.pattern:
            texts = ((file.path, file.content or "") for file in files)
            return ToolReply(grep.as_text(*grep.grep(arguments.pattern, texts)))
        listed = "\n".join(f"{path} ({size} bytes)" for path, size in files.values_list("path", "size"))
        return ToolReply(listed or "There are no files.")


P = TypeVar("P", bound=PathArguments)


class _Changing(_FileTool[P], GatedTool[P]):
    needs_admin = True
    shared_risk: ClassVar[Literal["medium", "high"]] = "medium"

    @abstractmethod
    def change(self, arguments: P, by: AgentCall) -> File: ...

    def risk(self, arguments: P) -> Literal["medium", "high"] | None:
        return self.shared_risk if Files.spell(arguments.path).startswith(f"{SHARED}/") else None

    def summarize(self, arguments: P) -> str:
        return "Every member's conversations are given this file."

    def act(self, arguments: P, call: ToolCall) -> ToolReply:
        with self._owning():  # The gate lets a change to a shared file get here only once it is approved.
            file = self.change(
                arguments, AgentCall(self._run_id, call.id, approved=bool(self.risk(arguments)))
            )
        done = "Deleted" if file.content is None else f"Saved version {file.version} of"
        return ToolReply(f"{done} `{file.path}`.", data={"file": file.path, "version": file.version})


class WriteArguments(PathArguments):
    content: Verbatim
    append: bool = Field(False, description="Add to its end, creating it if need be.")
    version: int = Field(0, description="To replace a file: the version that you read.")


class WriteFile(_Changing[WriteArguments]):
    name = "write_file"
    description = (
        "Write a file. When the user states a lasting preference or business fact, append it as one line to "
        "memory/preferences.md or memory/business.md: you will be shown those in later conversations."
    )
    arguments = WriteArguments

    def change(self, arguments: WriteArguments, by: AgentCall) -> File:
        if arguments.append:
            return actions.append(self._files, arguments.path, arguments.content, by)
        return actions.write(self._files, arguments.path, arguments.content, version=arguments.version, by=by)


class EditArguments(PathArguments):
    old: Verbatim = Field(min_length=1, description="Text that occurs exactly once.")
    new: Verbatim


class EditFile(_Changing[EditArguments]):
    name = "edit_file"
    description = "Replace a piece of a file."
    arguments = EditArguments

    def change(self, arguments: EditArguments, by: AgentCall) -> File:
        return actions.edit(self._files, arguments.path, arguments.old, arguments.new, by)


class DeleteFile(_Changing[PathArguments]):
    name = "delete_file"
    description = "Delete a file. The user can restore it."
    arguments = PathArguments
    shared_risk = "high"

    def change(self, arguments: PathArguments, by: AgentCall) -> File:
        return actions.delete_reversibly(self._files, arguments.path, by)


FILE_TOOLS = (FindFiles, WriteFile, EditFile, DeleteFile)

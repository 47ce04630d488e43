from django.conf import settings
from pydantic import Field

from agents.harness.blocks import block
from agents.harness.results import Found
from agents.harness.tools import Arguments, Tool, ToolCall
from agents.tools.shelf import Shelf
from workspace.artifacts import documents
from workspace.artifacts.names import ending_of
from workspace.artifacts.reading import open_file
from workspace.errors import Problem
from workspace.provenance import Provenance
from workspace.stop import Stop


class ReadUploadArguments(Arguments):
    file: str
    page: int = Field(1, ge=1)


class ReadUpload(Tool[ReadUploadArguments]):
    name = "read_upload"
    description = "Read an attached PDF or text file, such as f1, as a citable result."
    arguments = ReadUploadArguments
    only_reads = True

    def __init__(self, shelf: Shelf, stop: Stop) -> None:
        self._shelf, self._stop = shelf, stop

    def run(self, arguments: ReadUploadArguments, call: ToolCall) -> Found:
        file = self._shelf.find(arguments.file)
        if (ending := ending_of(file.name)) not in (*documents.TEXTS, "pdf", "csv", "tsv"):
            raise Problem(f"{file.ref} is not a PDF or text. If it is a table, read its result.")
        if file.size > settings.DESCANT_UPLOAD_BYTES:
            raise Problem(
                f"{file.ref} is too large to read: the limit is {settings.DESCANT_UPLOAD_BYTES:,} bytes."
            )
        with open_file(file) as content:
            if ending == "pdf":
                pages, count = documents.pdf_pages(content, arguments.page, self._stop)
            else:
                pages, count = documents.text_pages(content.read(), arguments.page)
        shown = [
            block("upload", text or "(No text. It may be a scan.)", id=file.ref, page=f"{number} of {count}")
            for number, text in pages.items()
        ]
        return Found(
            source=file.name,
            query={"file": file.ref, "page": arguments.page},
            columns=["text"],
            rows=[[text] for text in pages.values()],
            shown="\n".join(shown),
            # A file that a run made holds whatever its model had written into it.
            provenance=Provenance(unbacked_count=True, unbacked_columns=(0,) if file.run_id else ()),
        )

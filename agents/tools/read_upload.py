from django.conf import settings

from agents.harness.blocks import block
from agents.harness.results import Found
from agents.tools.shelf import Shelf
from workspace.artifacts import documents
from workspace.artifacts.names import ending_of
from workspace.artifacts.reading import open_file
from workspace.common.errors import Problem
from workspace.common.provenance import Provenance
from workspace.runtime.stop import Stop


def read_upload(shelf: Shelf, ref: str, page: int, stop: Stop) -> Found:
    """An attached PDF or text file, as a citable result."""
    file = shelf.find(ref)
    if (ending := ending_of(file.name)) not in (*documents.TEXTS, "pdf", "csv", "tsv"):
        raise Problem(f"{file.ref} is not a PDF or text. If it is a table, read its result.")
    if file.size > settings.DESCANT_UPLOAD_BYTES:
        raise Problem(
            f"{file.ref} is too large to read: the limit is {settings.DESCANT_UPLOAD_BYTES:,} bytes."
        )
    with open_file(file) as content:
        if ending == "pdf":
            pages, count = documents.pdf_pages(content, page, stop)
        else:
            pages, count = documents.text_pages(content.read(), page)
    shown = [
        block("upload", text or "(No text. It may be a scan.)", id=file.ref, page=f"{number} of {count}")
        for number, text in pages.items()
    ]
    return Found(
        source=file.name,
        query={"file": file.ref, "page": page},
        columns=["text"],
        rows=[[text] for text in pages.values()],
        shown="\n".join(shown),
        # A file that a run made holds whatever its model had written into it.
        provenance=Provenance(unbacked_count=True, unbacked_columns=(0,) if file.run_id else ()),
    )

"""Tells the brain of the conversation's files, and makes results of uploaded tables."""

import json

from agents.harness.blocks import block
from agents.harness.results import Found
from agents.models import Run
from agents.runs.results import usable_by
from workspace.artifacts import documents, reading
from workspace.artifacts.models import Artifact, UploadedTable
from workspace.artifacts.names import ending_of
from workspace.common.text import counted, digest, shorten

MADE_FILES = 20
SHOWN_ROWS = 3


def news(run: Run) -> tuple[dict[str, str], list[Found]]:
    """A block for each file, by name, and the tables that no result holds yet."""
    if not (files := reading.all_in_conversation(run.member, run.conversation_id)):
        return {}, []
    uploads = [file for file in files if not file.run_id]
    made = [file for file in files if file.run_id][-MADE_FILES:]
    blocks = {
        f"file:{file.ref}": block("upload", _use_of(file), id=file.ref, name=file.name) for file in uploads
    }
    if made:
        listed = ", ".join(f"[{file.ref}] {file.name}" for file in made)
        blocks["files"] = block("files_made", listed)
    tables = {digest("upload", file.pk): file for file in uploads if "columns" in file.details}
    stored = usable_by(run).filter(fingerprint__in=tables)
    for fingerprint in stored.values_list("fingerprint", flat=True):
        tables.pop(fingerprint, None)
    waiting = UploadedTable.objects.filter(artifact__in=tables.values()).select_related("artifact")
    return blocks, [_as_found(table) for table in waiting.order_by("artifact__number")]


def _use_of(file: Artifact) -> str:
    if "columns" in file.details:
        use = "The user attached this table. The result of the same name has all its rows, for `combine` to join or sum."
        return "\n".join([use, *file.details["notes"]])
    if ending_of(file.name) in (*documents.TEXTS, "pdf", "csv", "tsv"):
        return "The user attached this. `read_file` gives its text."
    return "The user attached this. You can't see or hear it, but tools that take a file take its id."


def _as_found(table: UploadedTable) -> Found:
    file = table.artifact
    first = [shorten(json.dumps(row, ensure_ascii=False), 400) for row in table.rows[:SHOWN_ROWS]]
    columns = shorten(json.dumps(table.columns, ensure_ascii=False), 2000)
    return Found(
        source=file.name,
        query={"file": file.ref},
        columns=table.columns,
        rows=table.rows,
        queried_at=file.created_at,
        fingerprint=digest("upload", file.pk),
        shown="\n".join([f"{counted(len(table.rows), 'row')}, which start:", columns, *first]),
    )

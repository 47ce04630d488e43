"""What a member may attach. A file is checked as it arrives, while they can still mend it."""

import hashlib
import io
from typing import Any
from uuid import UUID

import filetype
from django.utils.translation import gettext_noop

from workspace.artifacts import actions, documents, reading
from workspace.artifacts.models import Artifact, UploadedTable
from workspace.artifacts.names import TYPES, ending_of, safe_name
from workspace.artifacts.tables import preview as previews
from workspace.artifacts.tables.common import Options, Unreadable
from workspace.artifacts.tables.decoding import decoded
from workspace.artifacts.tables.reading import read_table
from workspace.common.errors import Problem
from workspace.common.text import digest
from workspace.tenants.models import Member

TABLES = ("csv", "tsv", "xlsx")
ACCEPTED = [ending for ending in TYPES if ending != "svg"]
#: Each takes room in the brain's briefing.
PER_CONVERSATION = 20


def accept(
    member: Member,
    conversation_id: UUID,
    name: str,
    data: bytes,
    options: Options | None,
    owning: actions.Owning,
) -> Artifact:
    """The same file, sent again, is stored once."""
    if (ending := ending_of(name := safe_name(name))) not in ACCEPTED:
        message = gettext_noop("The file's name must end in one of: {endings}.")
        raise Problem(message.format(endings=", ".join(ACCEPTED)), code="unsupported_type", status=415)
    if not data:
        raise Unreadable(gettext_noop("The file is empty."))
    key = digest(name, hashlib.sha256(data).hexdigest(), options and options.given())
    if earlier := actions.saved(member, conversation_id, None, key):
        return earlier
    if reading.of_conversation(member, conversation_id).filter(run_id=None).count() >= PER_CONVERSATION:
        message = f"A conversation can have {PER_CONVERSATION} uploads. Delete one, or start another."
        raise Problem(message, code="quota_exceeded", status=413)
    actions.check_room(member, conversation_id, len(data))
    stored = None
    if ending in TABLES and options:
        table = read_table(data, ending, options)
        details = {"columns": table.columns, "rows": len(table.rows), "notes": table.notes}
        details |= {"options": given} if (given := options.given()) else {}
        stored = UploadedTable(columns=table.columns, rows=table.rows)
    else:
        details = _checked(data, ending)
    content = io.BytesIO(data)
    return actions.save(
        member, conversation_id, None, name, content, key=key, owning=owning, details=details, table=stored
    )


def preview(name: str, data: bytes, options: Options) -> dict[str, Any]:
    """How `accept` would read a table. Nothing is stored."""
    if (ending := ending_of(safe_name(name))) not in TABLES:
        message = f"Only a table has a preview. Its name must end in one of: {', '.join(TABLES)}."
        raise Problem(message, code="unsupported_type", status=415)
    if not data:
        raise Unreadable(gettext_noop("The file is empty."))
    return previews.preview(data, ending, options)


def _checked(data: bytes, ending: str) -> dict[str, Any]:
    if ending == "pdf":
        return {"pages": documents.count_pages(io.BytesIO(data))}
    if ending in documents.TEXTS:
        decoded(data)
    elif ending not in TABLES:
        # Sound and video share containers, so only a picture has to be one.
        wanted = "image" if TYPES[ending].startswith("image/") else ("audio", "video")
        if not (filetype.guess_mime(data) or "").startswith(wanted):
            raise Unreadable(f"The file's name ends in .{ending}, but its content is something else.")
    return {}

"""What a member may attach. A file is checked as it arrives, while they can still mend it."""

import hashlib
import io
from typing import Any
from uuid import UUID

import filetype
from django.db.models import Value
from django.utils.translation import gettext_noop

from workspace.artifacts import actions, documents, inspecting, readers, reading
from workspace.artifacts.models import Artifact, UploadedTable
from workspace.artifacts.names import TYPES, ending_of, safe_name
from workspace.artifacts.tables import preview as previews
from workspace.artifacts.tables.common import Options, Unreadable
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
    stored, details = None, dict[str, Any]()
    if ending in TABLES and options:
        details, rows = readers.run(member.tenant_id, inspecting.table, data, ending, options)
        stored = UploadedTable(columns=details["columns"], rows=Value(rows))
    elif ending in ("pdf", *documents.TEXTS):
        details = readers.run(member.tenant_id, inspecting.document, data, ending)
    elif ending not in TABLES:
        _check_media(data, ending)
    content = io.BytesIO(data)
    return actions.save(
        member, conversation_id, None, name, content, key=key, owning=owning, details=details, table=stored
    )


def preview(member: Member, name: str, data: bytes, options: Options) -> dict[str, Any]:
    """How `accept` would read a table. Nothing is stored."""
    if (ending := ending_of(safe_name(name))) not in TABLES:
        message = f"Only a table has a preview. Its name must end in one of: {', '.join(TABLES)}."
        raise Problem(message, code="unsupported_type", status=415)
    if not data:
        raise Unreadable(gettext_noop("The file is empty."))
    return readers.run(member.tenant_id, previews.preview, data, ending, options)


def _check_media(data: bytes, ending: str) -> None:
    # Sound and video share containers, so only a picture has to be one.
    wanted = "image" if TYPES[ending].startswith("image/") else ("audio", "video")
    if not (filetype.guess_mime(data) or "").startswith(wanted):
        raise Unreadable(f"The file's name ends in .{ending}, but its content is something else.")

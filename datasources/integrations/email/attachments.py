from collections.abc import Iterable

from datasources.integrations.email.sending import Attachment
from workspace.artifacts.models import Artifact
from workspace.artifacts.names import type_of
from workspace.artifacts.reading import open_file

#: Encoded, it stays under the 25 MB that most mail servers take.
ATTACHED_BYTES = 15 * 2**20


def attachments_that_fit(files: Iterable[Artifact]) -> list[tuple[Artifact, Attachment]]:
    attachments, room = [], ATTACHED_BYTES
    for file in files:
        if file.size <= room:
            room -= file.size
            with open_file(file) as content:
                attachments.append((file, Attachment(file.name, content.read(), type_of(file.name))))
    return attachments

"""Copies a prediction's files to our own storage, since Replicate keeps them for only an hour."""

import base64
import tempfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import filetype
from django.conf import settings

from datasources.integrations.errors import NotSent, Unreachable
from datasources.integrations.media.fetching import fetch
from datasources.integrations.media.models import Prediction
from workspace.artifacts import actions as artifacts
from workspace.artifacts.models import Artifact
from workspace.artifacts.names import TYPES

MAX_FILES = 4


def copy(output: Any, row: Prediction, base: str, owning: artifacts.Owning) -> None:
    if not (urls := list(islice(_urls_in(output), MAX_FILES))):
        raise NotSent("The prediction succeeded, but gave no file, or its file has expired.")
    for at, url in enumerate(urls):
        if _saved(row, at):
            continue
        with tempfile.TemporaryFile() as content:
            _download(url, content, trusted=url.startswith(f"{base}/"))
            content.seek(0)
            kind = filetype.guess(content.read(8192))
            if not (kind and TYPES.get(kind.extension, "").startswith(("image/", "video/"))):
                raise NotSent("What the model made is not an image or a video.")
            content.seek(0)
            where = row.member, row.conversation_id, row.run_id
            artifacts.save(
                *where, f"{row.name}.{kind.extension}", content, key=f"{row.file_key} {at}", owning=owning
            )


def files_of(row: Prediction) -> list[Artifact]:
    return [file for at in range(MAX_FILES) if (file := _saved(row, at))]


def _saved(row: Prediction, at: int) -> Artifact | None:
    return artifacts.saved(row.member, row.conversation_id, row.run_id, f"{row.file_key} {at}")


def _urls_in(output: Any, depth: int = 0) -> Iterator[str]:
    """Each model has its own shape: a URL, a list or an object."""
    if isinstance(output, str) and output.startswith(("https://", "http://", "data:")):
        yield output
    elif isinstance(output, list | dict) and depth < 5:
        for each in output.values() if isinstance(output, dict) else output:
            yield from _urls_in(each, depth + 1)


def _download(url: str, into: IO[bytes], *, trusted: bool) -> None:
    if url.startswith("data:"):
        try:
            into.write(base64.b64decode(url.partition(",")[2]))
        except ValueError:
            raise NotSent("The model's file is garbled.") from None
    elif not (head := fetch(url, into, settings.DESCANT_FILE_BYTES, trusted=trusted)).is_success:
        failure = Unreachable if head.is_server_error or head.status_code == 429 else NotSent
        raise failure(f"The model's file could not be fetched: HTTP {head.status_code}.")

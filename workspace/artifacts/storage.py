"""The bytes: on the local disk, or in an S3 bucket."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from django.core.files import File
from django.core.files.storage import FileSystemStorage, storages

from workspace.common.errors import Problem

logger = logging.getLogger(__name__)


class StorageDown(Problem):
    code = "storage_unavailable"
    status = 503


@contextmanager
def _storage() -> Iterator[Any]:
    try:
        yield storages["artifacts"]
    except Exception as error:  # boto3 is optional, so its errors can't be named here.
        logger.warning("The file storage failed: %s: %s", type(error).__name__, error)
        raise StorageDown("The file storage is unavailable. The server's log says why.") from None


def write(path: str, content: IO[bytes]) -> None:
    with _storage() as storage:
        storage.save(path, File(content))


def read(path: str) -> IO[bytes]:
    """Seekable, so from S3 it is a temporary copy."""
    with _storage() as storage:
        return cast(IO[bytes], storage.open(path).file)


def stream(path: str, start: int = 0) -> IO[bytes]:
    """Not seekable, and nothing is copied first."""
    with _storage() as storage:
        if _is_local(storage):
            (content := storage.open(path).file).seek(start)
        else:
            content = _object(storage, path).get(**({"Range": f"bytes={start}-"} if start else {}))["Body"]
        return cast(IO[bytes], content)


def remove(path: str) -> None:
    with _storage() as storage:
        storage.delete(path)


def _is_local(storage: Any) -> bool:
    return isinstance(storage, FileSystemStorage)


def _object(storage: Any, path: str) -> Any:
    return storage.bucket.Object(f"{storage.location}/{path}".lstrip("/"))

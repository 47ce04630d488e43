"""Keeps what is worked out from a reader's pages until one of them changes."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from cachetools import LRUCache
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from workspace.db.compiled import compiled
from workspace.knowledge.models import Page
from workspace.knowledge.reading import Reader

T = TypeVar("T")


class KeptUntilChanged(Generic[T]):
    def __init__(self, read: Callable[[Reader], T], readers: int) -> None:
        self._read, self._lock = read, threading.Lock()
        self._kept: LRUCache[Reader, tuple[object, T]] = LRUCache(readers)

    def __call__(self, reader: Reader) -> T:
        version = _version.first(reader=reader)
        with self._lock:
            if (kept := self._kept.get(reader)) and kept[0] == version:
                return kept[1]
        fresh = self._read(reader)
        if _version.first(reader=reader) == version:  # Deleting a new page brings the old version back.
            with self._lock:
                self._kept[reader] = version, fresh
        return fresh


@compiled
def _version(*, reader: Reader) -> QuerySet[Page, Any]:
    """Any write gives a row a new `xmin` or `ctid`, and a page is saved whenever its chunks are."""
    version = RawSQL("sum(hashtextextended(xmin::text || ctid::text, 0)) OVER ()", [])
    return reader.pages.annotate(version=version).values_list("version")[:1]

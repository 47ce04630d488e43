"""Samples the tables that a tenant is about to read, on other threads, so that the wait for them is bounded."""

import logging
import threading
import time
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

from django.db import IntegrityError
from django.db.models import Q

from agents.wiki.outline import outline_of
from agents.wiki.sampling import Due, due_samples, sample
from datasources.stores.errors import StoreError
from datasources.stores.scopes import Scope
from workspace.common.errors import Problem
from workspace.knowledge.ranking import Hit
from workspace.knowledge.reading import Reader

logger = logging.getLogger(__name__)

WAIT_SECONDS = 1.5
TABLE_SECONDS = 2.5
#: A table that has queued for longer is left to its next use, or to upkeep.
QUEUE_SECONDS = 5

_pool = ThreadPoolExecutor(4, thread_name_prefix="descant-sampling")
_lock = threading.Lock()
#: By stamp and path, with when each was asked for.
_under_way: dict[tuple[str, str], tuple[float, Future[None]]] = {}


def look_up(scopes: Sequence[Scope], paths: Collection[str], seconds: float = WAIT_SECONDS) -> None:
    """Returns once these pages have their samples, or after `seconds`. Sampling goes on meanwhile."""
    wanted = (
        [(scope, due) for scope in scopes for due in due_samples(scope, Q(path__in=paths))] if paths else []
    )
    if started := [_start(scope, due) for scope, due in wanted]:
        # Whoever comes later doesn't start the wait for a slow table again.
        deadline = max(asked for asked, _ in started) + seconds
        wait([future for _, future in started], max(0, deadline - time.monotonic()))


def look_up_tables(reader: Reader, scopes: Sequence[Scope], hits: Sequence[Hit]) -> None:
    if hits:
        look_up(scopes, outline_of(reader).unsampled.intersection(hit.path for hit in hits))


def read_page(reader: Reader, scopes: Sequence[Scope], name: str) -> tuple[str, str]:
    """As `Reader.read`."""
    path, text = reader.read(name)
    if path not in outline_of(reader).unsampled:
        return path, text
    look_up(scopes, [path])
    return reader.read(path)


def _start(scope: Scope, due: Due) -> tuple[float, Future[None]]:
    with _lock:
        if (key := (scope.stamp, due.path)) not in _under_way:
            now = time.monotonic()
            _under_way[key] = now, _pool.submit(_sample, scope, due, now)
        return _under_way[key]


def _sample(scope: Scope, due: Due, asked: float) -> None:
    try:
        if time.monotonic() - asked < QUEUE_SECONDS:
            sample(scope, due, TABLE_SECONDS)
    except (StoreError, Problem, IntegrityError) as error:  # The last, if the tenant has just been removed.
        logger.info("Could not sample `%s` of `%s`: %s", due.table, scope.source.name, error)
    except Exception:  # Nobody may be waiting to hear of it.
        logger.exception("Sampling `%s` of `%s` failed", due.table, scope.source.name)
    finally:
        with _lock:
            del _under_way[scope.stamp, due.path]

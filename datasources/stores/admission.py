"""No source is queried under a policy that hasn't been proved, and no column is shown that wasn't admitted."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Any
from uuid import UUID

from datasources.stores import actions
from datasources.stores.kinds import survey_class, url_of
from datasources.stores.models import Access, Source
from datasources.stores.policy import Policy
from datasources.stores.survey.proof import Proof, prove
from datasources.stores.survey.reader import Progress, Reader
from workspace.runtime.stop import Stop

#: How many tenants' keys a proof is given, for tables that show rows to one at a time.
KEYS_FOR_A_PROOF = 100
_POLL_SECONDS = 0.05

_lock = threading.Lock()
_provers = ThreadPoolExecutor(2, thread_name_prefix="descant-proof")
#: By the version of the source.
_under_way: dict[UUID, Future[Proof]] = {}


def examine(
    kind: str, url: str, policy: Policy, keys: Sequence[Any], progress: Progress = lambda step: None
) -> Proof:
    """Raises a StoreError if the store can't be read."""
    with closing(survey_class(kind)(url, policy, keys)) as survey:
        return prove(policy, Reader(survey, progress))


def some_keys(source_name: str) -> list[Any]:
    accesses = Access.objects.filter(source__name=source_name, key__isnull=False).order_by("id")
    return list(accesses.values_list("key", flat=True)[:KEYS_FOR_A_PROOF])


def proved(source: Source, stop: Stop | None = None) -> Source:
    """Proves a source that was down when its policy was saved. A proof outlives a caller that is stopped."""
    if source.proof is not None:
        return source
    arguments = source.kind, url_of(source), Policy.model_validate(source.policy), some_keys(source.name)
    with _lock:
        if not (proving := _under_way.get(source.version)):
            proving = _under_way[source.version] = _provers.submit(examine, *arguments)
    while not wait([proving], _POLL_SECONDS).done:
        if stop:
            stop.check()
    try:
        return proved(actions.record_late_proof(source, proving.result()), stop)
    finally:
        with _lock:
            _under_way.pop(source.version, None)

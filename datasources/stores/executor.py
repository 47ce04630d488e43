"""The only way to a store's rows: guard, circuit breaker, a share of the connections, limits and audit."""

import json
import time
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.conf import settings

from datasources.stores.admission import proved
from datasources.stores.breaker import WHOLE_SOURCE, Breaker
from datasources.stores.errors import Refused, StoreError, Unavailable
from datasources.stores.kinds import store_of
from datasources.stores.protocol import Limits, Preparing, Rows, Sample, Sink, Streaming
from datasources.stores.scopes import Scope, scope_of
from datasources.stores.servers import a_turn_at
from workspace.common.text import shorten, storable
from workspace.db.statements import update
from workspace.runtime.stop import Stop, Stopped
from workspace.tenants.actions import audit

AUDITED_CHARS = 100_000
WAIT_BEYOND_A_QUERY_SECONDS = 5


def run_query(
    scope: Scope,
    query: Any,
    *,
    max_rows: int | None = None,
    stop: Stop | None = None,
    run_id: UUID | None = None,
    into: Sink | None = None,
    actor: str = "",
) -> Rows:
    """Raises a StoreError or Stopped. The audit log names `actor`, or else the scope's member.

    With `into`, the rows go there, and what is returned tells only whether they were cut.
    """
    limits = Limits(
        rows=max_rows or settings.DESCANT_QUERY_ROWS,
        bytes=settings.DESCANT_QUERY_BYTES,
        seconds=settings.DESCANT_EXPORT_SECONDS if into else settings.DESCANT_QUERY_SECONDS,
    )
    # Written first, so that a query which takes the process down still leaves a trace.
    entry = audit(
        scope.member,
        "query",
        scope.source.name,
        actor=actor,
        run_id=run_id,
        outcome="started",
        detail={"query": _text_of(query)},
    )
    started = time.monotonic()
    entry.outcome = "error"
    try:
        rows = _guard_and_execute(scope, query, limits, stop or Stop(), into)
        entry.outcome = "ok"
        entry.detail |= {"rows": into.count if into else len(rows.rows), "truncated": rows.truncated}
        return rows
    except StoreError as error:
        entry.outcome = "unavailable" if isinstance(error, Unavailable) else error.code
        entry.detail["error"] = str(error)
        raise
    except Stopped:
        entry.outcome = "stopped"
        raise
    finally:
        entry.detail["ms"] = round((time.monotonic() - started) * 1000, 1)
        update(entry, outcome=entry.outcome, detail=entry.detail)


def expect_query(scope: Scope) -> None:
    """Lets the store get ready while a model writes the query."""
    with suppress(StoreError):
        if isinstance(store := store_of(scope.source), Preparing):
            store.prepare()


def _guard_and_execute(scope: Scope, query: Any, limits: Limits, stop: Stop, into: Sink | None) -> Rows:
    breaker = Breaker(scope.source)
    with breaker.around([WHOLE_SOURCE]):
        if scope.source.proof is None:
            proved(scope.source, stop)
            scope = scope_of(scope.member, scope.source.name)
        store = scope.store
        guarded = store.guard(query, scope)
    if withheld := sorted(guarded.tables.intersection(scope.source.proof["withheld"])):
        raise Refused(
            f"{withheld[0]} can't be queried: its rule has not passed the proof that keeps tenants' rows apart. "
            "An administrator can find the cause with `descant doctor`."
        )
    # Longer than a query may run, so that it outwaits those that are running now.
    patience = settings.DESCANT_QUERY_SECONDS + WAIT_BEYOND_A_QUERY_SECONDS
    with breaker.around(guarded.tables), a_turn_at(store.server, scope.tenant_id, patience, stop):
        if into and isinstance(store, Streaming):
            return Rows([], [], store.stream(guarded, limits, stop, into))
        found = store.execute(guarded, limits, stop)
    if into:
        return Rows([], [], not all(into.add(found.columns, row) for row in found.rows) or found.truncated)
    return found


def _text_of(query: Any) -> str:
    if isinstance(query, Sample):
        return f"(a sample of the fields of {query.table})"
    try:
        return shorten(storable(query if isinstance(query, str) else json.dumps(query)), AUDITED_CHARS)
    except RecursionError:
        raise Refused("The query is nested too deeply.") from None

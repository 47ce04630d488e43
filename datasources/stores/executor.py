"""The only way to a store's rows: access check, guard, circuit breaker, limits and audit."""

import json
import time
from contextlib import suppress
from copy import copy
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.conf import settings

from datasources.stores.admission import proved
from datasources.stores.breaker import WHOLE_SOURCE, Breaker
from datasources.stores.errors import Refused, StoreError, Unavailable
from datasources.stores.kinds import store_of
from datasources.stores.models import Access, Source
from datasources.stores.protocol import Limits, Preparing, Rows, Sample, Scope, Sink, Streaming
from datasources.stores.provenance import provenance_of
from workspace.common.errors import NotFound
from workspace.common.provenance import Provenance
from workspace.common.text import digest, shorten, storable
from workspace.db.statements import execute, release_connection, update
from workspace.runtime.stop import Stop, Stopped
from workspace.tenants.actions import audit
from workspace.tenants.eras import era_of
from workspace.tenants.models import Member, Tenant

AUDITED_CHARS = 100_000
# Any write gives a row a new `xmin` or `ctid`. So a change is seen at once, and a policy is read only then.
_VERSIONS = f"""
    SELECT access.xmin, access.ctid, source.xmin, source.ctid, source.version
    FROM {Access._meta.db_table} access JOIN {Source._meta.db_table} source ON source.id = source_id
    WHERE tenant_id = %s ORDER BY access.id
"""


def accesses_of(tenant: Tenant) -> list[Access]:
    accesses = list(map(copy, _accesses(tenant.pk, tuple(execute(_VERSIONS, [tenant.pk])))))
    for access in accesses:
        access.tenant = tenant
    # `apply` keeps these apart; checking again costs nothing, and a mistake would be a leak.
    return [
        access
        for access in accesses
        if (owner := access.source.policy.get("owner")) == tenant.slug
        or (not owner and access.key is not None)
    ]


@lru_cache(256)
def _accesses(tenant_id: int, versions: object) -> list[Access]:
    return list(Access.objects.filter(tenant=tenant_id).select_related("source").order_by("source__name"))


def access_to(tenant: Tenant, source: str) -> Access:
    accesses = {access.source.name: access for access in accesses_of(tenant)}
    if source not in accesses:
        choice = f"Sources: {', '.join(accesses)}." if accesses else "No source is connected."
        raise NotFound(f"There is no source `{shorten(storable(source), 80)}`. {choice}")
    return accesses[source]


def run_query(
    member: Member,
    source: str,
    query: Any,
    *,
    max_rows: int | None = None,
    stop: Stop | None = None,
    run_id: UUID | None = None,
    into: Sink | None = None,
) -> Rows:
    """Run a query as the member's tenant. Raises NotFound, a StoreError or Stopped.

    With `into`, the rows go there, and what is returned tells only whether they were cut.
    """
    return _run(member, access_to(member.tenant, source), query, max_rows, stop, run_id, into)


def run_and_trace(
    member: Member, source: str, query: Any, *, max_rows: int, stop: Stop, run_id: UUID
) -> tuple[Rows, Provenance]:
    """As `run_query`, and says which cells the query's author chose."""
    access = access_to(member.tenant, source)
    rows = _run(member, access, query, max_rows, stop, run_id, None)
    return rows, provenance_of(access.source.kind, query, rows.columns)


def _run(
    member: Member,
    access: Access,
    query: Any,
    max_rows: int | None,
    stop: Stop | None,
    run_id: UUID | None,
    into: Sink | None,
) -> Rows:
    limits = Limits(
        rows=max_rows or settings.DESCANT_QUERY_ROWS,
        bytes=settings.DESCANT_QUERY_BYTES,
        seconds=settings.DESCANT_EXPORT_SECONDS if into else settings.DESCANT_QUERY_SECONDS,
    )
    # Written first, so that a query which takes the process down still leaves a trace.
    entry = audit(
        member,
        "query",
        access.source.name,
        run_id=run_id,
        outcome="started",
        detail={"query": _text_of(query)},
    )
    started = time.monotonic()
    entry.outcome = "error"
    try:
        rows = _guard_and_execute(
            access, Scope(access.key, member.tenant.timezone), query, limits, stop or Stop(), into
        )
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


def expect_query(access: Access) -> None:
    """Lets the store get ready while a model writes the query."""
    with suppress(StoreError):
        if isinstance(store := store_of(access.source), Preparing):
            store.prepare()


def fingerprint(member: Member, source: str, query: Any, max_rows: int) -> str:
    """Equal only for the same query by the same tenant under the same policy, with no pause or action between."""
    access, era = access_to(member.tenant, source), era_of(member.tenant_id)
    return digest(access.stamp, access.source.version, era, member.tenant.timezone, query, max_rows)


def _guard_and_execute(
    access: Access, scope: Scope, query: Any, limits: Limits, stop: Stop, into: Sink | None
) -> Rows:
    breaker = Breaker(access.source)
    with breaker.around([WHOLE_SOURCE]):
        source = proved(access.source, stop)
        release_connection()
        store = store_of(source)
        guarded = store.guard(query, scope)
    if withheld := sorted(guarded.tables.intersection(source.proof["withheld"])):
        raise Refused(
            f"{withheld[0]} can't be queried: its rule has not passed the proof that keeps tenants' rows apart. "
            "An administrator can find the cause with `descant doctor`."
        )
    with breaker.around(guarded.tables):
        release_connection()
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

"""Writes each tenant's own layer of the tables' pages, from its rows as the executor shows them."""

import logging
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import Q
from django.db.models.functions import Now

from agents.wiki.building import reader_of
from agents.wiki.findings import Findings
from agents.wiki.plans import Plan
from datasources.stores.breaker import CircuitOpen
from datasources.stores.errors import Unavailable
from datasources.stores.executor import run_query
from datasources.stores.probes import probes_of
from datasources.stores.protocol import Rows
from datasources.stores.scopes import Scope, scope_of
from workspace.common.errors import Conflict
from workspace.knowledge.actions import save_page
from workspace.knowledge.models import Page
from workspace.runtime.stop import Stop, Stopped
from workspace.tenants.models import Member

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Due:
    """A table whose sample is missing or old."""

    path: str
    table: str
    basis: str
    plan: Plan


def due_samples(scope: Scope, which: Q | None = None, older_than: datetime | None = None) -> list[Due]:
    """Those that are missing; with `older_than`, also the old and the unfinished. Open tables come first."""
    pages = reader_of(scope.tenant_id, [scope]).pages.filter(which or Q(), source=scope.source.name)
    good = pages.filter(layer=Page.Layer.SAMPLE)
    if older_than:
        good = good.filter(checked_at__gte=older_than, plan={})
    wanted = pages.filter(layer=Page.Layer.CATALOG).exclude(plan={}).exclude(path__in=good.values("path"))
    rows = wanted.order_by("path").values_list("path", "table", "basis", "plan")
    due = [Due(path, table, basis, Plan.model_validate(plan)) for path, table, basis, plan in rows]
    return sorted(due, key=lambda each: not each.plan.is_open)


def build_samples(
    scope: Scope, stop: Stop, seconds_each: float, older_than: datetime | None = None
) -> Counter[str]:
    """As many as there is time for, counted as `changed` and `unchanged`. Raises as `sample` does."""
    counts = Counter[str]()
    for due in due_samples(scope, older_than=older_than):
        if stop.reason:
            break
        counts["changed" if sample(scope, due, seconds_each) else "unchanged"] += 1
    return counts


def _run_as_descant(scope: Scope, stop: Stop, query: Any, **options: Any) -> Rows:
    """Sampling may have queued for a while, so the rights are read again."""
    if (current := scope_of(scope.member, scope.source.name)).stamp != scope.stamp:
        raise Conflict("The rights changed while it was being sampled.")
    return run_query(current, query, stop=stop, actor=Member.OPERATOR, **options)


def sample(scope: Scope, due: Due, seconds: float) -> bool:
    """Whether the page changed. Raises Unavailable if a source without a catalog of fields is down.

    A table that is slow or out of order gets a page all the same, marked as unfinished. So no turn waits for
    it again, and upkeep tries it later.
    """
    source, stop = scope.source, Stop(seconds)
    findings = Findings(due.table, due.plan, probes_of(source.kind))
    where = {"source": source.name, "table": due.table, "stamp": scope.stamp, "basis": due.basis}
    where["variant"] = scope.stamp if scope.has_group else ""
    unfinished = {}
    try:
        findings.look(partial(_run_as_descant, scope, stop))
    except CircuitOpen:
        return False  # Asking again costs nothing.
    except (Unavailable, Stopped) as error:
        if due.plan.is_open and not due.plan.open_columns and findings.fields is None:
            if isinstance(error, Unavailable) and not error.tables:
                raise
            return False  # Without its fields it can't be queried, so its next use tries again.
        logger.info("The sample of `%s` of `%s` is unfinished: %s", due.table, source.name, error)
        unfinished = due.plan.stored
        earlier = Page.objects.filter(tenant=scope.tenant_id, layer=Page.Layer.SAMPLE, plan={}, **where)
        if earlier.update(checked_at=Now()):  # An old page is better than a part of a new one.
            return False
    page = findings.page(source.name)
    return save_page(
        scope.tenant_id, due.path, Page.Layer.SAMPLE, page.text, page.passages, plan=unfinished, **where
    )

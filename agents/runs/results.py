"""A conversation's results, in PostgreSQL."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from agents.harness.results import Found, Result
from agents.models import Run, StoredResult
from agents.runs.durability.changes import Change
from agents.runs.durability.leases import Lease
from workspace.common.provenance import Provenance
from workspace.common.text import digest
from workspace.db.statements import execute, insert
from workspace.tenants.actions import audit

_STORED = ("source", "query", "columns", "rows", "truncated", "queried_at", "fingerprint")
_LATEST = f"""
    SELECT id FROM {StoredResult._meta.db_table}
    WHERE fingerprint = %s AND (run_id = %s AND rights = %s OR queried_at > %s)
    ORDER BY queried_at DESC LIMIT 1
"""


def load_result(conversation_id: UUID, result_id: str, covers: Callable[[str], bool]) -> Result | None:
    """`covers` is one of the reader's `Rights`' methods. A result that it refuses doesn't exist."""
    if not re.fullmatch(r"r[1-9][0-9]{0,8}", result_id):
        return None
    row = StoredResult.objects.filter(conversation_id=conversation_id, number=int(result_id[1:])).first()
    return as_result(row) if row and covers(row.rights) else None


def usable_by(run: Run) -> QuerySet[StoredResult]:
    """The results of its conversation that may still go to the model."""
    return StoredResult.objects.filter(run.member.rights.covering_now(), conversation_id=run.conversation_id)


def as_result(row: StoredResult) -> Result:
    stored = {name: getattr(row, name) for name in _STORED}
    return Result(id=f"r{row.number}", provenance=Provenance.model_validate(row.provenance), **stored)


def describe_result(result: Result, max_rows: int | None = None) -> dict[str, Any]:
    return {
        "id": result.id,
        "source": result.source,
        "query": result.query,
        "queried_at": result.queried_at.isoformat(),
        "columns": result.columns,
        "rows": result.rows[:max_rows],
        "row_count": len(result.rows),
        "truncated": result.truncated,
        **result.provenance.model_dump(
            mode="json", include={"basis", "metrics", "note"}, exclude_defaults=True
        ),
    }


class StepResults:
    """The results that a step reads and makes."""

    def __init__(self, lease: Lease) -> None:
        self._run = lease.run
        self._loaded: dict[str, Result] = {}
        self.saved: list[Result] = []

    def save(self, change: Change, found: Found) -> Result:
        """What this run has stored already keeps its id."""
        fingerprint = found.fingerprint or digest(found.source, found.query, found.rows)
        if not (row := self._latest(fingerprint, since=None)):
            change.last_result += 1
            row = StoredResult(
                conversation_id=change.conversation_id,
                number=change.last_result,
                run=self._run,
                rights=self._run.rights,
                provenance=found.provenance.model_dump(mode="json", exclude_defaults=True),
                saved_at=change.now,
                **{name: getattr(found, name) for name in _STORED} | {"fingerprint": fingerprint},
            )
            insert(row)
        result = self._loaded[f"r{row.number}"] = as_result(row)
        if result not in self.saved:
            self.saved.append(result)
        return replace(result, shown=found.shown, told=found.told, holds=found.holds)

    def get(self, result_id: str) -> Result | None:
        if result_id not in self._loaded:
            run = self._run
            if result := load_result(run.conversation_id, result_id, run.member.rights.covers_now):
                self._loaded[result_id] = result
        return self._loaded.get(result_id)

    def recent(self, fingerprint: str) -> Found | None:
        """A fingerprint names the scope, so any row that has it is this run's to read."""
        since = timezone.now() - timedelta(seconds=settings.DESCANT_RESULT_CACHE_SECONDS)
        if not (row := self._latest(fingerprint, since)):
            return None
        if row.run_id != self._run.id:
            text = row.query if isinstance(row.query, str) else json.dumps(row.query)
            detail = {"query": text, "rows": len(row.rows), "truncated": row.truncated, "ms": 0}
            audit(self._run.member, "query", row.source, run_id=self._run.id, outcome="cached", detail=detail)
        return as_result(row)

    def _latest(self, fingerprint: str, since: datetime | None) -> StoredResult | None:
        """This run's, or any run's after `since`."""
        found = execute(_LATEST, [fingerprint, self._run.pk, self._run.rights, since])
        return StoredResult.objects.filter(pk=found[0][0]).first() if found else None

"""A conversation's results, in PostgreSQL."""

import re
from typing import Any
from uuid import UUID

from agents.harness.results import Result
from agents.models import StoredResult
from agents.runs.leases import Lease


def load_result(conversation_id: UUID, result_id: str) -> Result | None:
    if not re.fullmatch(r"r[1-9][0-9]{0,8}", result_id):
        return None
    row = StoredResult.objects.filter(conversation_id=conversation_id, number=int(result_id[1:])).first()
    return as_result(row) if row else None


def as_result(row: StoredResult) -> Result:
    return Result(
        f"r{row.number}", row.source, row.query, row.columns, row.rows, row.truncated, row.queried_at
    )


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
    }


class StepResults:
    """The `Results` that a step's tools get. Saving needs the step's lease."""

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self.saved: list[Result] = []

    def save(
        self, source: str, query: Any, columns: list[str], rows: list[list[Any]], truncated: bool
    ) -> Result:
        with self._lease.changing() as change:
            change.last_result += 1
            row = StoredResult.objects.create(
                conversation_id=change.conversation_id,
                number=change.last_result,
                run=self._lease.run,
                source=source,
                query=query,
                columns=columns,
                rows=rows,
                truncated=truncated,
                queried_at=change.now,
            )
        self.saved.append(result := as_result(row))
        return result

    def get(self, result_id: str) -> Result | None:
        return load_result(self._lease.run.conversation_id, result_id)

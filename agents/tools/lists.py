"""Lets a query take a stored column as a list, so that no model retypes ids."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

from agents.harness.results import Found, Results
from agents.tools.calculation.lookup import column_of, result_of
from agents.tools.query import Query
from datasources.stores.errors import Refused
from datasources.stores.lists import Value, lists_in
from datasources.stores.scopes import Scope, scope_of
from workspace.tenants.models import Member

#: Distinct ones. With its lists, a query must also stay within its store's limit on length.
MAX_VALUES = 10_000
MAX_CHARS = 180_000
MAX_LISTS = 10


class QueryWithLists(Query):
    description = Query.description + (
        " To filter by a stored result's column, from any source or upload, never retype its values: write "
        "{{r1.lead_id}}, which stands for all its distinct values, even if r1 was CUT (up to 10,000). "
        'SQL: `id IN {{r1.lead_id}}`. MongoDB: {"lead": {"$in": "{{r1.lead_id}}"}}. '
        "Milvus filter: `lead in {{r1.lead_id}}`."
    )

    def __init__(self, results: Results, member: Member, *others: Any, **options: Any) -> None:
        """`results` must give all of a result's rows."""
        super().__init__(member, *others, **options)
        self._results = results

    def found(self, source: str, query: Any, basis: Literal["query", "verified"] = "query") -> Found:
        filled = with_lists(scope_of(self._member, source), query, self._results) if _count(query) else query
        # It is stored as it was written, which is short and names the result. The audit log has what ran.
        return replace(super().found(source, filled, basis), query=query)


def with_lists(scope: Scope, query: Any, results: Results) -> Any:
    """Raises a Problem or a StoreError."""
    if (count := _count(query)) > MAX_LISTS:
        raise Refused(f"A query can take {MAX_LISTS} lists.")
    return scope.store.with_lists(query, partial(_values, results)) if count else query


def _count(query: Any) -> int:
    try:
        return lists_in(query)
    except RecursionError:
        raise Refused("The query is nested too deeply.") from None


def _values(results: Results, result_id: str, column: str) -> list[Value]:
    result = result_of(results, result_id)
    if not result.columns:  # MongoDB gives no columns when it finds no documents.
        return []
    at = column_of(result, column.strip())
    cells = [each for row in result.rows for each in (row[at] if isinstance(row[at], list) else [row[at]])]
    if any(isinstance(cell, dict | list) for cell in cells):
        raise Refused(f"`{column}` of {result.id} holds objects. Pick the values out with `combine` first.")
    values = list(dict.fromkeys(cell for cell in cells if cell is not None))
    if len(values) > MAX_VALUES or sum(len(str(value)) + 4 for value in values) > MAX_CHARS:
        raise Refused(
            f"`{column}` of {result.id} has {len(values):,} values, and a list can have {MAX_VALUES:,}, of "
            f"{MAX_CHARS:,} characters in all. Query without the list, and join the two results with `combine`."
        )
    return values

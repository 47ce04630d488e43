"""Stored results with all of their rows, for tools that would otherwise take the first thousand for the lot."""

import tempfile
from dataclasses import replace

from cachetools import LRUCache
from django.conf import settings

from agents.harness.results import Found, Result, Results
from agents.tools.combine import Combine
from agents.tools.exporting.spool import Spool
from agents.tools.lists import with_lists
from agents.tools.shelf import Shelf
from datasources.stores.errors import StoreError
from datasources.stores.executor import run_query
from datasources.stores.scopes import scope_of
from workspace.common.errors import Problem
from workspace.runtime.stop import Stop

#: Of one result, as JSON. Its rows are held in memory.
MAX_BYTES = 32 * 2**20
#: So many are remembered, to spare their queries.
REMEMBERED = 4


class NotWhole(Problem):
    pass


class WholeResults:
    """A cut result is queried again, and so is each one that a `combine` was made from."""

    def __init__(self, results: Results, shelf: Shelf, stop: Stop) -> None:
        self._results, self._shelf, self._stop = results, shelf, stop
        self._known = LRUCache[str, Result](REMEMBERED)

    def get(self, result_id: str) -> Result | None:
        """Raises NotWhole."""
        result = self._results.get(result_id)
        if not result or _is_whole(result):
            return result
        if result_id not in self._known:
            found = self._again(result)
            if not _is_whole(found):
                raise NotWhole(
                    f"{result_id} has more than {settings.DESCANT_CODE_ROWS:,} rows or {MAX_BYTES // 2**20} MB, "
                    "which is the most that code can be given, or `combine`, or a list. "
                    "Aggregate or filter it in a query first."
                )
            self._known[result_id] = replace(
                result, columns=found.columns, rows=found.rows, truncated=False, provenance=found.provenance
            )
        return self._known[result_id]

    def _again(self, result: Result) -> Found:
        most = settings.DESCANT_CODE_ROWS
        if result.source == Combine.name:
            from agents.tools.calculation.database import select  # DuckDB is slow to load.

            return select(result.query, self, self._stop, self._shelf.member.tenant.timezone, most, MAX_BYTES)
        if result.provenance.basis == "metric":
            raise NotWhole(
                f"{result.id} was CUT. Ask for the metric with fewer dimensions, or a shorter period."
            )
        if not result.truncated:
            raise NotWhole(f"{result.id} was worked out from a CUT result. Use that result itself.")
        with tempfile.TemporaryFile() as file:
            spool = Spool(file, most, MAX_BYTES, self._stop)
            spool.place(result.columns)
            is_cut = query_again(result, self, self._shelf, spool)
            return replace(
                result, columns=spool.columns, rows=[] if is_cut else list(spool), truncated=is_cut
            )


def query_again(result: Result, results: Results, shelf: Shelf, spool: Spool) -> bool:
    """Runs a cut result's query into the spool, under the member's present rights. Returns whether it is still cut."""
    try:
        scope = scope_of(shelf.member, result.source)
        query = with_lists(scope, result.query, results)
        rows = run_query(
            scope, query, max_rows=spool.max_rows, stop=spool.stop, run_id=shelf.run_id, into=spool
        )
    except StoreError as error:
        raise NotWhole(f"{result.id} was CUT, and its query could not be run again: {error}") from None
    return rows.truncated


def _is_whole(found: Found) -> bool:
    return not (found.truncated or found.provenance.partial_count or found.provenance.partial_columns)

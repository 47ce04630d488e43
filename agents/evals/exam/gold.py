"""An item's own queries, run through the guard when the item is."""

from django.conf import settings

from agents.evals.exam.schema import Item, Query, Reading
from agents.harness.results import Found, Result
from datasources.stores.executor import run_query
from datasources.stores.scopes import scope_of
from workspace.common.errors import Problem
from workspace.runtime.stop import Stop
from workspace.tenants.actions import get_tenant, operator_of


def rows_of(item: Item, query: Query, stop: Stop) -> Found:
    """Raises a Problem, a StoreError or Stopped."""
    operator, source = operator_of(get_tenant(query.tenant or item.tenant)), query.source or item.source
    rows = run_query(scope_of(operator, source), query.query, stop=stop)
    return _whole(Found(source=source, query=query.query, **vars(rows)))


def gold_of(item: Item, reading: Reading, stop: Stop) -> list[Found]:
    tables = {id: Result(id=id, **vars(rows_of(item, query, stop))) for id, query in reading.tables.items()}
    if not reading.join:
        return list(tables.values())
    from agents.tools.calculation.database import select  # DuckDB is slow to load.

    zone = get_tenant(item.tenant).timezone
    return [_whole(select(reading.join, tables, stop, zone, settings.DESCANT_QUERY_ROWS))]


def _whole(found: Found) -> Found:
    if found.truncated:
        raise Problem(f"Its result was cut at {len(found.rows):,} rows. Count or aggregate in the query.")
    return found

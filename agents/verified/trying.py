"""Runs a verified query with made-up values. One that is broken would never answer, and nobody would be told."""

from contextlib import suppress
from datetime import date

from django.utils import timezone

from agents.verified import filling
from agents.verified.entries import Entry, Parameter
from agents.verified.matching import Value, default_of
from datasources.stores.errors import StoreError, Unavailable
from datasources.stores.executor import run_query
from datasources.stores.scopes import scope_of
from workspace.common.errors import Problem
from workspace.tenants.models import Member


def try_out(member: Member, entry: Entry) -> None:
    """Raises a Problem. A source that is down is no fault of the query's."""
    today = timezone.now().date()
    values = {name: _example(parameter, today) for name, parameter in entry.parameters.items()}
    lists = {name: each.values_from for name, each in entry.parameters.items() if each.values_from}
    results = {}
    with suppress(Unavailable):
        for name, stored in (lists | entry.queries).items():
            scope = scope_of(member, stored.source)
            query = filling.filled_query(scope.source.kind, stored.query, values, member.tenant.timezone)
            try:
                found = results[name] = run_query(scope, query, max_rows=1)
            except Unavailable:
                raise
            except StoreError as error:
                raise Problem(f"The query `{name}` fails: {error}") from None
            if name in lists and found.rows:
                values[name] = str(found.rows[0][0])
        filling.has_rows(entry, {name: results[name] for name in entry.queries})


def _example(parameter: Parameter, today: date) -> Value:
    usual = {"period": "last month", "limit": "5", "name": next(iter(parameter.values), "")}
    given = parameter.model_copy(update={"default": parameter.default or usual[parameter.type]})
    return default_of(given, today)

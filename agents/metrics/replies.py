"""Replies for callers outside a run: the routes, /mcp, the command line and the admin."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agents.metrics.requests import ChangeQuery, MetricQuery
from agents.metrics.results import dates_of, rounded
from datasources.metrics import querying
from datasources.metrics.explaining import changes
from datasources.metrics.library import library_of
from datasources.metrics.reading import Reader
from datasources.metrics.values import shown_values
from datasources.stores.errors import QueryFailed
from datasources.stores.scopes import scopes_of
from workspace.runtime.stop import Stopped
from workspace.tenants.models import Member


def list_metrics(member: Member) -> dict[str, Any]:
    return {"results": [metric.described() for metric in library_of(scopes_of(member)).metrics.values()]}


def query_metrics(member: Member, asked: MetricQuery, actor: str = "") -> dict[str, Any]:
    """Raises a Problem or a StoreError."""
    with _reading(member, actor) as reader:
        return vars(querying.query(reader, asked.request(reader.today)))


def list_values(member: Member, metric: str, dimension: str) -> list[str]:
    """Raises a Problem or a StoreError."""
    with _reading(member, "") as reader:
        (usable := reader.library.get(metric)).dimension(dimension)
        found = {
            each for part in usable.parts for each in shown_values(reader, part, part.dimensions[dimension])
        }
    return sorted(found, key=str.casefold)


def explain_change(member: Member, asked: ChangeQuery) -> dict[str, Any]:
    """Raises a Problem or a StoreError."""
    with _reading(member, "") as reader:
        found = changes.explain(reader, asked.question(reader.today))
    whole = _described(found.whole)
    return {
        **dates_of(found.span),
        "against": dates_of(found.against),
        "running": found.is_running,
        **{key: whole[key] for key in ("before", "after", "change")},
        "drivers": list(map(_described, found.drivers)),
        "notes": found.notes,
    }


def _described(part: changes.Part) -> dict[str, Any]:
    return {key: rounded(value) for key, value in vars(part).items()}


@contextmanager
def _reading(member: Member, actor: str) -> Iterator[Reader]:
    try:
        yield Reader(member, actor=actor)
    except Stopped as reason:
        raise QueryFailed(f"There is no answer, because {reason}.") from None

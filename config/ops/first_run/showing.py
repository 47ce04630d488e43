"""What the operator sees once the draft is applied: questions that the data can answer, and how to embed."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agents.metrics import replies
from agents.metrics.requests import MetricQuery
from config.ops.console.connecting import Target
from config.ops.demo.setup import command_name
from config.ops.first_run.picking import Pilot
from datasources.metrics.library import Usable, library_of
from datasources.stores.errors import StoreError
from datasources.stores.scopes import scopes_of
from workspace.common.errors import Problem
from workspace.tenants.models import Member

SUGGESTIONS, METRICS_TRIED = 4, 12
_PERIODS = ("last month", "this year", "last year")
_SNIPPET = """\
To embed it, give your backend a server key. {key}
Add an endpoint /descant-token, which passes on the reply to this for the signed-in user:

  POST http://127.0.0.1:8000/api/v1/host/tokens
  Authorization: Bearer KEY
  {{"tenant": "{slug}", "member": "THEIR EMAIL"}}

Put this in your page:

  <script type="module" src="http://127.0.0.1:8000/static/chat/descant-chat.js"></script>
  <descant-chat token-url="/descant-token"></descant-chat>

And start Descant, with your page's origin:

  DESCANT_ALLOWED_ORIGINS=http://localhost:3000 {command} up"""


def answerable(member: Member) -> list[str]:
    """Each has been tried, finds something, and needs no model."""
    metrics = library_of(scopes_of(member)).metrics.values()
    # A table that many others describe is more likely what the business is about.
    likeliest = sorted(metrics, key=lambda metric: -len(metric.dimensions))[:METRICS_TRIED]
    return list(islice(_questions(member, likeliest), SUGGESTIONS))


def _questions(member: Member, metrics: list[Usable]) -> Iterator[str]:
    is_first = True
    for metric in metrics:
        for period in _PERIODS if metric.has_time else (None,):
            if _finds_something(member, metric, period):
                by = "" if is_first or not metric.dimensions else f"by {[*metric.dimensions][-1]}"
                yield " ".join(filter(None, [metric.name, by, period])).replace("_", " ").capitalize()
                is_first = False
                break


def _finds_something(member: Member, metric: Usable, period: str | None) -> bool:
    with suppress(Problem, StoreError):
        [[value]] = replies.query_metrics(member, MetricQuery(metrics=[metric.name], period=period))["rows"]
        return bool(value and float(value))
    return False


def next_steps(file: Path, target: Target, pilot: Pilot, key_file: Path | None) -> str:
    command = command_name()
    key = f"One is in {key_file}." if key_file else f"`{command} key --name NAME` makes one."
    secret = f" with the URL in {target.variable}" if target.variable else ""
    return (
        _SNIPPET.format(key=key, slug=pilot.slug, command=command)
        + f"\n\nRead {file} before customers use it.\nAfter each change, run `{command} apply {file}`{secret}."
    )

import json
from argparse import ArgumentParser
from typing import Any

from agents.chat.terminal.view import show_rows
from agents.metrics import replies
from agents.metrics.requests import ChangeQuery, MetricQuery
from agents.metrics.results import shown
from config.ops.console.drafts import metrics_as_yaml
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand, acting_member, add_member_arguments
from config.ops.manifest.schema import checked
from config.ops.processes.services import demo_stores, services
from datasources.metrics.drafting import draft
from datasources.stores.models import Source
from datasources.stores.objects import nearest
from workspace.common.text import printable


class Command(OpsCommand):
    help = "List, work out and explain metrics as a tenant, or draft a first set."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = self.add_verbs(
            parser,
            list="list the metrics that a tenant or member may use",
            query="work out metrics",
            explain="find what carries a metric's change",
            draft="print a first set for descant.yaml; nothing is saved",
        )
        verbs["draft"].add_argument("--source", help="one source, instead of all")
        verbs["query"].add_argument("metrics", nargs="+", metavar="METRIC")
        verbs["query"].add_argument("--grain", help="day, week, month, quarter or year")
        verbs["query"].add_argument("--top", type=int, metavar="N", help="keep the N highest rows")
        verbs["explain"].add_argument("metric")
        verbs["explain"].add_argument("--against", metavar="PERIOD", help="by default, the period before")
        for each in (verbs["list"], verbs["query"], verbs["explain"]):
            add_member_arguments(each)
            each.add_argument("--json", action="store_true")
        for each in (verbs["query"], verbs["explain"]):
            each.add_argument("--period", help="such as 'last month' or 'Q1 2026'")
            each.add_argument("--start", metavar="DATE")
            each.add_argument("--end", metavar="DATE", help="the day after the last")
            each.add_argument("--by", action="append", default=[], metavar="DIMENSION")
            each.add_argument("--filter", action="append", default=[], metavar="DIMENSION=VALUE")

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        with services("postgres", *demo_stores()):
            if verb == "draft":
                return _draft(options["source"])
            member = acting_member(options)
            if verb == "list":
                reply, show = replies.list_metrics(member), _show_list
            elif verb == "query":
                asked = checked(MetricQuery, _body(options, "metrics", "grain", "top"))
                reply, show = replies.query_metrics(member, asked), _show_values
            else:
                against = {"against": {"period": options["against"]}} if options["against"] else {}
                question = checked(ChangeQuery, _body(options, "metric") | against)
                reply, show = replies.explain_change(member, question), _show_explanation
        return print(json.dumps(reply)) if options["json"] else show(reply)


def _body(options: dict[str, Any], *own: str) -> dict[str, Any]:
    filters: dict[str, list[str]] = {}
    for name, sign, value in (each.partition("=") for each in options["filter"]):
        if not sign:
            raise SetupError("Write a filter as DIMENSION=VALUE, and repeat it for several values.")
        filters.setdefault(name, []).append(value)
    return {key: options[key] for key in (*own, "period", "start", "end", "by")} | {"filters": filters}


def _show_list(reply: dict[str, Any]) -> None:
    for metric in reply["results"]:
        unit = f" ({metric['unit']})" if metric["unit"] else ""
        print(printable(f"{metric['name']}{unit}, by {', '.join(metric['dimensions']) or 'nothing'}"))
        if metric["description"]:
            print(printable(f"  {metric['description']}"))
    if not reply["results"]:
        print("There are none. `descant metrics draft` proposes some.")


def _show_values(reply: dict[str, Any]) -> None:
    show_rows(reply["columns"], reply["rows"], False)


def _show_explanation(reply: dict[str, Any]) -> None:
    def row(segment: str, part: dict[str, Any]) -> list[Any]:
        share = f"{part['share']:.0%}" if "share" in part else ""
        return [segment, *(part[key] and round(part[key], 4) for key in ("before", "after", "change")), share]

    drivers = [
        row(", ".join(f"{name}: {shown(value)}" for name, value in each["by"].items()), each)
        for each in reply["drivers"]
    ]
    print("From {start} until {end}, against {against[start]} until {against[end]}.".format(**reply))
    show_rows(["segment", "before", "after", "change", "share"], [row("all", reply), *drivers], False)
    for note in reply["notes"]:
        print(printable(note))


def _draft(only: str | None) -> None:
    sources = {source.name: source for source in Source.objects.order_by("name")}
    if only and only not in sources:
        raise SetupError(f"There is no such source. {nearest(only, sources, 'sources')}")
    if not sources:
        raise SetupError("There is no source yet. Draft one with `descant connect URL`, then apply it.")
    print(metrics_as_yaml(each for name in ([only] if only else sources) for each in draft(sources[name])))

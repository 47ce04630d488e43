"""Fieldhand's metrics without a database, and the marking of what the matcher makes of a question."""

import json
from datetime import date, timedelta
from pathlib import Path

import yaml

from agents.metrics.questions import reading
from agents.metrics.results import as_arguments
from datasources.metrics import formulas
from datasources.metrics.definitions import Definition
from datasources.metrics.library import Dimension, Library, Usable
from datasources.metrics.querying import check_fit
from datasources.stores import aggregates
from tests.support import fieldhand
from workspace.common.errors import Problem

TODAY = date(2026, 12, 28)
DATA = Path(__file__).parents[1] / "data" / "metrics"
VALUES = {
    "region": ["North", "South", "West"],
    "customer_kind": ["residential", "commercial"],
    "currency": ["EUR", "CHF"],
    "job_type": ["Repair", "Maintenance", "Installation", "Emergency call-out"],
    "reason": ["customer", "weather", "no technician", "duplicate"],
    "country": ["Germany", "Switzerland", "United Kingdom", "United States", "Japan"],
    "plan": ["Basic", "Comfort", "Premium"],
}


def library_of(definitions):
    metrics = {}
    for name, written in definitions.items():
        definition, anywhere = Definition.model_validate(written), aggregates.Path(column="any")
        inputs = {
            each: metrics[each]
            for each in formulas.names_in(formulas.parse(definition.formula or name))
            if each != name
        }
        dimensions = {
            key: Dimension(anywhere, each.synonyms, {}, None) for key, each in definition.by.items()
        }
        if inputs:
            first, *others = (each.dimensions for each in inputs.values())
            dimensions = {key: each for key, each in first.items() if all(key in other for other in others)}
        metrics[name] = Usable(name, definition, anywhere if definition.time else None, dimensions, inputs)
    return Library(metrics, None)


FIELDHAND = library_of(yaml.safe_load((fieldhand.FOLDER / "metrics.yaml").read_text())["metrics"])


def understood(question, library=FIELDHAND, values=VALUES):
    """The bodies for `metrics/query` that it is read as, or None if it goes to the model."""
    if not (found := reading.read(question, library, TODAY, lambda metrics, name: values[name])):
        return None
    try:
        for request in found.requests:
            for metric in found.metrics:
                check_fit(metric, request)
    except Problem:
        return None
    return list(map(as_arguments, found.requests))


def labelled(name):
    return list(map(json.loads, (DATA / f"{name}.jsonl").read_text().splitlines()))


def is_right(item, bodies):
    return sorted(map(_comparable, item.get("means", ()))) == sorted(map(_comparable, bodies))


def _comparable(body):
    """Days to come have no rows, order doesn't matter, and a balance depends only on its period's end."""
    tomorrow = str(TODAY + timedelta(days=1))
    end = min(body.get("end") or tomorrow, tomorrow)
    is_balance = set(body["metrics"]) <= {"mrr", "active_customers"} and not body.get("grain")
    filters = {name: sorted(values) for name, values in body.get("filters", {}).items()}
    parts = [sorted(body["metrics"]), sorted(body.get("by", ())), body.get("grain"), filters, body.get("top")]
    return json.dumps([*parts, None if is_balance else body.get("start"), end], sort_keys=True)

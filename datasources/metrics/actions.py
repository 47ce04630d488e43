"""Every change to metrics."""

import re
from collections.abc import Collection, Mapping

from django.db import transaction

from datasources.metrics import formulas
from datasources.metrics.definitions import NAME, PERIOD, Definition, Plan
from datasources.metrics.models import Metric
from datasources.metrics.planning import Planner
from datasources.stores.errors import StoreError
from datasources.stores.models import Source
from datasources.stores.objects import nearest, quoted
from datasources.stores.policy import PolicyError
from workspace.common.errors import Conflict
from workspace.common.text import digest, listed
from workspace.db.statements import lock

MAX_METRICS = 1000
#: The most aggregates that one formula may rest on, and how deeply formulas may name formulas.
MAX_PARTS = MAX_DEPTH = 10


def stored_definitions() -> dict[str, Definition]:
    rows = Metric.objects.order_by("name").values_list("name", "definition")
    return {name: Definition.model_validate(definition) for name, definition in rows}


def check(definitions: Mapping[str, Definition]) -> dict[str, Plan]:
    """Raises a PolicyError whose path starts at a metric's name. Changes nothing.

    A source that can't be read passes only for definitions that are stored already.
    """
    stored, planners = stored_definitions(), dict[str, Planner]()
    if len(everything := stored | dict(definitions)) > MAX_METRICS:
        raise PolicyError(f"there can be at most {MAX_METRICS:,} metrics")
    plans, outages = {}, dict[str | None, StoreError]()
    for name, definition in definitions.items():
        try:
            if not re.fullmatch(NAME, name) or name == PERIOD:
                raise PolicyError(
                    f"a name has up to 64 letters, digits and `_`, no digit first, and isn't `{PERIOD}`"
                )
            if outage := outages.get(definition.source):
                raise outage
            plans[name] = _plan(name, everything, planners)
        except PolicyError as error:
            raise PolicyError(str(error), name, *error.path) from None
        except StoreError as error:
            if stored.get(name) != definition:
                raise PolicyError(
                    f"its source can't be read now, so it can't be checked: {error}", name
                ) from None
            outages[definition.source] = error
            plans[name] = Plan.model_validate(Metric.objects.get(name=name).plan)
    return plans


def check_again(sources: Collection[str], *, except_for: Collection[str]) -> dict[str, str]:
    """Brings stored metrics up to date with these sources' new policies. Returns why each that can't be, can't."""
    broken = {}
    for row in Metric.objects.exclude(name__in=except_for).order_by("name"):
        if (definition := Definition.model_validate(row.definition)).source in sources:
            try:
                save(row.name, definition, check({row.name: definition})[row.name], declared=row.declared)
            except PolicyError as error:
                broken[row.name] = str(error)
    return broken


def troubles() -> dict[str, str]:
    """Why each stored metric that doesn't fit today's schema, doesn't."""
    everything, planners, found = stored_definitions(), dict[str, Planner](), {}
    for name in everything:
        try:
            _plan(name, everything, planners)
        except (PolicyError, StoreError) as error:
            found[name] = str(error)
    return found


def _plan(name: str, everything: Mapping[str, Definition], planners: dict[str, Planner]) -> Plan:
    if not (source_name := everything[name].source):
        if len(parts_of([name], everything)) > MAX_PARTS:
            raise PolicyError(f"a formula rests on at most {MAX_PARTS} metrics", "formula")
        return Plan()
    if source_name not in planners:
        if not (source := Source.objects.filter(name=source_name).first()):
            known = nearest(source_name, Source.objects.values_list("name", flat=True), "sources")
            raise PolicyError(f"there is no such source. {known}", "source")
        planners[source_name] = Planner(source)
    return planners[source_name].plan(everything[name])


def parts_of(path: list[str], everything: Mapping[str, Definition]) -> list[str]:
    """The aggregates beneath the last metric of the path, each as often as it is reached."""
    if not (formula := everything[path[-1]].formula):
        return [path[-1]]
    parts: list[str] = []
    for name in formulas.names_in(formulas.parse(formula)):
        if name not in everything:
            raise PolicyError(
                f"there is no metric {quoted(name)}. {nearest(name, everything, 'metrics')}", "formula"
            )
        if name in path:
            raise PolicyError(f"the formula runs in a circle: {' → '.join([*path, name])}", "formula")
        if len(path) > MAX_DEPTH:
            raise PolicyError(f"formulas may name formulas {MAX_DEPTH} deep", "formula")
        if len(parts := parts + parts_of([*path, name], everything)) > MAX_PARTS:
            break
    return parts


@transaction.atomic
def save(name: str, definition: Definition, plan: Plan, *, declared: bool) -> Metric:
    """`plan` comes from `check`."""
    lock("apply")
    written, planned = (each.model_dump(mode="json", exclude_defaults=True) for each in (definition, plan))
    row = Metric.objects.filter(name=name).first() or Metric(name=name)
    if (row.digest, row.declared) != (digest(written, planned), declared):
        row.definition, row.plan, row.digest, row.declared = (
            written,
            planned,
            digest(written, planned),
            declared,
        )
        row.save()
    return row


@transaction.atomic
def remove(metric: Metric, *, also_going: Collection[str] = ()) -> None:
    lock("apply")
    if users := [
        name
        for name, each in stored_definitions().items()
        if each.formula
        and name not in also_going
        and metric.name in formulas.names_in(formulas.parse(each.formula))
    ]:
        raise Conflict(f"The metric `{metric}` is in the formula of {listed(users)}. Change that first.")
    metric.delete()

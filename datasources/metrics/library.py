"""The metrics that one member may use: those that read nothing which they can't see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached
from django.db.models import QuerySet

from datasources.metrics import formulas
from datasources.metrics.definitions import Definition, Plan
from datasources.metrics.models import Metric
from datasources.stores.aggregates import Grouping, Path
from datasources.stores.objects import nearest, quoted
from datasources.stores.policy import Policy
from datasources.stores.scopes import Scope
from workspace.common.errors import Problem
from workspace.db.compiled import compiled


@dataclass(frozen=True)
class Dimension:
    path: Path
    synonyms: tuple[str, ...]
    #: By code, as text.
    labels: Mapping[str, str]
    #: The table and column whose values it has, if they are stored ones.
    origin: tuple[str, str] | None

    @property
    def grouping(self) -> Grouping:
        first_codes = {label: code for code, label in reversed(list(self.labels.items()))}
        merged = {
            code: first_codes[label] for code, label in self.labels.items() if first_codes[label] != code
        }
        return Grouping(self.path, merged)


@dataclass(frozen=True, eq=False)
class Usable:
    """A metric as a member has it."""

    name: str
    definition: Definition
    time: Path | None
    #: Those that the member may use. A formula has those that all its metrics have.
    dimensions: Mapping[str, Dimension]
    #: For a formula, the metrics that it names.
    inputs: Mapping[str, "Usable"]

    @cached_property
    def formula(self) -> formulas.Term:
        return formulas.parse(self.definition.formula or self.name)

    @cached_property
    def parts(self) -> list["Usable"]:
        """The aggregates that it rests on: itself, unless it is a formula."""
        return list(dict.fromkeys(part for each in self.inputs.values() for part in each.parts)) or [self]

    @property
    def sources(self) -> set[str]:
        return {str(part.definition.source) for part in self.parts}

    @property
    def has_time(self) -> bool:
        return all(part.time or part.definition.edges for part in self.parts)

    @property
    def wording(self) -> str:
        """What it means, in its definition's own words. It holds no query text."""
        return self.definition.description or self.definition.formula or ""

    def dimension(self, name: str) -> Dimension:
        if name not in self.dimensions:
            known = nearest(name, self.dimensions, "dimensions")
            raise Problem(f"`{self.name}` has no dimension {quoted(name)}. {known}")
        return self.dimensions[name]

    def described(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.definition.description,
            "synonyms": list(self.definition.synonyms),
            "unit": self.definition.unit or None,
            "has_time": self.has_time,
            "dimensions": list(self.dimensions),
            "labels": {
                name: list(dict.fromkeys(each.labels.values()))
                for name, each in self.dimensions.items()
                if each.labels
            },
        }


@dataclass(frozen=True, eq=False)
class Library:
    """Members with the same tables and columns share one."""

    metrics: Mapping[str, Usable]
    #: Changes with any definition.
    version: object

    def get(self, name: str) -> Usable:
        """One that the member may not use gets the same words as one that doesn't exist."""
        if name not in self.metrics:
            raise Problem(f"There is no metric {quoted(name)}. {nearest(name, self.metrics, 'metrics')}")
        return self.metrics[name]


def library_of(scopes: Sequence[Scope]) -> Library:
    """Reads only digests, so a change is seen at once and an unchanged metric is never read again."""
    digests = tuple(_digests()) if scopes else ()
    if scopes and scopes[0].member.is_stand_in:
        return _under_trial(digests, scopes)
    return _library(digests, scopes)


@compiled
def _digests() -> QuerySet[Metric, Any]:
    return Metric.objects.order_by("name").values_list("name", "digest")


def _key(digests: tuple[tuple[str, str], ...], scopes: Sequence[Scope]) -> object:
    return digests, *((scope.source.version, scope.view_stamp) for scope in scopes)


@cached(LRUCache(256), key=_key, lock=Lock())
def _library(digests: tuple[tuple[str, str], ...], scopes: Sequence[Scope]) -> Library:
    return _within({scope.source.name: scope.policy for scope in scopes}, _stored(digests), digests)


def _under_trial(digests: tuple[tuple[str, str], ...], scopes: Sequence[Scope]) -> Library:
    """Never kept, so that no other member can be handed it."""
    member, metrics = scopes[0].member, dict(_stored(digests))
    policies = {scope.source.name: scope.policy for scope in scopes}
    if tried := member.trying("metric"):
        metrics[tried["name"]] = (
            Definition.model_validate(tried["definition"]),
            Plan.model_validate(tried["plan"]),
        )
    if (tried := member.trying("label")) and tried["source"] in policies:
        policies[tried["source"]] = policies[tried["source"]].with_labels(tried["table"], tried["labels"])
    return _within(policies, metrics, (digests, member.pk))


def _within(
    policies: Mapping[str, Policy], metrics: Mapping[str, tuple[Definition, Plan]], version: object
) -> Library:
    usable, waiting = dict[str, Usable](), {}
    for name, (definition, plan) in metrics.items():
        if definition.formula:
            waiting[name] = definition, formulas.names_in(formulas.parse(definition.formula))
        elif (policy := policies.get(str(definition.source))) and plan.reads.are_shown_by(policy):
            usable[name] = Usable(name, definition, plan.time, _dimensions(definition, plan, policy), {})
    while ready := [name for name, (_, inputs) in waiting.items() if usable.keys() >= set(inputs)]:
        for name in ready:
            definition, names = waiting.pop(name)
            inputs = {each: usable[each] for each in names}
            shared = {
                key: dimension
                for key, dimension in inputs[names[0]].dimensions.items()
                if all(key in each.dimensions for each in inputs.values())
            }
            usable[name] = Usable(name, definition, None, shared, inputs)
    return Library(dict(sorted(usable.items())), version)


@lru_cache(2)
def _stored(digests: tuple[tuple[str, str], ...]) -> dict[str, tuple[Definition, Plan]]:
    rows = Metric.objects.all() if digests else ()
    return {
        row.name: (Definition.model_validate(row.definition), Plan.model_validate(row.plan)) for row in rows
    }


def _dimensions(definition: Definition, plan: Plan, policy: Policy) -> dict[str, Dimension]:
    found = {}
    for name, planned in plan.by.items():
        if planned.reads.are_shown_by(policy):
            labels, written = dict[str, str](), definition.by[name]
            if planned.origin and (rule := policy.rule(planned.origin[0])):
                labels = rule.labels.get(planned.origin[1], {})
            found[name] = Dimension(planned.path, written.synonyms, written.labels or labels, planned.origin)
    return found

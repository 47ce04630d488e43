"""Keeps `apply` from undoing, unnoticed, a mend that was saved in the admin."""

import json

from agents.insights.mending.kinds import kind_of
from agents.insights.models import Mend
from config.ops.manifest.leftovers import Prune
from config.ops.manifest.schema import Manifest
from config.ops.manifest.sources import Examined


def reconcile(file: str, manifest: Manifest, examined: list[Examined], prune: Prune) -> list[str]:
    """Call before anything is saved. Adds the mends' labels to the sources' entries, and returns warnings."""
    warnings, sources = [], {each.name: each for each in examined}
    saved = Mend.objects.filter(saved_at__isnull=False, taken_over=False).exclude(kind=Mend.Kind.DEFINITION)
    for mend in saved.select_related("tenant").order_by("saved_at"):
        if mend.kind != Mend.Kind.LABEL:
            warnings += _about_a_named_one(file, manifest, mend)
        elif source := sources.get(mend.change["source"]):
            warnings += _keep_labels(file, manifest, source, mend, prune)
    return warnings


def _about_a_named_one(file: str, manifest: Manifest, mend: Mend) -> list[str]:
    """Pruning spares a metric or verified query that the admin made, so only its name in the file can replace it."""
    section = manifest.tenants.get(mend.tenant.slug) if mend.tenant else manifest
    declared = (
        manifest.metrics if mend.kind == Mend.Kind.METRIC else section.verified_queries if section else {}
    )
    if mend.name not in declared or not (kind := kind_of(mend)).is_in_use:
        return []
    _hand_over(mend)
    if kind.is_same_as(declared[mend.name]):
        return []
    return [
        f"{file} replaces the {mend}, which was saved as a mend. The admin's list of mends still has its text."
    ]


def _keep_labels(file: str, manifest: Manifest, source: Examined, mend: Mend, prune: Prune) -> list[str]:
    """A policy is replaced whole, so labels that the file lacks would go."""
    table, stored, warnings = mend.change["table"], kind_of(mend).stored() or {}, []
    rule = manifest.sources[source.name].tables.get(table)
    declared, lacking = rule.labels if rule else {}, dict[str, dict[str, str]]()
    for column, code, label in ((name, *pair) for name, codes in stored.items() for pair in codes.items()):
        if code not in declared.get(column, {}):
            lacking.setdefault(column, {})[code] = label
        elif declared[column][code] != label:
            warnings.append(f"{file} replaces the mend's label `{label}` for {code} in `{table}.{column}`.")
    if not lacking:
        if stored:
            _hand_over(mend)
        return warnings
    lines, place = (
        f"`labels: {json.dumps(lacking, ensure_ascii=False)}`",
        f"sources.{source.name}.tables.{table}",
    )
    if prune is Prune.ALL or not (rule or source.entry.owner) or _has_lost(source, table, lacking):
        return [*warnings, f"The labels that a mend gave `{place}` are removed. They were {lines}."]
    source.entry = source.entry.with_labels(table, lacking)
    return [*warnings, f"A mend's labels are not in {file}, and stay. Add {lines} to `{place}`."]


def _has_lost(source: Examined, table: str, labels: dict[str, dict[str, str]]) -> bool:
    if (
        not source.proof
        or table in source.proof.schemaless
        or not (columns := source.proof.columns.get(table))
    ):
        return False
    return any(name not in columns and name.partition(".")[0] not in columns for name in labels)


def _hand_over(mend: Mend) -> None:
    Mend.objects.filter(pk=mend.pk).update(taken_over=True)

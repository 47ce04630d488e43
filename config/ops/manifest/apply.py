"""Proves the policies of a descant.yaml, and then makes the database match it in one transaction."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from agents.erasure import delete_tenant
from config.ops.errors import SetupError
from config.ops.manifest import changes, groups, integrations, mends, metrics, sources, verified
from config.ops.manifest.document import Document, Keys
from config.ops.manifest.leftovers import Prune, others_left, tenants_left
from config.ops.manifest.schema import Manifest, parse
from datasources.stores import actions as stores
from datasources.stores import shared_keys
from datasources.stores.kinds import store_of
from datasources.stores.models import Access, Source
from datasources.stores.policy import PolicyError
from datasources.stores.survey.reader import Progress
from datasources.stores.verdicts import Unsafe, zone_trouble
from workspace.common.errors import Problem
from workspace.common.text import counted, listed
from workspace.db.statements import lock
from workspace.tenants import actions as tenants
from workspace.tenants.members import all_groups
from workspace.tenants.models import Tenant


@dataclass
class Report:
    summary: str
    #: Those that the file declares or gives a tenant.
    sources: set[str]
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    #: The notes that say what a group's `*` leaves out.
    left_out: list[str] = field(default_factory=list)


def tenants_to_delete(document: Document, prune: Prune) -> list[str]:
    return [tenant.slug for tenant in _pruned_tenants(parse(document), prune)]


def apply(
    document: Document,
    *,
    prune: Prune = Prune.NOTHING,
    may_delete: Collection[str] = (),
    progress: Progress = lambda step: None,
    then: Callable[[], object] = lambda: None,
) -> Report:
    """`may_delete` names the tenants whose deletion the operator has agreed to. `then` shares its transaction."""
    manifest = parse(document)
    apis = integrations.read_apis(document, manifest)
    examined = _examined(document, manifest, progress)
    with transaction.atomic():
        lock("apply")
        deleted = _pruned_tenants(manifest, prune)
        if unagreed := [tenant.slug for tenant in deleted if tenant.slug not in may_delete]:
            raise SetupError(
                f"This would delete {listed(unagreed)}, with all conversations and files. "
                "Nothing was changed. Add --yes to go on."
            )
        report = _save(document, manifest, examined, apis, prune, deleted)
        then()
    # Each conversation is erased in a transaction of its own. If this is interrupted, the next prune finishes it.
    for tenant in deleted:
        delete_tenant(tenant)
        report.removed.append(f"Removed {_with_its_data(tenant)}.")
    return report


def rehearse(document: Document, *, prune: Prune, progress: Progress = lambda step: None) -> Report:
    """Refuses what `apply` would refuse. Its notes say what would change, and nothing does."""
    manifest = parse(document)
    apis = integrations.read_apis(document, manifest)
    examined = _examined(document, manifest, progress)
    with transaction.atomic():
        lock("apply")
        before, deleted = changes.state(), _pruned_tenants(manifest, prune)
        saved = _save(document, manifest, examined, apis, prune, deleted)
        lines = changes.between(before, changes.state())
        transaction.set_rollback(True)
    lines += [f"Would remove {_with_its_data(tenant)}." for tenant in deleted]
    summary = "Nothing was changed." if lines else "There is nothing to change."
    return Report(summary, saved.sources, saved.warnings, lines + saved.left_out)


def _examined(document: Document, manifest: Manifest, progress: Progress) -> list[sources.Examined]:
    examined = []
    for name, entry in manifest.sources.items():
        keys = [key for tenant in manifest.tenants.values() if (key := tenant.sources.get(name)) is not None]
        with _at_source(document, name):
            examined.append(sources.examined(name, entry, keys, progress))
    return examined


def _save(
    document: Document,
    manifest: Manifest,
    examined: list[sources.Examined],
    apis: integrations.Apis,
    prune: Prune,
    deleted: list[Tenant],
) -> Report:
    """Changes nothing but rows, so that it can be rolled back. The `deleted` tenants only lose their keys."""
    of_mends = mends.reconcile(document.name, manifest, examined, prune)
    saved = {
        slug: tenants.declare_tenant(slug, entry.name, entry.options)
        for slug, entry in manifest.tenants.items()
    }
    for each in examined:
        with _at_source(document, each.name):
            sources.save(each)
    Source.objects.filter(name__in=manifest.sources).update(declared=True)
    left_out = groups.save_groups(document, manifest)
    known_groups = all_groups()
    for slug, entry in manifest.tenants.items():
        groups.save_members(document, saved[slug], entry, known_groups)
        for name, key in entry.sources.items():
            _grant(document, saved[slug], name, key)
    _refuse_unknown_zones(document, manifest)
    integrations.save(document, manifest, apis, saved)
    verified.save(document, manifest, saved)
    unfit_metrics = metrics.save(document, manifest)

    members = sum(len(entry.members) for entry in manifest.tenants.values())
    counts = (
        counted(len(manifest.sources), "source"),
        counted(len(saved), "tenant"),
        counted(members, "member"),
    )
    report = Report("Applied {}, {} and {}.".format(*counts), manifest.sources_named)
    for each in examined:
        report.notes += each.notes
        report.warnings += each.warnings
    report.notes += left_out
    report.left_out = left_out
    report.notes += [f"Checked {counted(len(manifest.metrics), 'metric')}."] if manifest.metrics else []
    report.warnings += unfit_metrics + of_mends
    _prune(document, manifest, prune, deleted, report)
    _refuse_shared_keys(document, manifest)
    integrations.refuse_confusion(document, manifest)
    return report


def _pruned_tenants(manifest: Manifest, prune: Prune) -> list[Tenant]:
    return [each for each in tenants_left(manifest) if prune.covers(each.origin == Tenant.Origin.FILE)]


def _with_its_data(tenant: Tenant) -> str:
    return f"tenant `{tenant}` (with its conversations)"


def _prune(
    document: Document, manifest: Manifest, prune: Prune, deleted: list[Tenant], report: Report
) -> None:
    def warn_of(what: str, because: str = "--prune would remove it") -> None:
        report.warnings.append(f"{what} is not in {document.name}, and stays. {because}.")

    for each in others_left(manifest, deleted):
        if prune.covers(each.declared and not each.dependants):
            try:
                each.remove()
            except Problem as problem:
                raise SetupError(f"{problem} Nothing was changed.") from None
            report.removed.append(f"Removed {each.what}.")
        elif each.declared and each.dependants:
            warn_of(each.what, f"It has {each.dependants} that no file gave, so remove it in the admin")
        elif each.declared:
            warn_of(each.what)
    Access.objects.filter(tenant__in=deleted).delete()
    for tenant in tenants_left(manifest):
        if tenant.origin == Tenant.Origin.FILE and tenant not in deleted:
            warn_of(_with_its_data(tenant))


def _refuse_shared_keys(document: Document, manifest: Manifest) -> None:
    for source in Source.objects.filter(accesses__tenant__slug__in=manifest.tenants).distinct():
        for slugs in shared_keys.unmeant(source):
            if named := [slug for slug in slugs if slug in manifest.tenants]:
                keys = ("tenants", named[-1], "sources", source.name)
                raise document.mistake(keys, shared_keys.complaint(source, slugs))


@contextmanager
def _at_source(document: Document, name: str) -> Iterator[None]:
    try:
        yield
    except PolicyError as error:
        raise document.mistake(("sources", name, *error.path), str(error)) from None
    except Unsafe as unsafe:
        mistakes = (document.mistake(("sources", name, *each.path), each.text) for each in unsafe.objections)
        raise SetupError(" ".join(map(str, mistakes))) from None


def _refuse_unknown_zones(document: Document, manifest: Manifest) -> None:
    for source in Source.objects.filter(name__in=manifest.sources_named).order_by("name"):
        if trouble := zone_trouble(source):
            raise document.mistake(("sources", source.name), trouble)


def _grant(document: Document, tenant: Tenant, name: str, key: Any) -> None:
    keys: Keys = ("tenants", tenant.slug, "sources", name)
    if not (source := Source.objects.filter(name=name).first()):
        known = ", ".join(Source.objects.order_by("name").values_list("name", flat=True)[:20])
        raise document.mistake(keys, f"there is no such source. Sources: {known or 'none'}")
    if owner := source.policy.get("owner"):
        if owner != tenant.slug:
            raise document.mistake(keys, f"this source belongs to `{owner}` alone")
        return
    try:
        if key is None or key == "":
            raise ValueError("give the value that marks this tenant's rows in this source")
        store_of(source).check_key(key)
    except ValueError as error:
        raise document.mistake(keys, str(error)) from None
    stores.grant(tenant, source, key)
    tenant.accesses.filter(source=source).update(declared=True)

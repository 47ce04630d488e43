"""Proves the policies of a descant.yaml, and then makes the database match it in one transaction."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.db import transaction

from config.ops.errors import SetupError
from config.ops.manifest import integrations, sources, verified
from config.ops.manifest.document import Document, Keys
from config.ops.manifest.schema import Manifest, TenantEntry, parse
from datasources.stores import actions as stores
from datasources.stores.kinds import store_of
from datasources.stores.models import Access, Source
from datasources.stores.policy import PolicyError
from datasources.stores.survey.reader import Progress
from datasources.stores.verdicts import Unsafe, zone_trouble
from workspace.database import lock
from workspace.tenants import actions as tenants
from workspace.tenants.models import Member, Tenant
from workspace.text import counted


@dataclass
class Report:
    summary: str
    #: Those that the file declares or gives a tenant.
    sources: set[str]
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


def apply(document: Document, *, prune: bool = False, progress: Progress = lambda step: None) -> Report:
    manifest = parse(document)
    examined = []
    for name, entry in manifest.sources.items():
        keys = [key for tenant in manifest.tenants.values() if (key := tenant.sources.get(name)) is not None]
        with _at_source(document, name):
            examined.append(sources.examined(name, entry, keys, progress))
    return _save(document, manifest, examined, prune)


@transaction.atomic
def _save(document: Document, manifest: Manifest, examined: list[sources.Examined], prune: bool) -> Report:
    lock("apply")
    saved = {
        slug: tenants.save_tenant(
            slug, entry.name, entry.timezone, engine=entry.engine, **entry.budget.model_dump()
        )
        for slug, entry in manifest.tenants.items()
    }
    for each in examined:
        with _at_source(document, each.name):
            sources.save(each)
    for slug, entry in manifest.tenants.items():
        _save_members(document, saved[slug], entry)
        for name, key in entry.sources.items():
            _grant(document, saved[slug], name, key)
    _refuse_unknown_zones(document, manifest)
    integrations.save(document, manifest, saved)
    verified.save(document, manifest, saved)

    members = sum(len(entry.members) for entry in manifest.tenants.values())
    counts = (
        counted(len(manifest.sources), "source"),
        counted(len(saved), "tenant"),
        counted(members, "member"),
    )
    report = Report("Applied {}, {} and {}.".format(*counts), _sources_named(manifest))
    for each in examined:
        report.notes += each.notes
        report.warnings += each.warnings
    for what, remove in _unnamed(manifest):
        if prune:
            remove()
            report.removed.append(f"Removed {what}.")
        else:
            report.warnings.append(f"{what} is not in {document.name}, and stays. --prune would remove it.")
    report.warnings += _shared_keys()
    return report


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
    for source in Source.objects.filter(name__in=_sources_named(manifest)).order_by("name"):
        if trouble := zone_trouble(source):
            raise document.mistake(("sources", source.name), trouble)


def _save_members(document: Document, tenant: Tenant, entry: TenantEntry) -> None:
    seen = set()
    for email, role in entry.members.items():
        if email.lower() in seen:
            raise document.mistake(("tenants", tenant.slug, "members", email), "this address appears twice")
        seen.add(email.lower())
        Member.objects.filter(pk=tenants.save_member(tenant, email, role).pk).update(declared=True)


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


def _sources_named(manifest: Manifest) -> set[str]:
    return {*manifest.sources, *(name for entry in manifest.tenants.values() for name in entry.sources)}


def _unnamed(manifest: Manifest) -> list[tuple[str, Callable[[], None]]]:
    """What the database has and the file doesn't, each with the way to remove it."""
    found: list[tuple[str, Callable[[], None]]] = []
    members = Member.objects.filter(tenant__slug__in=manifest.tenants, active=True).exclude(
        email=Member.OPERATOR
    )
    for member in members.select_related("tenant").order_by("id"):
        if member.email not in map(str.lower, manifest.tenants[member.tenant.slug].members):
            found.append(
                (f"member {member.email} of `{member.tenant}`", partial(tenants.remove_member, member))
            )
    accesses = Access.objects.filter(tenant__slug__in=manifest.tenants, key__isnull=False)
    for access in accesses.select_related("tenant", "source").order_by("id"):
        if access.source.name not in manifest.tenants[access.tenant.slug].sources:
            found.append(
                (f"the access of `{access.tenant}` to `{access.source}`", partial(stores.withdraw, access))
            )
    for source in Source.objects.exclude(name__in=_sources_named(manifest)).order_by("name"):
        found.append((f"source `{source}`", partial(stores.remove_source, source)))
    found += [*integrations.unnamed(manifest), *verified.unnamed(manifest)]
    # A file names a tenant by giving it a source too.
    slugs = {*manifest.tenants, *(entry.owner for entry in manifest.sources.values() if entry.owner)}
    for tenant in Tenant.objects.exclude(slug__in=slugs).order_by("slug"):
        found.append((f"tenant `{tenant}` (with its conversations)", partial(tenants.remove_tenant, tenant)))
    return found


def _shared_keys() -> list[str]:
    holders = defaultdict(list)
    for source, tenant, key in Access.objects.order_by("id").values_list(
        "source__name", "tenant__slug", "key"
    ):
        holders[source, json.dumps(key).strip('"')].append(f"`{tenant}`")
    return [
        f"{' and '.join(slugs)} have the same key in `{source}`, so they see the same rows."
        for (source, _), slugs in holders.items()
        if len(slugs) > 1
    ]

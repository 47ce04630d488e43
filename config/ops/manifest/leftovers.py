"""What the database has and descant.yaml doesn't name, and whether a file had put it there."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial

from django.db.models import Q

from agents.verified import actions as verified
from agents.verified.models import VerifiedQuery
from config.ops.manifest.schema import Manifest
from datasources.integrations import actions as integrations
from datasources.integrations.kinds import BUILT_IN
from datasources.integrations.models import Connection, Integration
from datasources.metrics import actions as metrics
from datasources.metrics.models import Metric
from datasources.stores import actions as stores
from datasources.stores import group_actions
from datasources.stores.models import Access, Source
from workspace.tenants import actions as tenants
from workspace.tenants.models import Group, Member, Tenant


class Prune(Enum):
    NOTHING = "nothing"
    DECLARED = "declared"
    #: Also what the host API or the admin made.
    ALL = "all"

    def covers(self, declared: bool) -> bool:
        return self is Prune.ALL or (declared and self is Prune.DECLARED)


@dataclass(frozen=True)
class Leftover:
    what: str
    declared: bool
    remove: Callable[[], None]
    #: What was made elsewhere and would go with it.
    dependants: str = ""


def tenants_left(manifest: Manifest) -> list[Tenant]:
    # A file names a tenant by giving it a source too.
    slugs = {*manifest.tenants, *(entry.owner for entry in manifest.sources.values() if entry.owner)}
    return list(Tenant.objects.exclude(slug__in=slugs).order_by("slug"))


def others_left(manifest: Manifest, deleted: list[Tenant]) -> list[Leftover]:
    """Everything but tenants, and nothing of those that are about to be `deleted`."""
    parts = (_members, _groups, _keys, _sources, _connections, _integrations, _verified_queries, _metrics)
    return [leftover for part in parts for leftover in part(manifest, deleted)]


def _in_reach(manifest: Manifest, deleted: list[Tenant], flag: str = "declared") -> Q:
    """Rows of the tenants that this file names, and those that an earlier one added to the host's tenants."""
    of_the_host = ~Q(tenant__origin=Tenant.Origin.FILE) & ~Q(tenant__in=deleted)
    return Q(tenant__slug__in=manifest.tenants) | (of_the_host & Q(**{flag: True}))


def _members(manifest: Manifest, deleted: list[Tenant]) -> Iterator[Leftover]:
    named = {(slug, email.lower()) for slug, entry in manifest.tenants.items() for email in entry.members}
    members = Member.objects.filter(_in_reach(manifest, deleted), active=True, email__contains="@")
    for member in members.select_related("tenant").order_by("id"):
        if (member.tenant.slug, member.email) not in named:
            what = f"member {member.email} of `{member.tenant}`"
            yield Leftover(what, member.declared, partial(tenants.remove_member, member))


def _groups(manifest: Manifest, deleted: list[Tenant]) -> Iterator[Leftover]:
    """Only a file makes groups."""
    entries = (member for tenant in manifest.tenants.values() for member in tenant.members.values())
    named = {*manifest.groups, manifest.default_group, *(member.group for member in entries)} - {None}
    for group in Group.objects.exclude(name__in=named).order_by("name"):
        yield Leftover(f"group `{group}`", True, partial(_remove_group, group, deleted))


def _remove_group(group: Group, deleted: list[Tenant]) -> None:
    # The tenants themselves are erased only after the file has been applied.
    group.members.filter(tenant__in=deleted).update(active=False)
    group_actions.remove(group)


def _keys(manifest: Manifest, deleted: list[Tenant]) -> Iterator[Leftover]:
    named = {(slug, source) for slug, entry in manifest.tenants.items() for source in entry.sources}
    accesses = Access.objects.filter(_in_reach(manifest, deleted), key__isnull=False)
    for access in accesses.select_related("tenant", "source").order_by("id"):
        if (access.tenant.slug, access.source.name) not in named:
            what = f"the access of `{access.tenant}` to `{access.source}`"
            yield Leftover(what, access.declared, partial(stores.withdraw, access))


def _sources(manifest: Manifest, deleted: list[Tenant]) -> Iterator[Leftover]:
    for source in Source.objects.exclude(name__in=manifest.sources_named).order_by("name"):
        keys = source.accesses.filter(declared=False, key__isnull=False).exclude(tenant__in=deleted)
        dependants = "keys" if keys.exists() else ""
        yield Leftover(
            f"source `{source}`", source.declared, partial(stores.remove_source, source), dependants
        )


def _connections(manifest: Manifest, deleted: list[Tenant]) -> Iterator[Leftover]:
    """What a tenant connected by itself is never among them."""
    named = {(slug, name) for slug, entry in manifest.tenants.items() for name in entry.integrations}
    given = Connection.objects.filter(_in_reach(manifest, deleted, "in_file"), declared=True)
    for row in given.select_related("tenant").defer("tools").order_by("id"):
        if (row.tenant.slug, row.name) not in named:
            what = f"the connection of `{row.tenant}` to `{row}`"
            yield Leftover(what, row.in_file, partial(integrations.withdraw, row))


def _integrations(manifest: Manifest, deleted: list[Tenant]) -> Iterator[Leftover]:
    used = {name for tenant in manifest.tenants.values() for name in tenant.integrations} - set(BUILT_IN)
    for each in Integration.objects.exclude(name__in={*manifest.integrations, *used}).order_by("name"):
        what = f"the configuration of `{each}`" if each.kind in BUILT_IN else f"integration `{each}`"
        connections = each.connections.filter(in_file=False).exclude(tenant__in=deleted)
        dependants = "connections" if connections.exists() else ""
        yield Leftover(what, each.declared, partial(integrations.remove_integration, each), dependants)


def _verified_queries(manifest: Manifest, deleted: list[Tenant]) -> Iterator[Leftover]:
    """What a tenant's admin added is never among them."""
    sections = {"": manifest.verified_queries} | {
        slug: entry.verified_queries for slug, entry in manifest.tenants.items()
    }
    rows = VerifiedQuery.objects.filter(Q(tenant=None) | Q(_in_reach(manifest, deleted), declared=True))
    for row in rows.select_related("tenant").order_by("id"):
        slug = row.tenant.slug if row.tenant else ""
        if row.name not in sections.get(slug, ()):
            what = f"verified query `{row}` of `{slug}`" if slug else f"verified query `{row}`"
            yield Leftover(what, row.declared, partial(verified.remove, row))


def _metrics(manifest: Manifest, deleted: list[Tenant]) -> Iterator[Leftover]:
    left = list(Metric.objects.exclude(name__in=manifest.metrics).order_by("name"))
    for row in left:
        # One that the admin made goes only with --prune=all, and then so do all the others.
        going = [each.name for each in left if each.declared or not row.declared]
        yield Leftover(f"metric `{row}`", row.declared, partial(metrics.remove, row, also_going=going))

"""A scope: what one member may read in one source, at one moment.

Nothing else decides that. The executor takes a scope, and whatever is kept from a source is keyed by one.
Build it afresh for each query, so that a change of rights holds at once, in a running turn too.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached

from datasources.stores import kinds
from datasources.stores.group_actions import definition_of, narrowed_policy, view_stamp
from datasources.stores.models import Access, Source
from datasources.stores.policy import Policy, TableRule
from datasources.stores.protocol import Store, Viewer
from workspace.common.errors import NotFound
from workspace.common.text import digest, shorten, storable
from workspace.db.statements import execute
from workspace.tenants.models import Group, Member, Tenant


def _version(alias: str) -> str:
    """Any write gives a row a new `xmin` or `ctid`."""
    return f"{alias}.xmin::text || {alias}.ctid"


# One round trip tells whether anything that a scope is made from has changed. Only then is it read again.
_VERSIONS = f"""
    SELECT {_version("member")}, member.email,
        (SELECT {_version("tenant")} FROM {Tenant._meta.db_table} tenant WHERE id = member.tenant_id),
        (SELECT {_version("own")} || epoch FROM {Group._meta.db_table} own WHERE id = member.group_id),
        ARRAY(
            SELECT {_version("access")} || (
                SELECT {_version("source")} || version FROM {Source._meta.db_table} source WHERE id = source_id
            )
            FROM {Access._meta.db_table} access WHERE tenant_id = member.tenant_id
        )::text
    FROM {Member._meta.db_table} member WHERE id = %s AND active
"""


@dataclass(frozen=True, kw_only=True)
class Scope(Viewer):
    #: As they were when the scope was built, with their tenant and group.
    member: Member
    source: Source
    #: The source's, narrowed to the member's group.
    policy: Policy
    #: Names the tables and columns that are visible. It is the same for all tenants and attributes.
    view_stamp: str
    #: Names the rows too. What was learnt under another stamp must not be shown.
    stamp: str

    @property
    def tenant_id(self) -> int:
        return self.member.tenant_id

    @property
    def has_group(self) -> bool:
        return self.policy.group is not None

    @property
    def store(self) -> Store:
        return kinds.narrowed_store(self.source, self.policy)

    @cached_property
    def unseen_names(self) -> str:
        """A regular expression for the tables and columns that the tenant has and the member's group doesn't."""
        if (group := self.policy.group) is None:
            return ""
        unseen, shown = (
            {*self.policy.tables, *(self.source.proof or {}).get("ties", ())} - group.keys(),
            set(group),
        )
        for table, rule in group.items():
            unseen |= {path.rpartition(".")[2] for path in rule.hidden}
            for column in self.source.columns.get(table, ()):
                (shown if rule.applied_to(TableRule()).shows(column) else unseen).add(column)
        names = "|".join(map(re.escape, sorted(unseen - shown)))
        return names and rf"(?<!\w)({names})(?!\w)"

    def fingerprint(self, query: Any, max_rows: int) -> str:
        """Equal only where the query's rows may be reused: same rights, same policy, and no pause or action between."""
        return digest(self.stamp, self.source.version, self.member.tenant.era, self.timezone, query, max_rows)


def scopes_of(member: Member) -> list[Scope]:
    """One for each source that the member may read, in the order of their names."""
    versions = execute(_VERSIONS, [member.pk])
    return list(_scopes(member.pk, versions[0])) if versions else []


def scope_of(member: Member, source: str) -> Scope:
    """Raises NotFound, with the names that the member could have given."""
    scopes = {scope.source.name: scope for scope in scopes_of(member)}
    if source not in scopes:
        choice = f"Sources: {', '.join(scopes)}." if scopes else "No source is connected."
        raise NotFound(f"There is no source `{shorten(storable(source), 80)}`. {choice}")
    return scopes[source]


@lru_cache(4096)  # Alerts come round to thousands of members, and a miss doubles the work of a check.
def _scopes(member_id: int, versions: object) -> tuple[Scope, ...]:
    if not (member := Member.objects.select_related("tenant", "group").filter(pk=member_id).first()):
        return ()
    accesses = (
        Access.objects.filter(tenant=member.tenant_id).select_related("source").order_by("source__name")
    )
    found = (_scope(member, access) for access in accesses if _is_sound(access, member.tenant))
    return tuple(filter(None, found))


def _scope(member: Member, access: Access) -> Scope | None:
    source, policy, view = _shared(access.source, member.group)
    stamp, attributes = access.stamp, {}
    if member.group:
        # Until a source has been proved, it isn't known which tables `*` stands for.
        is_awaited = source.proof is None and source.name in definition_of(member.group).sources
        if not (policy.group or is_awaited):
            return None
        attributes = {
            name: member.attributes[name] for name in policy.attributes if name in member.attributes
        }
        stamp = digest(stamp, view, attributes)
    viewer = (access.key, member.tenant.timezone, attributes)
    return Scope(*viewer, member=member, source=source, policy=policy, view_stamp=view, stamp=stamp)


def _key_of_shared(source: Source, group: Group | None) -> object:
    return source.version, source.proof is None, source.description, group and digest(group.definition)


@cached(LRUCache(256), key=_key_of_shared, lock=Lock())
def _shared(source: Source, group: Group | None) -> tuple[Source, Policy, str]:
    """The part of a scope that is the same for all of a group's members. It is large, so they share one copy."""
    policy = narrowed_policy(definition_of(group), source) if group else kinds.policy_of(source)
    return source, policy, view_stamp(source, policy)


def _is_sound(access: Access, tenant: Tenant) -> bool:
    """`apply` never stores anything else. Checking again costs nothing, and a mistake would be a leak."""
    owner = access.source.policy.get("owner")
    return bool(owner == tenant.slug) if owner else access.key is not None

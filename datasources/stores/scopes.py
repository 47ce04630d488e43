"""A scope: what one member may read in one source, at one moment.

Nothing else decides that. The executor takes a scope, and whatever is kept from a source is keyed by one.
Build it afresh for each query, so that a change of rights holds at once, in a running turn too.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from datasources.stores.models import Access, Source
from datasources.stores.protocol import Viewer
from workspace.common.errors import NotFound
from workspace.common.text import digest, shorten, storable
from workspace.db.statements import execute
from workspace.tenants.models import Member, Tenant

# Any write gives a row a new `xmin` or `ctid`. So a change is seen at once, and a policy is read only then.
_CURRENT = f"""
    SELECT tenant.timezone, tenant.era, access.xmin, access.ctid, source.xmin, source.ctid, source.version
    FROM {Member._meta.db_table} member
    JOIN {Tenant._meta.db_table} tenant ON tenant.id = member.tenant_id
    JOIN {Access._meta.db_table} access ON access.tenant_id = tenant.id
    JOIN {Source._meta.db_table} source ON source.id = access.source_id
    WHERE member.id = %s AND member.active ORDER BY access.id
"""


@dataclass(frozen=True, kw_only=True)
class Scope(Viewer):
    member: Member
    source: Source
    #: See `workspace.tenants.eras`.
    era: int
    #: Names the rows and columns that are visible. What was learnt under another stamp must not be shown.
    stamp: str

    @property
    def tenant_id(self) -> int:
        return self.member.tenant_id

    def fingerprint(self, query: Any, max_rows: int) -> str:
        """Equal only where the query's rows may be reused: same rights, same policy, and no pause or action between."""
        return digest(self.stamp, self.source.version, self.era, self.timezone, query, max_rows)


def scopes_of(member: Member) -> list[Scope]:
    """One for each source that the member may read, in the order of their names."""
    if not (rows := execute(_CURRENT, [member.pk])):
        return []
    timezone, era = rows[0][:2]
    return [
        Scope(access.key, timezone, member=member, source=access.source, era=era, stamp=access.stamp)
        for access in _accesses(member.tenant_id, versions=tuple(row[2:] for row in rows))
        if _is_sound(access, member.tenant)
    ]


def scope_of(member: Member, source: str) -> Scope:
    """Raises NotFound, with the names that the member could have given."""
    scopes = {scope.source.name: scope for scope in scopes_of(member)}
    if source not in scopes:
        choice = f"Sources: {', '.join(scopes)}." if scopes else "No source is connected."
        raise NotFound(f"There is no source `{shorten(storable(source), 80)}`. {choice}")
    return scopes[source]


@lru_cache(256)
def _accesses(tenant_id: int, versions: object) -> list[Access]:
    return list(Access.objects.filter(tenant=tenant_id).select_related("source").order_by("source__name"))


def _is_sound(access: Access, tenant: Tenant) -> bool:
    """`apply` never stores anything else. Checking again costs nothing, and a mistake would be a leak."""
    owner = access.source.policy.get("owner")
    return bool(owner == tenant.slug) if owner else access.key is not None

"""A host's changes to tenants: their own fields, their keys in the sources, and their integrations."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Prefetch, QuerySet

from agents.provisioning.forms import TenantForm, checked_slug
from agents.provisioning.members import save_members
from datasources.integrations import actions as integrations
from datasources.integrations.models import Connection
from datasources.stores import actions as stores
from datasources.stores import shared_keys
from datasources.stores.models import Access, Source
from workspace.common.errors import Problem
from workspace.common.text import shorten, storable
from workspace.db.statements import lock
from workspace.keys.models import ServerKey
from workspace.tenants.actions import audit_entry
from workspace.tenants.models import AuditEntry, Member, Tenant


def with_details(tenants: QuerySet[Tenant]) -> QuerySet[Tenant]:
    """With all that `describe` reads."""
    accesses = Access.objects.select_related("source").only("tenant", "key", "source__name")
    return tenants.prefetch_related(
        Prefetch("accesses", accesses.order_by("source__name")),
        Prefetch("connections", Connection.objects.only("tenant", "name").order_by("name")),
    )


def describe(tenant: Tenant) -> dict[str, Any]:
    budget = {"run_usd": tenant.run_usd, "month_usd": tenant.month_usd}
    return {
        **{name: getattr(tenant, name) for name in ("slug", "name", "timezone", "shares_keys")},
        "sources": {access.source.name: access.key for access in tenant.accesses.all()},
        "budget": {name: None if usd is None else float(usd) for name, usd in budget.items()},
        "integrations": [connection.name for connection in tenant.connections.all()],
    }


def save_tenants(key: ServerKey, forms: Mapping[str, TenantForm]) -> list[str]:
    """Returns the slugs of those that are new."""
    _check_new_keys(forms)  # Before the lock, since it may ask the sources.
    with transaction.atomic():
        lock("apply")  # Or two tenants could be given one key at once.
        known = {
            each.slug: each for each in with_details(Tenant.objects.filter(slug__in=map(storable, forms)))
        }
        before = {slug: describe(tenant) for slug, tenant in known.items()}
        new = Tenant.objects.bulk_create(
            _new(slug, form) for slug, form in forms.items() if slug not in known
        )
        tenants = known | {tenant.slug: tenant for tenant in new}
        changed = {slug for slug, form in forms.items() if _save_own_parts(tenants[slug], form)}
        rekeyed = _save_keys(tenants, forms, before)
        rekeyed |= {slug for slug in known if before[slug]["shares_keys"] != tenants[slug].shares_keys}
        shared_keys.refuse_for(*(tenants[slug] for slug in rekeyed))
        _audit(key, {*changed, *rekeyed, *(tenant.slug for tenant in new)})
        lists = {tenants[slug]: form.members for slug, form in forms.items() if form.members is not None}
        if lists:
            save_members(key, lists, are_whole_lists=True)
    return [tenant.slug for tenant in new]


def _check_new_keys(forms: Mapping[str, TenantForm]) -> None:
    """A key that a tenant has already is not judged again, so that its other fields stay editable."""
    names = {name for form in forms.values() for name in form.sources}
    sources = Source.objects.in_bulk(names, field_name="name") if names else {}
    held = Access.objects.filter(tenant__slug__in=map(storable, forms), source__in=sources.values())
    stored = {
        (slug, name): repr(key) for slug, name, key in held.values_list("tenant__slug", "source__name", "key")
    }
    checkers = {name: stores.KeyChecker(source) for name, source in sources.items()}
    for slug, form in forms.items():
        for name, key in form.sources.items():
            try:
                if name not in sources:
                    raise Problem(
                        f"There is no source `{shorten(name, 64)}`. The operator declares it in descant.yaml."
                    )
                if sources[name].policy.get("owner"):
                    raise Problem(
                        f"`{name}` belongs to one tenant as a whole, which only the operator can change."
                    )
                if key is not None and repr(key) != stored.get((slug, name)):
                    checkers[name].check(key)
            except Problem as problem:
                raise problem.about(_named(slug)) from None


def _new(slug: str, form: TenantForm) -> Tenant:
    if not form.name:
        raise Problem("A new tenant needs a `name`.").about(_named(slug))
    return Tenant(slug=checked_slug(slug), **form.own_fields)


def _save_own_parts(tenant: Tenant, form: TenantForm) -> bool:
    """Its fields and integrations. Returns whether its fields changed; integrations audit themselves."""
    fields = {name: value for name, value in form.own_fields.items() if value != getattr(tenant, name)}
    if fields:
        vars(tenant).update(fields)
        tenant.save(update_fields=fields)
    for name, settings in form.integrations.items():
        try:
            integrations.set_by_the_host(tenant, name, settings)
        except Problem as problem:
            raise problem.about(f"The integration `{shorten(name, 64)}` of `{tenant}`") from None
    return bool(fields)


def _save_keys(
    tenants: Mapping[str, Tenant], forms: Mapping[str, TenantForm], before: Mapping[str, dict[str, Any]]
) -> set[str]:
    """Returns the slugs of the tenants whose keys changed."""
    names = {name for form in forms.values() for name in form.sources}
    sources = Source.objects.only("name").in_bulk(names, field_name="name") if names else {}
    first_keys, rekeyed = [], set()
    for slug, form in forms.items():
        tenant, held = tenants[slug], before.get(slug, {}).get("sources", {})
        for name, key in form.sources.items():
            if repr(key) == repr(held.get(name)):
                continue
            rekeyed.add(slug)
            if name not in held:
                first_keys.append(Access(tenant=tenant, source=sources[name], key=key))
            elif key is None:
                stores.withdraw(Access.objects.get(tenant=tenant, source=sources[name]))
            else:
                stores.grant(tenant, sources[name], key)
    Access.objects.bulk_create(first_keys)
    return rekeyed


def _audit(key: ServerKey, slugs: set[str]) -> None:
    AuditEntry.objects.bulk_create(
        audit_entry(
            Member(tenant=tenant),
            "tenant.save",
            tenant.slug,
            actor=str(key),
            detail={"tenant": describe(tenant)},
        )
        for tenant in with_details(Tenant.objects.filter(slug__in=slugs))
    )


def _named(slug: str) -> str:
    return f"The tenant `{shorten(storable(slug), 64)}`"

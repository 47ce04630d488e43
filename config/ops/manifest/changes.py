"""Puts in words how what a descant.yaml can declare differs between two moments. No secret is shown."""

import json
from contextlib import suppress
from typing import Any

from agents.verified.models import VerifiedQuery
from datasources.integrations.models import Connection, Integration
from datasources.metrics.models import Metric
from datasources.stores.models import Access, Source
from workspace.tenants.models import Group, Member, Tenant
from workspace.tenants.secrets import Undecryptable, unseal

#: Each thing by its description, with its fields.
State = dict[str, dict[str, Any]]

_PARTS: tuple[tuple[str, Any, tuple[str, ...], tuple[str, ...]], ...] = (
    ("source `{}`", Source.objects, ("name",), ("kind", "sealed_url", "description", "policy", "columns")),
    (
        "tenant `{}`",
        Tenant.objects,
        ("slug",),
        ("name", "timezone", "engine", "run_usd", "month_usd", "shares_keys"),
    ),
    (
        "member {} of `{}`",
        Member.objects.filter(active=True),
        ("email", "tenant__slug"),
        ("role", "group__name", "attributes"),
    ),
    ("group `{}`", Group.objects, ("name",), ("definition", "is_default")),
    ("the access of `{}` to `{}`", Access.objects, ("tenant__slug", "source__name"), ("key",)),
    (
        "integration `{}`",
        Integration.objects,
        ("name",),
        (
            "description",
            "sealed_settings",
            "risks",
            "shows",
            "identity",
            "shared",
            "trust_read_only_hints",
            "self_service",
        ),
    ),
    ("the connection of `{}` to `{}`", Connection.objects, ("tenant__slug", "name"), ("sealed_settings",)),
    ("metric `{}`", Metric.objects, ("name",), ("definition",)),
    ("verified query `{}`", VerifiedQuery.objects.filter(tenant=None), ("name",), ("definition",)),
    (
        "verified query `{}` of `{}`",
        VerifiedQuery.objects.exclude(tenant=None),
        ("name", "tenant__slug"),
        ("definition",),
    ),
)


def state() -> State:
    found = {}
    for template, rows, names, fields in _PARTS:
        for row in rows.order_by("id").values(*names, *fields):
            what = template.format(*(row[name] for name in names))
            found[what] = {name: _comparable(name, row[name]) for name in fields}
    return found


def between(before: State, after: State) -> list[str]:
    lines = []
    for what, fields in after.items():
        if what not in before:
            lines.append(f"Would add {what}.")
        elif fields != (old := before[what]):
            changed = [_change(name, old[name], new) for name, new in fields.items() if new != old[name]]
            lines.append(f"Would change {what}: {'; '.join(changed)}.")
    return lines + [f"Would remove {what}." for what in before if what not in after]


def _comparable(field: str, value: Any) -> Any:
    """A secret is encrypted differently each time."""
    with suppress(Undecryptable):
        return unseal(value) if field.startswith("sealed_") else value
    return value


def _change(field: str, old: Any, new: Any) -> str:
    if field.startswith("sealed_"):
        return field.removeprefix("sealed_")
    if isinstance(old, dict) and isinstance(new, dict):
        return f"{field} ({', '.join(_differing(old, new))})"
    return f"{field.removesuffix('__name')} from {_shown(old)} to {_shown(new)}"


def _differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """For a policy these are its tables, and any other key of it."""
    names = [name for name in old | new if old.get(name) != new.get(name)]
    if "tables" in names and isinstance(old.get("tables"), dict) and isinstance(new.get("tables"), dict):
        names.remove("tables")
        names += _differing(old["tables"], new["tables"])
    return names


def _shown(value: Any) -> str:
    return "none" if value in (None, "") else json.dumps(value, default=float, ensure_ascii=False)

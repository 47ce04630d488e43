"""Every change to verified queries."""

import re

from django.db import transaction
from django.utils import timezone

from agents.verified.entries import Entry
from agents.verified.matching import default_of
from agents.verified.models import VerifiedQuery
from datasources.stores.models import Source
from datasources.stores.scopes import scope_of
from workspace.common.errors import Conflict, NotFound, Problem
from workspace.common.text import digest, storable_json
from workspace.db.statements import lock
from workspace.tenants.actions import audit, operator_of
from workspace.tenants.models import Member, Tenant
from workspace.tenants.rights import FOR_EVERYONE

#: For each tenant, and for the operator.
MOST = 500


def check(tenant: Tenant | None, name: str, entry: Entry) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise Problem("A verified query's name has up to 64 letters, digits, `_` and `-`.")
    for source in sorted(entry.sources):
        if tenant:
            scope_of(operator_of(tenant), source)
        elif not Source.objects.filter(name=source).exists():
            raise Problem(f"There is no source `{source}`.")
    try:
        for parameter in entry.parameters.values():
            if parameter.default is not None:
                default_of(parameter, timezone.now().date())
    except ValueError as error:
        raise Problem(f"{error}.") from None


@transaction.atomic
def save(
    tenant: Tenant | None, name: str, entry: Entry, *, declared: bool, rights: str = FOR_EVERYONE
) -> VerifiedQuery:
    check(tenant, name, entry)
    lock("verified", tenant and tenant.pk)
    if VerifiedQuery.objects.filter(tenant=tenant).exclude(name=name).count() >= MOST:
        raise Problem(f"There can be {MOST} verified queries.", code="quota_exceeded", status=409)
    definition = storable_json(entry.model_dump(exclude_defaults=True))
    fields = {
        "definition": definition,
        "digest": digest(name, definition),
        "declared": declared,
        "rights": rights,
        "updated_at": timezone.now(),
    }
    return VerifiedQuery.objects.update_or_create(tenant=tenant, name=name, defaults=fields)[0]


@transaction.atomic
def save_own(admin: Member, name: str, entry: Entry, rights: str | None = None) -> VerifiedQuery:
    """It may quote rows, so only those who cover `rights` get it. By default those are the admin's own."""
    _check_changeable(admin, name)
    for source in entry.sources:
        scope_of(admin, source)
    row = save(admin.tenant, name, entry, declared=False, rights=rights or admin.rights.stamp)
    audit(admin, "verified.save", name, detail=row.definition)
    return row


@transaction.atomic
def remove_own(admin: Member, name: str) -> None:
    _check_changeable(admin, name)
    if not admin.tenant.verified_queries.filter(name=name).delete()[0]:
        raise NotFound("This tenant has no verified query of that name.")
    audit(admin, "verified.remove", name)


def remove(row: VerifiedQuery) -> None:
    row.delete()


def _check_changeable(admin: Member, name: str) -> None:
    if not (row := admin.tenant.verified_queries.filter(name=storable_json(name)).first()):
        return
    if row.declared:
        raise Conflict("The operator declared that one, and only they can change it.")
    if not admin.rights.covers(row.rights):
        raise Conflict("That name is taken by a verified query that your rights don't reach.")

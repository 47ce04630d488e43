"""Every change to sources and to who may query them."""

import contextlib
import uuid
from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from datasources.stores.errors import StoreError, Unavailable
from datasources.stores.kinds import store_of
from datasources.stores.models import Access, Source
from datasources.stores.policy import Policy
from datasources.stores.survey.proof import Proof
from datasources.stores.verdicts import Unsafe, new_secrets
from datasources.stores.visibility import with_children
from workspace.common.errors import Problem
from workspace.db.statements import lock
from workspace.tenants.models import Tenant
from workspace.tenants.secrets import Undecryptable, seal, unseal

MAX_KEY_CHARS = 1000


def save_source(
    name: str, kind: str, url: str, description: str, policy: Policy, proof: Proof | None
) -> Source:
    """Raises Unsafe. `proof` is None where the store could not be read: its first query then makes one."""
    source = Source.objects.filter(name=name).first() or Source(name=name)
    if proof and (objections := [*proof.objections, *new_secrets(policy, proof, source.columns)]):
        raise Unsafe(objections)
    rules = policy.model_dump(mode="json", exclude_defaults=True)
    stored_url = None
    with contextlib.suppress(Undecryptable):
        stored_url = unseal(source.sealed_url)
    changed = (source.kind, stored_url, source.policy) != (kind, url, rules)
    if stored_url and changed:
        moved = (source.kind, _without_credentials(stored_url)) != (kind, _without_credentials(url))
        if moved or not policy.shows_all_of(Policy.model_validate(source.policy)):
            source.epoch = uuid.uuid4()
            _note_narrowing(Tenant.objects.filter(accesses__source=source))
    elif changed:
        source.epoch = uuid.uuid4()
    if changed:
        source.kind, source.sealed_url, source.policy, source.version = kind, seal(url), rules, uuid.uuid4()
        source.proof = None
    if proof:
        _admit(source, policy, proof, proof.columns)
    source.description = description
    source.save()
    if changed:
        source.circuits.all().delete()
        # Access given under the old policy must not carry over to one with another meaning.
        stale = (
            source.accesses.exclude(tenant__slug=policy.owner)
            if policy.owner
            else source.accesses.filter(key=None)
        )
        stale.delete()
    return source


@transaction.atomic
def add_labels(name: str, table: str, labels: dict[str, dict[str, str]]) -> Source:
    """Labels change nothing of who sees what, so the policy's proof stands."""
    lock("apply")
    source = Source.objects.select_for_update().get(name=name)
    policy = Policy.model_validate(source.policy).with_labels(table, labels)
    source.policy, source.version = policy.model_dump(mode="json", exclude_defaults=True), uuid.uuid4()
    source.save(update_fields=["policy", "version"])
    return source


@transaction.atomic
def record_late_proof(source: Source, proof: Proof) -> Source:
    """Nobody is there to refuse the policy to, so its faulty tables are withheld. Known tables gain no column."""
    current = Source.objects.select_for_update().filter(pk=source.pk).first()
    if not current:
        raise Unavailable(f"The source `{source.name}` has been removed.")
    if current.version == source.version:
        policy = Policy.model_validate(current.policy)
        _admit(
            current,
            policy,
            proof,
            {name: current.columns.get(name, now) for name, now in proof.columns.items()},
        )
        current.save()
    return current


def _admit(source: Source, policy: Policy, proof: Proof, columns: dict[str, list[str]]) -> None:
    # A table that is missing for now keeps what it had, and so does one whose fields come from a sample.
    admitted = {name: source.columns[name] for name in policy.tables if name in source.columns}
    for name, now in ({} if policy.owner else columns).items():
        admitted[name] = sorted({*now, *(admitted.get(name, ()) if name in proof.schemaless else ())})
    faulty = {objection.path[1] for objection in proof.objections}
    summary = {
        "withheld": sorted(with_children(policy, [*faulty, *proof.misfits])),
        "ties": {
            name: ties.model_dump(mode="json", exclude_defaults=True) for name, ties in proof.ties.items()
        },
        "unknown_zones": [
            f"{table}.{name}"
            for table, names in proof.unknown_zones.items()
            for name in names
            if policy.owner or name in admitted[table]
        ],
    }
    if (source.columns, source.proof) != (admitted, summary):
        source.columns, source.proof, source.version = admitted, summary, uuid.uuid4()


def _without_credentials(url: str) -> str:
    return url.rpartition("@")[2]


def remove_source(source: Source) -> None:
    _note_narrowing(Tenant.objects.filter(accesses__source=source))
    source.delete()


class KeyChecker:
    """Judges tenants' keys for one source. It asks the source once, however many there are."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def check(self, key: Any) -> None:
        """Raises a Problem. If the source is down, the type is not checked here, and a query refuses a wrong one."""
        try:
            if key == "" or len(str(key)) > MAX_KEY_CHARS:
                raise ValueError(
                    f"give the value that marks this tenant's rows, in up to {MAX_KEY_CHARS:,} characters"
                )
            (store := store_of(self._source)).check_key(key)
            if unfit := next((each for each in self._types if not store.key_fits(key, each)), None):
                raise ValueError(f"it can't be a value of the tenant column, whose type is {unfit}")
        except ValueError as error:
            raise Problem(f"The key for `{self._source.name}`: {error}.", code="invalid_key") from None

    @cached_property
    def _types(self) -> list[str]:
        try:
            return sorted(store_of(self._source).key_types())
        except StoreError:
            return []


def checked_key(source: Source, key: Any) -> Any:
    KeyChecker(source).check(key)
    return key


def grant(tenant: Tenant, source: Source, key: Any) -> None:
    access, is_new = Access.objects.get_or_create(tenant=tenant, source=source, defaults={"key": key})
    if not is_new and repr(access.key) != repr(key):
        access.key = key
        access.save(update_fields=["key"])
        _note_narrowing(Tenant.objects.filter(pk=tenant.pk))


def withdraw(access: Access) -> None:
    _note_narrowing(Tenant.objects.filter(pk=access.tenant_id))
    access.delete()


def _note_narrowing(tenants: QuerySet[Tenant]) -> None:
    """What their members' runs have made so far may hold rows that they can no longer see."""
    tenants.update(policy_era=F("policy_era") + 1)

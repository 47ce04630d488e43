"""Saves a source, from descant.yaml or from the admin, once its policy has been proved."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from config.ops.manifest.schema import SourceEntry
from datasources.stores import actions as stores
from datasources.stores import verdicts
from datasources.stores.admission import KEYS_FOR_A_PROOF, examine, some_keys
from datasources.stores.errors import StoreError
from datasources.stores.kinds import store_class
from datasources.stores.models import Source
from datasources.stores.policy import PolicyError
from datasources.stores.survey.proof import Proof
from datasources.stores.survey.reader import Progress
from workspace.common.text import listed
from workspace.tenants.models import Tenant


@dataclass
class Examined:
    name: str
    entry: SourceEntry
    proof: Proof | None = None
    #: For the operator, once it has been saved.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def examined(
    name: str, entry: SourceEntry, new_keys: Sequence[Any] = (), progress: Progress = lambda step: None
) -> Examined:
    """This may take a minute, and changes nothing. Raises PolicyError."""
    with closing(store_class(entry.kind)(entry.url, entry.policy)):
        keys = [*new_keys, *some_keys(name)][:KEYS_FOR_A_PROOF]
    try:
        return Examined(name, entry, examine(entry.kind, entry.url, entry.policy, keys, progress))
    except StoreError as error:
        note = (
            f"`{name}` can't be read now, so a changed policy will be proved before its first query: {error}"
        )
        return Examined(name, entry, notes=[note])


def save(checked: Examined) -> Source:
    """Raises PolicyError or Unsafe."""
    name, entry, proof = checked.name, checked.entry, checked.proof
    before = Source.objects.filter(name=name).values_list("columns", flat=True).first() or {}
    source = stores.save_source(name, entry.kind, entry.url, entry.description, entry.policy, proof)
    if entry.owner:
        if not (owner := Tenant.objects.filter(slug=entry.owner).first()):
            raise PolicyError(f"there is no tenant `{entry.owner}`", "owner")
        stores.grant(owner, source, None)
    if proof:
        for table, columns in verdicts.new_columns(entry.policy, proof, before).items():
            checked.notes.append(
                f"`{name}` now shows {', '.join(f'{table}.{column}' for column in columns)}."
            )
        if proof.sampled or proof.sampled_for_secrets:
            checked.notes.append(f"`{name}`: {verdicts.extent_of(proof)}")
        if proof.misfits:
            checked.warnings.append(
                f"In `{name}`, {listed(proof.misfits)} can't be queried: a table or column that the rules name "
                "doesn't exist. `descant doctor` says which. Then apply the file again."
            )
        checked.warnings += [
            f"In `{name}`, {text}" for text in verdicts.warnings_of(entry.policy, proof, source.columns)
        ]
    return source

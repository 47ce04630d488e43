"""What a proof means for a source, given the columns that it had admitted before."""

from collections.abc import Iterator, Mapping, Sequence

from datasources.stores.models import Source
from datasources.stores.policy import TIMESTAMPS_ADVICE, Policy
from datasources.stores.survey.proof import Proof
from datasources.stores.survey.protocol import Objection
from workspace.common.text import listed
from workspace.common.zones import keeps_utc

Columns = Mapping[str, Sequence[str]]


class Unsafe(Exception):
    """A policy that must not be saved."""

    def __init__(self, objections: Sequence[Objection]) -> None:
        super().__init__(" ".join(f"{'.'.join(each.path)}: {each.text}" for each in objections))
        self.objections = objections


def new_columns(policy: Policy, proof: Proof, admitted: Columns) -> dict[str, list[str]]:
    """Those that known tables have gained, and that their rules would show."""
    found = {
        table: [name for name in columns if name not in admitted[table] and rule.shows(name)]
        for table, columns in proof.columns.items()
        if table in admitted and not policy.owner and (rule := policy.rule(table))
    }
    return {table: columns for table, columns in found.items() if columns}


def new_secrets(policy: Policy, proof: Proof, admitted: Columns) -> Iterator[Objection]:
    for table, columns in new_columns(policy, proof, admitted).items():
        for path, why in proof.secrets.get(table, {}).items():
            if _column_of(path, proof.columns[table]) in columns and not policy.tables[table].columns:
                advice = "Name it in `hidden`, or in `columns` to show it."
                yield Objection(
                    ("tables", table), f"the new column `{path}` looks like a secret ({why}). {advice}"
                )


def warnings_of(policy: Policy, proof: Proof, admitted: Columns) -> Iterator[str]:
    yield from proof.warnings
    waiting = new_columns(policy, proof, admitted)
    for table, secrets in proof.secrets.items():
        for path, why in secrets.items():
            if _column_of(path, proof.columns[table]) not in waiting.get(table, ()):
                yield f"`{table}.{path}` is visible, and looks like a secret ({why}). If it is one, add it to `hidden`."


def extent_of(proof: Proof) -> str:
    rows = (
        f"a sample of {listed(proof.sampled)}, and on all rows of the rest" if proof.sampled else "all rows"
    )
    secrets = (
        f" For secrets, it only sampled {listed(proof.sampled_for_secrets, 5)}."
        if proof.sampled_for_secrets
        else ""
    )
    return f"The policy was proved on {rows}.{secrets}"


def zone_trouble(source: Source) -> str | None:
    """Where a tenant outside UTC could see a timestamp whose zone nobody has given."""
    if not (columns := source.proof and source.proof["unknown_zones"]):
        return None
    zones = source.accesses.values_list("tenant__timezone", flat=True).distinct().order_by("tenant__timezone")
    if not (zone := next((zone for zone in zones if not keeps_utc(zone)), None)):
        return None
    return (
        f"{listed(columns)} {'is a timestamp' if len(columns) == 1 else 'are timestamps'} without a zone, and a "
        f"tenant is in {zone}. Say what they hold: {TIMESTAMPS_ADVICE}"
    )


def _column_of(path: str, columns: Sequence[str]) -> str:
    return path if path in columns else path.partition(".")[0]

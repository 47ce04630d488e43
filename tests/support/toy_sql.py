"""What the toy databases of the SQL stores share: their rules, and how an answer is held to the oracle's."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from datasources.stores.protocol import Limits, Rows, Store, Viewer
from workspace.runtime.stop import Stop

GUARDS = Path(__file__).parents[1] / "data" / "guards"
ZONES = {1: "Europe/Berlin", 2: "Pacific/Auckland"}
CANARIES = {1: ("ZZB", "ZZN", "ZZH"), 2: ("ZZN", "ZZH")}
WHOLE = Limits(rows=100_000, bytes=2**26)


def toy_rules(more: dict[str, Any]) -> dict[str, Any]:
    tables: dict[str, Any] = yaml.safe_load((GUARDS / "descant.yaml").read_text())["sources"]["pms"]["tables"]
    return tables | yaml.safe_load((GUARDS / "meanings.yaml").read_text()) | more


def ask(store: Store, query: str, key: Any = 1, limits: Limits | None = None, zone: str = "UTC") -> Rows:
    return store.execute(store.guard(query, Viewer(key, zone)), limits or Limits(), Stop())


@dataclass(frozen=True)
class WithAttributes:
    """Stands in for a store, and lends a member's attributes to whoever asks it."""

    store: Store
    attributes: dict[str, Any]

    def guard(self, query: Any, viewer: Viewer) -> Any:
        return self.store.guard(query, Viewer(viewer.key, viewer.timezone, self.attributes))

    def execute(self, guarded: Any, limits: Limits, stop: Stop) -> Rows:
        return self.store.execute(guarded, limits, stop)


def unlike(actual: Rows, expected: Rows, ordered: bool) -> str | None:
    if actual.columns != expected.columns:
        return f"got the columns {actual.columns}, expected {expected.columns}"
    got, wanted = ([json.dumps(row) for row in rows.rows] for rows in (actual, expected))
    if got == wanted or (not ordered and sorted(got) == sorted(wanted)):
        return None
    return f"got {len(got)} rows {got[:3]}, expected {len(wanted)} rows {wanted[:3]}"

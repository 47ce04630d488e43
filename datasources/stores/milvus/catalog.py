"""The collections that a policy lets tenants see, with their schemas, remembered for a few seconds."""

import time
from dataclasses import replace
from typing import Any

from datasources.stores.errors import Refused, Unavailable
from datasources.stores.milvus.connection import Connection, wait_for
from datasources.stores.milvus.driver import DataType
from datasources.stores.milvus.schema import DYNAMIC, Field, Schema
from datasources.stores.objects import nearest, quoted
from datasources.stores.policy import Policy
from workspace.runtime.stop import Stop

FRESH_SECONDS = 5
WAIT_SECONDS = 5


class Catalog:
    def __init__(self, connection: Connection, policy: Policy) -> None:
        self._connection, self._policy = connection, policy
        self._remembered: dict[tuple[str, ...], tuple[float, Any]] = {}

    def narrowed(self, policy: Policy) -> "Catalog":
        catalog = Catalog(self._connection, policy)
        catalog._remembered = self._remembered
        return catalog

    def existing(self) -> list[str]:
        return sorted(self.ask("list_collections"))

    def visible(self) -> list[str]:
        listed = self.existing() if self._policy.owner else self._policy.tables
        return [name for name in listed if self._policy.rule(name)]

    def schema(self, name: Any) -> Schema:
        visible = self.visible()
        if name not in visible or not (rule := self._policy.rule(name)):
            raise Refused(f"There is no collection {quoted(name)}. {nearest(name, visible, 'collections')}")
        limits = [frozenset(each) for each in (rule.columns, self._policy.admitted(name)) if each is not None]
        listed = frozenset.intersection(*limits) if limits else None
        return replace(self.whole_schema(name), hidden=rule.hidden, listed=listed)

    def whole_schema(self, name: str) -> Schema:
        """Whatever the policy hides."""
        described = self.ask("describe_collection", name)
        fields = tuple(_field(field) for field in described["fields"] if field["name"] != DYNAMIC)
        is_dynamic = bool(described.get("enable_dynamic_field"))
        return Schema(name, fields, is_dynamic, described.get("description", ""))

    def ask(self, method: str, *arguments: str) -> Any:
        when, answer = self._remembered.get((method, *arguments), (0.0, None))
        if answer is None or time.monotonic() - when > FRESH_SECONDS:
            late = Unavailable(f"Milvus at {self._connection.where} does not answer.")
            answer = wait_for(
                self._connection.call(method, *arguments, seconds=WAIT_SECONDS, late=late), Stop()
            )
            self._remembered[method, *arguments] = time.monotonic(), answer
        return answer


def _field(described: dict[str, Any]) -> Field:
    element_type = described.get("element_type")
    return Field(
        described["name"],
        DataType(described["type"]).name.lower(),
        described.get("description", ""),
        DataType(element_type).name.lower() if element_type else "",
        int(described.get("params", {}).get("dim", 0)),
        bool(described.get("is_primary")),
        bool(described.get("nullable")),
    )

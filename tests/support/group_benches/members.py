"""What the benches of all stores share."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from datasources.stores.errors import Refused, StoreError
from datasources.stores.groups import Ties
from datasources.stores.policy import Policy
from datasources.stores.protocol import Limits, Rows, Store, Viewer
from datasources.stores.survey.proof import prove
from datasources.stores.survey.protocol import Survey
from datasources.stores.survey.reader import Reader
from tests.support.toy_groups import Member
from tests.support.toy_sql import WithAttributes
from workspace.runtime.stop import Stop

Trials = Iterator[tuple[str, str | None]]
#: How many queries may also name what the member doesn't have.
STRAYING = 0.05
#: Tables in other schemas, which `*` gives an owner's group, and which no generated group narrows.
NAMESAKES = re.compile(r"(archive|sales)\.leads")


class AsMember:
    """Lends a member's attributes to the toys' own comparisons, and keeps the error that they saw."""

    def __init__(self, store: Store, member: Member) -> None:
        self._store, self._member = WithAttributes(store, member.attributes), member
        self._error: StoreError | None = None
        self._has_rows = False

    def guard(self, query: Any, viewer: Viewer) -> Any:
        self._error = None
        return self._noting(self._store.guard, query, viewer)

    def execute(self, guarded: Any, limits: Limits, stop: Stop) -> Rows:
        found: Rows = self._noting(self._store.execute, guarded, limits, stop)
        self._has_rows = found.rows not in ([], [[0]])
        return found

    def verdict(self, query: Any, difference: str | None, refusal: str = "") -> tuple[str, str | None]:
        """`refusal` is a pattern for the refusal that is due, in place of the copy's answer."""
        if names := self._member.unseen_names_in(NAMESAKES.sub("", str(self._error or "")), query):
            difference = f"the message names {names}: {self._error}"
        elif refusal:
            is_refused = isinstance(self._error, Refused) and re.search(refusal, str(self._error))
            difference = None if is_refused else f"not refused with `{refusal}`: {self._error!r}"
        outcome = "errors" if self._error else "with rows" if self._has_rows else "without rows"
        return outcome, difference and f"{query}\n  {difference}"

    def was_refused(self, pattern: str) -> bool:
        return isinstance(self._error, Refused) and bool(re.search(pattern, str(self._error)))

    def _noting(self, call: Any, *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except StoreError as error:
            self._error = error
            raise


def ties_of(survey: Survey, policy: Policy) -> dict[str, Ties]:
    with closing(survey):
        return prove(policy, Reader(survey, lambda step: None)).ties


def rule_of(policy: Policy, name: str) -> dict[str, Any]:
    return policy.tables[name].model_dump(exclude_defaults=True) if name in policy.tables else {}


def links_in(text: str, name: str) -> dict[str, tuple[str, str]]:
    """From lines such as `units.property_id properties.id`."""
    pairs = ([side.rsplit(".", 1) for side in line.split()] for line in text.strip().splitlines())
    return {column: (other, key) for (table, column), (other, key) in pairs if table == name}

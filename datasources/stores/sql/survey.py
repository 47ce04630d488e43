"""What surveys of SQL databases do alike."""

import json
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, Generic

from datasources.stores.errors import QueryFailed
from datasources.stores.policy import Policy, TableRule, Where
from datasources.stores.sql.catalog import C, R
from datasources.stores.sql.dialect import Dialect
from datasources.stores.sql.fitting import Fitting
from datasources.stores.survey.protocol import Objection

STATEMENT_SECONDS = 10
#: Asked for fewer rows than this, a caller wants to know whether there are any.
FEWEST_SAMPLED = 100
TEXT_CHARS, JSON_CHARS = 1000, 20_000
#: How many rows are searched for a key inside JSON.
SEARCHED_ROWS = 1_000_000


class SqlSurvey(ABC, Generic[C, R]):
    dialect: ClassVar[Dialect]
    fitting: ClassVar[Fitting[Any, Any]]
    _policy: Policy

    @abstractmethod
    def _read_catalog(self, policy: Policy) -> C: ...

    @abstractmethod
    def _try(self, relation: R, where: Where) -> None:
        """Has the server read the condition, on no row. Raises QueryFailed."""

    def columns_to_admit(self, table: str) -> list[str]:
        return list(self._catalog.relations[table].attributes)

    def objections(self) -> list[Objection]:
        found = []
        for label, rule in self._policy.tables.items():
            if (relation := self._catalog.relations.get(label)) and (fault := self._fault(relation, rule)):
                found.append(Objection(("tables", label), f"{fault}."))
        return found

    def equals(self, column: str, value: str | int | bool) -> Where:
        literal = self.dialect.quote_text(value) if isinstance(value, str) else str(value).lower()
        return f"{self.dialect.spelled(column)} = {literal}"

    def is_unset(self, column: str, *, flag: bool) -> Where:
        return f"{self.dialect.spelled(column)} IS {'NOT TRUE' if flag else 'NULL'}"

    def guess_embedding_model(self) -> str | None:
        return None

    @cached_property
    def _catalog(self) -> C:
        """Of the whole database, with nothing hidden."""
        rules = {name: TableRule(timestamps=rule.timestamps) for name, rule in self._policy.tables.items()}
        return self._read_catalog(self._policy.model_copy(update={"owner": "operator", "tables": rules}))

    def _fault(self, relation: R, rule: TableRule) -> str | None:
        if fault := self.fitting.condition_fault(relation, rule.conditions.values(), self._catalog):
            return fault
        try:
            for where in rule.conditions.values():
                self._try(relation, where)
        except QueryFailed as error:
            return f"its `where` can't be used: {error}"
        return None


def too_slow_to_read() -> QueryFailed:
    return QueryFailed(f"reading it took more than {STATEMENT_SECONDS} s")


def decoded(text: str | None) -> Any:
    """JSON that was cut stays text."""
    with suppress(ValueError, RecursionError):
        return text and json.loads(text)
    return text

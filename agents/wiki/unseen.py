"""Keeps the names of tables and columns that a reader can't see off their pages."""

import re
from collections.abc import Sequence

from datasources.stores.policy import Policy, lies_within
from datasources.stores.protocol import Table


class Unseen:
    def __init__(self, tables: Sequence[Table], policy: Policy, absent: Sequence[Table] = ()) -> None:
        """`absent` are the tables that the tenant has, and the policy's group doesn't."""
        self._policy = policy
        self._by_table = {table.name: self._names_in(table) for table in (*tables, *absent)}
        for table in absent:
            self._by_table[table.name] |= {column.name.lower() for column in table.columns}
        shown = {column.name.lower() for table in tables for column in table.columns}
        self._everywhere = {name for names in self._by_table.values() for name in names} - shown
        self._everywhere |= _names_of(absent) - _names_of(tables) - shown
        self._qualified = {
            f"{table.rpartition('.')[2].lower()}.{name}"
            for table, names in self._by_table.items()
            for name in names
        }

    def shows(self, table: Table, path: str) -> bool:
        """Whether a column, or a dotted path inside one, is visible."""
        if not (rule := self._policy.rule(table.name)):
            return False
        declared = [column.name for column in table.columns] or None
        allowed = (declared, rule.columns, self._policy.admitted(table.name))
        return not lies_within(path, rule.hidden) and all(
            names is None or lies_within(path, names) for names in allowed
        )

    def cut_from(self, table: Table, comment: str) -> str:
        """The bare name of another table's unseen column is cut too, unless some table shows one of that name."""
        own = self._by_table[table.name] - {column.name.lower() for column in table.columns}
        names = [name for name in {*own, *self._everywhere, *self._qualified} if name in comment.lower()]
        for name in sorted(names, key=lambda name: (-len(name), name)):
            comment = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "…", comment, flags=re.IGNORECASE)
        return comment

    def _names_in(self, table: Table) -> set[str]:
        rule = self._policy.rule(table.name) or self._policy.tenants_rule(table.name)
        paths = {*table.withheld, *(rule.hidden if rule else ())}
        return {name.lower() for path in paths for name in (path, path.rpartition(".")[2]) if name}


def _names_of(tables: Sequence[Table]) -> set[str]:
    return {name.lower() for table in tables for name in (table.name, table.name.rpartition(".")[2])}

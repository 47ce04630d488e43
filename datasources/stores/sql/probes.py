"""The wiki's probes, in SQL."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from datasources.stores.probes import MAX_VALUES, VALUE_CHARS, Field, Run, Tally
from datasources.stores.protocol import ForeignKey
from datasources.stores.sql.dialect import Dialect

ROWS = 50_000
KEY_ROWS = 2000
KEYS = 100
_WHOLE_NUMBERS = ("tinyint", "smallint", "mediumint", "int", "bigint", "numeric")


class SqlProbes(ABC):
    dialect: ClassVar[Dialect]
    #: What makes a CTE be worked out only once.
    materialized: ClassVar[str] = ""

    @abstractmethod
    def _text_of(self, field: Field) -> str: ...

    def _items(self, column: str, field: Field) -> str:
        """Gives a row for each item, where the field is a list."""
        return column

    def spell_table(self, table: str) -> str:
        return self.dialect.spelled_table(table)

    def spell_column(self, column: str) -> str:
        return self.dialect.spelled(column)

    def count(self, run: Run, table: str) -> int:
        return int(run(f"SELECT count(*) FROM {self.spell_table(table)}").rows[0][0])

    def tally(self, run: Run, table: str, fields: Sequence[Field]) -> list[Tally]:
        columns = ", ".join(f"{self._text_of(field)} AS c{at}" for at, field in enumerate(fields))
        counts = " UNION ALL ".join(
            f"(SELECT {at}, left(v, {VALUE_CHARS}), count(*)"
            f" FROM (SELECT {self._items(f'c{at}', field)} AS v FROM descant_rows) items"
            f" WHERE v IS NOT NULL GROUP BY 2 ORDER BY 3 DESC, 2 LIMIT {MAX_VALUES})"
            for at, field in enumerate(fields)
        )
        rows = f"SELECT {columns} FROM {self.spell_table(table)} LIMIT {ROWS}"
        tallies: list[Tally] = [{} for _ in fields]
        for at, value, count in run(f"WITH descant_rows AS {self.materialized}({rows}) {counts}").rows:
            is_number = fields[at].type.startswith(_WHOLE_NUMBERS) and value.removeprefix("-").isdecimal()
            tallies[at][int(value) if is_number else value] = count
        return tallies

    def overlap(self, run: Run, table: str, key: ForeignKey) -> tuple[int, int]:
        columns, keys = (list(map(self.spell_column, names)) for names in (key.columns, key.keys))
        own, filled = ", ".join(columns), " AND ".join(f"{column} IS NOT NULL" for column in columns)
        [[tried, found]] = run(
            f"WITH descant_keys AS {self.materialized}(SELECT DISTINCT {own} FROM"
            f" (SELECT {own} FROM {self.spell_table(table)} WHERE {filled} LIMIT {KEY_ROWS}) some_rows LIMIT {KEYS})"
            " SELECT (SELECT count(*) FROM descant_keys), count(*) FROM descant_keys"
            f" WHERE ({own}) IN (SELECT {', '.join(keys)} FROM {self.spell_table(key.table)})"
        ).rows
        return tried, found

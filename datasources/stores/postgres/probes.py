"""The wiki's probes, in PostgreSQL."""

from datasources.stores.postgres.syntax import POSTGRES
from datasources.stores.probes import Field
from datasources.stores.sql.probes import SqlProbes


class PostgresProbes(SqlProbes):
    dialect, materialized = POSTGRES, "MATERIALIZED "

    def _text_of(self, field: Field) -> str:
        column, *keys = field.path
        if not keys:
            return self.spell_column(column) + ("::text[]" if field.type.endswith("[]") else "::text")
        *outer, last = ("'" + key.replace("'", "''") + "'" for key in keys)
        return " -> ".join([self.spell_column(column), *outer]) + f" ->> {last}"

    def _items(self, column: str, field: Field) -> str:
        return f"unnest({column})" if len(field.path) == 1 and field.type.endswith("[]") else column


PROBES = PostgresProbes()

"""The wiki's probes, in MySQL."""

from datasources.stores.mysql.aggregates import exact_text, inside_json
from datasources.stores.mysql.syntax import MYSQL
from datasources.stores.probes import Field
from datasources.stores.sql.probes import SqlProbes


class MysqlProbes(SqlProbes):
    dialect = MYSQL

    def _text_of(self, field: Field) -> str:
        column, keys = self.spell_column(field.path[0]), field.path[1:]
        # In one collation, so that the fields' values can share a column of the reply.
        return exact_text(inside_json(column, keys) if keys else column)


PROBES = MysqlProbes()

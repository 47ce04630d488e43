"""What is particular to MySQL in holding a policy against its catalog."""

import json

from datasources.stores.mysql import keys
from datasources.stores.mysql.catalog import Catalog, Kind, Relation
from datasources.stores.mysql.conditions import tried
from datasources.stores.mysql.confinement import ROW
from datasources.stores.mysql.ownership import is_plain_join
from datasources.stores.policy import Via, Way, Where
from datasources.stores.sql.fitting import Fitting


class MysqlFitting(Fitting[Catalog, Relation]):
    def may_fail(self, where: Where, relation: Relation, catalog: Catalog) -> bool:
        return not tried(where, relation, ROW, catalog).is_harmless

    def way_fault(self, way: Way, relation: Relation) -> str | None:
        attribute = relation.attributes[way.column]
        if way.tenant_list and attribute.kind != Kind.JSON:
            return f"`{way.column}` is not JSON, so it can't hold a list"
        if way.tenant and not keys.can_hold_keys(attribute):
            return f"`{way.column}` is a {attribute.type}, which can't be compared exactly with a key"
        return None

    def is_symmetric(self, via: Via, relation: Relation, parent: Relation) -> bool:
        return relation.stored and parent.stored and is_plain_join(via, relation, parent)

    def hiding_fault(self, relation: Relation) -> str | None:
        for attribute in relation.attributes.values():
            # MariaDB keeps JSON as it was written, and its paths miss a key that was written with an escape.
            names = "".join(key for path in attribute.hidden_keys for key in path)
            if attribute.collation and (json.dumps(names)[1:-1] != names or "/" in names):
                return f"MariaDB can't reliably find that key in `{attribute.name}`. Hide its parent, or the column"
        return super().hiding_fault(relation)


FITTING = MysqlFitting()

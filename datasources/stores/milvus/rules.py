"""Checks a policy for what it can't mean in Milvus, and reads its `where` conditions. Pure."""

from datasources.stores.errors import Refused
from datasources.stores.milvus.conditions import Condition
from datasources.stores.milvus.filters import rewrite
from datasources.stores.milvus.schema import Schema, is_name
from datasources.stores.policy import Policy, PolicyError, Where
from datasources.stores.shapes import ANY_KEY


def check_policy(policy: Policy) -> None:
    policy.refuse_keys("Milvus", "functions", "timestamps", "session")
    for name, rule in policy.tables.items():
        whole = [*(way.column for way in rule.ways), *(via.key for via in rule.vias), *(rule.columns or ())]
        if not all(map(is_name, whole)):
            raise PolicyError("name whole fields, in letters, digits and underscores", "tables", name)
        for field, *inside in (path.split(".") for path in rule.hidden):
            if not is_name(field) or any(key in ("", ANY_KEY) or key.isdigit() for key in inside):
                message = "name a field, or a fixed key inside a JSON field, as in details.pin"
                raise PolicyError(message, "tables", name, "hidden")
    for keys, where in policy.conditions:
        try:
            filter_of(where, Schema(keys[1], (), is_dynamic=True))
        except Refused as error:
            raise PolicyError(str(error), *keys) from None


def filter_of(where: Where, schema: Schema) -> Condition:
    """Raises Refused. Like a query's own filter, it is written anew so that no row can make it fail."""
    if not isinstance(where, str):
        raise Refused("In Milvus, `where` is a filter as text, such as: deleted == false")
    return rewrite(where, schema)

"""Checks a policy for what it can't mean in MongoDB, and reads its `where` conditions. Pure."""

import json
import re
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.mongo import extended_json
from datasources.stores.mongo.allowed import INFALLIBLE
from datasources.stores.mongo.expressions import Filter, check, is_plain_name, mentions, paths_in_expression
from datasources.stores.policy import Policy, PolicyError, Where
from datasources.stores.shapes import ANY_KEY

_DBREF_PARTS = ("$id", "$ref", "$db")
#: A query's $lookup could give one of these a value.
_OTHER_VARIABLE = re.compile(r"\$\$(?!(NOW|ROOT)(\.|$))")
_EXAMPLE = "{deletedAt: null}"


def check_policy(policy: Policy) -> None:
    policy.refuse_keys("MongoDB", "functions", "embedding_model", "timestamps", "session")
    for name, rule in policy.tables.items():
        for path in (*(way.column for way in rule.ways), *(via.key for via in rule.vias)):
            _check_path(path, "tables", name)
        for key, paths in (("hidden", rule.hidden), ("columns", rule.columns or ())):
            for path in paths:
                _check_path(path, "tables", name, key)
                if any(part.isdigit() for part in path.split(".")[1:]):
                    raise PolicyError("an array's item can't be named by its position", "tables", name, key)
    for keys, where in policy.conditions:
        try:
            filter_of(where)
        except Refused as error:
            raise PolicyError(str(error), *keys) from None


def filter_of(where: Where) -> Filter:
    """Raises Refused. What it returns can't fail on any document, so it may run before the tenant's filter."""
    try:
        # Through JSON either way: it is how a policy is stored, and YAML's own dates would not survive that.
        written = json.loads(where if isinstance(where, str) else json.dumps(where))
    except TypeError:
        raise Refused('Write a date as {$date: "2025-01-06T00:00:00Z"}, with the quotes.') from None
    except (ValueError, RecursionError):
        written = None
    filter = extended_json.decode(written)
    if not isinstance(filter, dict) or not filter:
        raise Refused(f"In MongoDB, `where` is a filter object, such as {_EXAMPLE}.")
    check(filter, expression=False)
    for operator in ("$text", "$sampleRate", "$rand", "$meta"):
        if mentions(filter, operator):
            raise Refused(f"{operator} can't be used in `where`.")
    _check_expressions(filter, inside_expr=False)
    return filter


def _check_expressions(value: Any, *, inside_expr: bool) -> None:
    if isinstance(value, list):
        for item in value:
            _check_expressions(item, inside_expr=inside_expr)
    elif isinstance(value, dict):
        for key, item in value.items():
            can_fail = inside_expr and key.startswith("$") and key not in INFALLIBLE
            if can_fail and any(True for _ in paths_in_expression({key: item})):
                raise Refused(
                    f"{key} could fail on one tenant's document during another's query, and quote it. "
                    "In `where`, $expr can only compare fields."
                )
            if key != "$literal":
                _check_expressions(item, inside_expr=inside_expr or key == "$expr")
    elif inside_expr and isinstance(value, str) and _OTHER_VARIABLE.match(value):
        raise Refused("The only variables in `where` are $$NOW and $$ROOT.")


def can_be_named(path: str) -> bool:
    first, *rest = path.split(".")
    named = [first, *(part for part in rest if part not in _DBREF_PARTS)]
    return all(is_plain_name(part) and part != ANY_KEY and "\0" not in part for part in named)


def _check_path(path: str, *keys: str) -> None:
    if ANY_KEY in path.split("."):
        raise PolicyError(f"`{path}` runs through a map, whose keys vary. Name the whole map", *keys)
    if not can_be_named(path):
        raise PolicyError("name fields by their dotted paths, with `$` only in a DBRef, as in org.$id", *keys)

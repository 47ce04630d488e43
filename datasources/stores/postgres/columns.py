"""Writes a stored column as queries see it: a timestamp as a moment, and JSON without its hidden keys."""

import json
from collections import defaultdict
from collections.abc import Sequence

from datasources.stores.postgres.catalog import Attribute
from datasources.stores.postgres.syntax import quote_name, quote_text

Path = tuple[str, ...]


def as_seen(alias: str, attribute: Attribute) -> str:
    column = quote_name(alias, attribute.name)
    if not attribute.hidden_keys:
        return as_moment(column, attribute)
    if attribute.base_type == "jsonb":
        return without_keys(column, attribute.hidden_keys)
    return f"CAST({without_keys(f'CAST({column} AS pg_catalog.jsonb)', attribute.hidden_keys)} AS pg_catalog.json)"


def as_moment(column: str, attribute: Attribute) -> str:
    if not (zone := attribute.stored_zone):
        return column

    def moment(value: str) -> str:
        return f"pg_catalog.timezone({quote_text(zone)}, {value})"

    if attribute.base_type == "timestamp":
        return moment(column)
    if attribute.base_type == "_timestamp":
        items = f"SELECT {moment('descant_item')} FROM pg_catalog.unnest({column}) AS descant_item"
        return f"CASE WHEN {column} IS NOT NULL THEN ARRAY({items}) END"
    ends = ", ".join(moment(f"pg_catalog.{end}({column})") for end in ("lower", "upper"))
    brackets = (
        f"pg_catalog.concat(CASE WHEN pg_catalog.lower_inc({column}) THEN '[' ELSE '(' END, "
        f"CASE WHEN pg_catalog.upper_inc({column}) THEN ']' ELSE ')' END)"
    )
    return (
        f"CASE WHEN pg_catalog.isempty({column}) THEN CAST('empty' AS pg_catalog.tstzrange) "
        f"WHEN {column} IS NOT NULL THEN pg_catalog.tstzrange({ends}, {brackets}) END"
    )


def without_keys(value: str, paths: Sequence[Path], depth: int = 0) -> str:
    """A path also runs through a list of objects. Unlike `#-`, this fails on no shape of value."""
    item = f"descant_item_{depth}"
    # A list within a list is not followed, so it is dropped if a hidden key could be in it.
    anywhere = " || ".join(f"exists($.**.{json.dumps(path[0])})" for path in paths)
    items = (
        f"SELECT pg_catalog.jsonb_agg(CASE WHEN {_is(f'{item}.value', 'object')} "
        f"THEN {_object_without(f'{item}.value', paths, depth)} "
        f"WHEN pg_catalog.jsonb_path_match({item}.value, {quote_text(anywhere)}, '{{}}', true) IS FALSE "
        f"THEN {item}.value END ORDER BY {item}.place) "
        f"FROM pg_catalog.jsonb_array_elements({value}) WITH ORDINALITY AS {item}(value, place)"
    )
    return (
        f"CASE WHEN {_is(value, 'object')} THEN {_object_without(value, paths, depth)} "
        f"WHEN {_is(value, 'array')} THEN coalesce(({items}), '[]') ELSE {value} END"
    )


def _object_without(value: str, paths: Sequence[Path], depth: int) -> str:
    beneath: dict[str, list[Path]] = defaultdict(list)
    for key, *rest in paths:
        beneath[key].append(tuple(rest))
    sql = value
    for key, rests in beneath.items():
        name = f"CAST({quote_text(key)} AS pg_catalog.text)"
        if () in rests:
            sql = f"({sql} OPERATOR(pg_catalog.-) {name})"
        else:
            inner = without_keys(f"({value} OPERATOR(pg_catalog.->) {name})", rests, depth + 1)
            sql = f"pg_catalog.jsonb_set({sql}, ARRAY[{name}], coalesce({inner}, 'null'), false)"
    return sql


def _is(value: str, json_type: str) -> str:
    return f"pg_catalog.jsonb_typeof({value}) OPERATOR(pg_catalog.=) '{json_type}'"

"""Writes a stored column as queries see it."""

import json
from collections.abc import Sequence

from datasources.stores.mysql.catalog import Attribute, Kind
from datasources.stores.mysql.scopes import Writing
from datasources.stores.mysql.syntax import quote_name, quote_text

#: A path that removes a key can't have a wildcard, so a list's items are named one by one, up to this many.
LIST_ITEMS = 50

Path = tuple[str, ...]


def as_seen(alias: str, attribute: Attribute, writing: Writing) -> str:
    column = quote_name(alias, attribute.name)
    if attribute.hidden_keys:
        return without_keys(column, attribute, writing)
    if attribute.base_type == "bit":  # MariaDB sends one as bytes or as digits, depending on the plan.
        return f"({column} + 0)"
    return without_zero_date(column) if attribute.kind == Kind.TIME else column


def without_zero_date(column: str) -> str:
    return f"IF({column} > 0, {column}, NULL)"


def json_path(keys: Sequence[str]) -> str:
    return "".join(f".{json.dumps(key, ensure_ascii=False)}" for key in keys)


def without_keys(column: str, attribute: Attribute, writing: Writing) -> str:
    """A path also runs through a list of objects. A value in which a key may be left fails the query."""
    paths = attribute.hidden_keys
    direct = [f"${json_path(path)}" for path in paths]
    splits = [(json_path(path[:at]), path[at:]) for path in paths for at in range(len(path))]
    listed = [f"${start}[{item}]{json_path(rest)}" for start, rest in splits for item in range(LIST_ITEMS)]
    anywhere = [*direct, *(f"${start}[*]**{json_path(rest[-1:])}" for start, rest in splits)]

    def if_it_is_enough(removed: list[str]) -> str:
        rest = f"JSON_REMOVE({column}, {_texts(removed)})"
        return f"WHEN NOT JSON_CONTAINS_PATH({rest}, 'one', {_texts(anywhere)}) THEN {rest}"

    alarm = writing.alarm_unless(
        f"{column} IS NULL",
        f"A value of {attribute.name} can't be shown, since a part that is hidden lies in a list of more than "
        f"{LIST_ITEMS} items, or in a list within a list. Do without that column.",
    )
    return f"CASE {if_it_is_enough(direct)} {if_it_is_enough(direct + listed)} WHEN {alarm} THEN NULL END"


def _texts(paths: list[str]) -> str:
    return ", ".join(map(quote_text, paths))

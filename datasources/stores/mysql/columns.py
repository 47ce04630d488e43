"""Writes a stored column as queries see it."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement, product

from datasources.stores.mysql.catalog import Attribute, Kind
from datasources.stores.mysql.scopes import Writing
from datasources.stores.mysql.syntax import quote_name, quote_text

#: A path that removes a key can't have a wildcard, so a list's items are named one by one. By how many lists
#: lie on the way to the key: how many items of each are named.
LIST_ITEMS = {1: 50, 2: 8}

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
    """A path also runs through lists of objects. A value in which a key may be left fails the query."""
    direct, through_lists, anywhere = _paths(attribute.hidden_keys)

    def if_it_is_enough(removed: str) -> str:
        rest = f"JSON_REMOVE({column}, {removed})"
        return f"WHEN NOT JSON_CONTAINS_PATH({rest}, 'one', {anywhere}) THEN {rest}"

    alarm = writing.alarm_unless(
        f"{column} IS NULL",
        f"A value of {attribute.name} can't be shown, since a part that is hidden lies in a list that is too long "
        "or nested too deeply. Do without that column.",
    )
    return f"CASE {if_it_is_enough(direct)} {if_it_is_enough(through_lists)} WHEN {alarm} THEN NULL END"


@lru_cache(256)
def _paths(hidden: tuple[Path, ...]) -> tuple[str, str, str]:
    """Those that meet no list; those and the ones that do; and patterns for any that are left."""
    direct = [f"${json_path(path)}" for path in hidden]
    listed = [each for path in hidden for lists in LIST_ITEMS for each in _through_lists(path, lists)]
    left = [
        f"${json_path(path[:at])}[*]**{json_path(path[-1:])}" for path in hidden for at in range(len(path))
    ]
    return _texts(direct), _texts(direct + listed), _texts(direct + left)


def _through_lists(path: Path, lists: int) -> Iterator[str]:
    for places in combinations_with_replacement(range(len(path)), lists):
        for items in product(range(LIST_ITEMS[lists]), repeat=lists):
            steps = [json_path([key]) for key in path]
            for place, item in zip(places, items, strict=True):
                steps[place] = f"[{item}]{steps[place]}"
            yield "$" + "".join(steps)


def _texts(paths: list[str]) -> str:
    return ", ".join(map(quote_text, paths))

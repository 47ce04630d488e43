"""How one kind of SQL is spelt, for the code that writes queries and advice for all of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from datasources.stores.errors import Refused
from workspace.common.text import listed, storable

MAX_QUERY_BYTES = 200_000
_LISTED_AT_MOST = 40


@dataclass(frozen=True)
class Dialect:
    name: str
    #: Takes the parts of a dotted name.
    quote_name: Callable[..., str]
    #: One name as a person would write it, with quotes only where it needs them.
    spelled: Callable[[str], str]
    quote_text: Callable[[str], str]

    def spelled_table(self, label: str) -> str:
        return ".".join(map(self.spelled, label.split(".", 1)))

    # Advice is drawn only from names that the model may see.

    def no_such_table(self, written: str, relations: Iterable[Any]) -> str:
        names = {self.spelled_table(relation.label) for relation in relations if not relation.partition}
        same_name = sorted(name for name in names if name.endswith(f".{self.spelled(written)}"))
        if close := same_name or nearest(written, names):
            return f'There is no table "{written}". Did you mean {" or ".join(close)}?'
        return f'There is no table "{written}". The tables are: {listed(sorted(names), _LISTED_AT_MOST)}.'

    def no_such_column(self, message: str, name: str, relations: Iterable[Any]) -> str:
        columns = {
            self.spelled_table(relation.label): [self.spelled(each.name) for each in relation.visible]
            for relation in relations
        }
        close = nearest(name, {column for names in columns.values() for column in names})
        if found := [
            f"{table}.{column}" for column in close for table in columns if column in columns[table]
        ]:
            return f"{message}. Did you mean {' or '.join(found[:6])}?"
        listings = [
            f"{table} has: {listed(names, _LISTED_AT_MOST)}." for table, names in list(columns.items())[:4]
        ]
        return " ".join([f"{message}.", *listings])

    def no_such_function(self, written: str, allowed: Iterable[str], alternative: str | None) -> str:
        message = f"The function {written}() does not exist or is not allowed."
        if alternative:
            return f"{message} Use {alternative}."
        if close := nearest(written.rpartition(".")[2], allowed):
            message += f" Allowed functions with similar names: {', '.join(close)}."
        return f"{message} Use {self.name}'s built-in functions that only compute a value."


def query_text(query: object) -> str:
    """Raises Refused for what no parser should be given."""
    if not isinstance(query, str):
        raise Refused("A query for this source is a string that holds one SELECT statement.")
    if storable(query) != query:
        raise Refused(
            "The query holds U+0000 or a lone surrogate, which the database cannot read. Remove it."
        )
    if len(query.encode()) > MAX_QUERY_BYTES:
        raise Refused(f"The query is longer than {MAX_QUERY_BYTES:,} bytes. Shorten it.")
    return query


def nearest(name: str, candidates: Iterable[str]) -> list[str]:
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    return [by_lower_case[match] for match in get_close_matches(name.lower(), by_lower_case)]


def by_each_name(advice: dict[str, str]) -> dict[str, str]:
    """For a table whose keys list several names."""
    return {name: text for names, text in advice.items() for name in names.split()}

"""A dimension's values, and filters on them. A value that nothing has is refused, since it would give a zero."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any

from cachetools import TTLCache

from datasources.metrics.library import Dimension, Usable
from datasources.metrics.periods import DAY, Span
from datasources.metrics.reading import Reader
from datasources.stores.aggregates import Aggregation, Filter, Grouping, as_text
from datasources.stores.objects import nearest, quoted
from workspace.common.errors import Problem
from workspace.common.text import digest, storable

#: By dimension: labels, codes or values, and None for rows that have none.
Wanted = Mapping[str, Sequence[Any]]

KEPT_SECONDS = 60
#: A list of values comes from this many rows at most. A value that is named exactly is looked for in all.
LISTED_ROWS = 1_000_000
_lock = Lock()
_kept: TTLCache[str, list[str]] = TTLCache(200_000, KEPT_SECONDS, getsizeof=lambda values: 1 + len(values))


class UnknownValue(Problem):
    """A filter names a value that the member can't see, or that nothing has."""


def filters_for(
    reader: Reader, parts: Sequence[Usable], wanted: Wanted, span: Span | None
) -> dict[Usable, list[Filter]]:
    """A value passes if any of the parts has it."""
    filters: dict[Usable, list[Filter]] = {part: [] for part in parts}
    for name, values in wanted.items():
        texts = [storable(text) for value in values if (text := as_text(value)) is not None]
        nulls = [None] if None in values else []
        unknown = set(texts)
        for part in parts:
            dimension = part.dimensions[name]
            codes = _codes_of(_Stored(reader, part, dimension, span), dimension.labels, texts)
            unknown -= codes.keys()
            stored = [code for each in codes.values() for code in each]
            filters[part].append(Filter(dimension.path, (*stored, *nulls), are_typed=True))
        if unknown:
            known = {
                each for part in parts for each in shown_values(reader, part, part.dimensions[name], span)
            }
            value = min(unknown)
            raise UnknownValue(f"`{name}` has no value {quoted(value)}. {nearest(value, known, 'values')}")
    return filters


def shown_values(reader: Reader, part: Usable, dimension: Dimension, span: Span | None = None) -> list[str]:
    """Its labels, or else the values that the member can see, up to the limit on a query's rows."""
    return list(dimension.labels.values()) or _Stored(reader, part, dimension, span).listed()


def _codes_of(stored: "_Stored", labels: Mapping[str, str], texts: list[str]) -> dict[str, list[str]]:
    """For each text that names something, what the store holds for it. Letter case counts only between two values."""
    found = {}
    for text in texts:
        exact = [code for code, label in labels.items() if label == text] or [text] * (text in labels)
        if codes := exact or [code for code, label in labels.items() if label.casefold() == text.casefold()]:
            found[text] = codes
    found |= {text: [text] for text in stored.having([text for text in texts if text not in found])}
    for text in [text for text in texts if text not in found]:
        if len(alike := [each for each in stored.listed() if each.casefold() == text.casefold()]) == 1:
            if not stored.having(alike, are_typed=True):
                raise Problem(f"A filter can't match a value such as {quoted(text)}. Group by it instead.")
            found[text] = alike
    return found


class _Stored:
    """From the dimension's own table, so that a region without jobs is still a region."""

    def __init__(self, reader: Reader, part: Usable, dimension: Dimension, span: Span | None) -> None:
        path, definition = dimension.path, part.definition
        if path.joins:
            rows, path = Aggregation(table=path.joins[-1].table), path.model_copy(update={"joins": ()})
        elif definition.query and dimension.origin:
            table, column = dimension.origin
            rows, path = Aggregation(table=table), path.model_copy(update={"column": column})
        else:
            start, end = (definition.edges and span) or (reader.today, reader.today + DAY)
            rows = Aggregation(table=definition.table, query=definition.query, start=start, end=end)
        self._read = partial(reader.totals, part)
        self._path, self._rows = path, replace(rows, by=[Grouping(path)])
        self._key = reader.scope_of(part).fingerprint(repr(self._rows), 0)

    def listed(self) -> list[str]:
        with _lock:
            kept = _kept.get(self._key)
        if kept is None:
            kept = self._values(replace(self._rows, first_rows=LISTED_ROWS))
            with _lock:
                _kept[self._key] = kept
        return kept

    def having(self, texts: list[str], *, are_typed: bool = False) -> list[str]:
        """Those that some row has. Each search stops at its first few rows, so a common value costs no scan."""
        keys = {text: digest(self._key, text) for text in texts}
        with _lock:
            rest = [text for text, key in keys.items() if key not in _kept]
        while rest:
            filter = Filter(self._path, tuple(rest), are_typed)
            seen = self._values(replace(self._rows, filters=[filter], first_rows=len(rest) ** 2))
            if not (found := set(rest) & set(seen)):
                break
            with _lock:
                _kept.update({keys[text]: [] for text in found})
            rest = [text for text in rest if text not in found]
        return [text for text in keys if text not in rest]

    def _values(self, rows: Aggregation) -> list[str]:
        return [text for value, _ in self._read(rows).rows if (text := as_text(value)) is not None]

"""A dimension's values, and filters on them. A value that nothing has is refused, since it would give a zero."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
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
_lock = Lock()
_kept: TTLCache[str, list[str]] = TTLCache(200_000, KEPT_SECONDS, getsizeof=lambda values: 1 + len(values))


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
            codes = _codes_of(reader, part, part.dimensions[name], texts, span)
            unknown -= codes.keys()
            stored = [code for each in codes.values() for code in each]
            filters[part].append(Filter(part.dimensions[name].path, (*stored, *nulls), are_typed=True))
        if unknown:
            known = {
                each for part in parts for each in shown_values(reader, part, part.dimensions[name], span)
            }
            value = min(unknown)
            raise Problem(f"`{name}` has no value {quoted(value)}. {nearest(value, known, 'values')}")
    return filters


def shown_values(reader: Reader, part: Usable, dimension: Dimension, span: Span | None = None) -> list[str]:
    """Its labels, or else the values that the member can see, up to the limit on a query's rows."""
    return list(dimension.labels.values()) or _stored(reader, part, dimension, None, span)


def _codes_of(
    reader: Reader, part: Usable, dimension: Dimension, texts: list[str], span: Span | None
) -> dict[str, list[str]]:
    """For each text that names something, what the store holds for it. Letter case counts only between two values."""
    labels, found = dimension.labels, {}
    for text in texts:
        exact = [code for code, label in labels.items() if label == text] or [text] * (text in labels)
        if codes := exact or [code for code, label in labels.items() if label.casefold() == text.casefold()]:
            found[text] = codes
    if rest := [text for text in texts if text not in found]:
        found |= {text: [text] for text in _stored(reader, part, dimension, rest, span) if text in rest}
    for text in (text for text in rest if text not in found):
        alike = [
            each
            for each in _stored(reader, part, dimension, None, span)
            if each.casefold() == text.casefold()
        ]
        if len(alike) == 1:
            found[text] = alike
    return found


def _stored(
    reader: Reader, part: Usable, dimension: Dimension, among: list[str] | None, span: Span | None
) -> list[str]:
    """From the dimension's own table, so that a region without jobs is still a region."""
    path, definition = dimension.path, part.definition
    if path.joins:
        rows, path = Aggregation(table=path.joins[-1].table), path.model_copy(update={"joins": ()})
    elif definition.query and dimension.origin:
        rows, path = (
            Aggregation(table=dimension.origin[0]),
            path.model_copy(update={"column": dimension.origin[1]}),
        )
    else:
        start, end = (definition.edges and span) or (reader.today, reader.today + DAY)
        rows = Aggregation(table=definition.table, query=definition.query, start=start, end=end)
    rows = replace(rows, by=[Grouping(path)], filters=[Filter(path, tuple(among))] if among else [])
    key = digest(reader.scope_of(part).fingerprint(repr(rows), 0))
    with _lock:
        kept = _kept.get(key)
    # A value that was missing a moment ago may have been added since.
    if kept is None or (among and not set(among) <= set(kept)):
        kept = [text for value, _ in reader.totals(part, rows).rows if (text := as_text(value)) is not None]
        with _lock:
            _kept[key] = kept
    return kept

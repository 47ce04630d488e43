"""The values in a sample of whole rows, by the path that leads to each."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from workspace.common.text import words_of

MAX_DEPTH = 12
#: Of each path, this many different values are kept.
VALUES_PER_PATH = 3000
#: Settings and headers are often kept as {name: smtp_password, value: …}, or as `meta_key` and `meta_value`.
_LABELS = frozenset("key k name var variable setting option param header property".split())
_VALUES = frozenset(("value", "val", "v"))

Path = tuple[str, ...]


class Contents:
    def __init__(self, documents: Iterable[dict[str, Any]] = ()) -> None:
        self.rows = 0
        #: Without nulls. The items of a list have the list's path.
        self.values: dict[Path, set[Any]] = defaultdict(set)
        #: For the path of each `value` that has a name beside it, those names.
        self.labels: dict[Path, set[str]] = defaultdict(set)
        self.too_deep: set[Path] = set()
        for document in documents:
            self.rows += 1
            self._add(document, (), 0)

    def has_values_in(self, column: str) -> bool:
        return any(path[0] == column for path in self.values)

    def _add(self, value: Any, path: Path, depth: int) -> None:
        if depth > MAX_DEPTH:
            self.too_deep.add(path)
        elif isinstance(value, dict):
            for label, key in _labelled(tuple(value)):
                if isinstance(value[label], str):
                    self.labels[*path, key].add(value[label])
            for key, item in value.items():
                self._add(item, (*path, key), depth + 1)
        elif isinstance(value, list):
            for item in value:
                if isinstance(item, list) and len(item) == 2 and isinstance(item[0], str):
                    self.labels[path].add(item[0])
                self._add(item, path, depth + 1)
        elif value is not None and len(self.values[path]) < VALUES_PER_PATH:
            self.values[path].add(value)


@lru_cache(1000)
def _labelled(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each key that may name a value, with that value's key."""
    values = [key for key in keys if _VALUES.intersection(words_of(key))]
    labels = (key for key in keys if key not in values and _LABELS.intersection(words_of(key)[-1:]))
    return [(label, value) for label in labels for value in values]

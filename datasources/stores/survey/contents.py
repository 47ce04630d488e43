"""The values in a sample of whole rows, by the path that leads to each."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

MAX_DEPTH = 12
#: Of each path, this many different values are kept.
VALUES_PER_PATH = 3000
#: Settings and headers are often objects such as {name: smtp_password, value: …}.
_LABELS = ("key", "name", "var", "setting")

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
            if "value" in value:
                self.labels[*path, "value"].update(
                    value[key] for key in _LABELS if isinstance(value.get(key), str)
                )
            for key, item in value.items():
                self._add(item, (*path, key), depth + 1)
        elif isinstance(value, list):
            for item in value:
                self._add(item, path, depth + 1)
        elif value is not None and len(self.values[path]) < VALUES_PER_PATH:
            self.values[path].add(value)

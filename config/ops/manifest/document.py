"""A YAML file as plain values that remember their lines."""

import os
import re
from pathlib import Path
from typing import Any, Self

import yaml

from config.ops.errors import SetupError
from workspace.common.text import storable

MAX_BYTES = 4 * 2**20
MAX_VALUES = 500_000
MAX_DEPTH = 20

Keys = tuple[str | int, ...]
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


class Document:
    TOP_LEVEL = "keys, such as `sources:` and `tenants:`,"

    def __init__(self, name: str, source: bytes, *, variables: bool = True) -> None:
        """Only the operator's own file may have `variables`, which read the environment."""
        self.name, self._variables = name, variables
        #: Where the paths in it start from.
        self.folder = Path(name).parent
        self._lines: dict[Keys, int] = {}
        try:
            root = yaml.compose(source, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:  # Its own text would quote the line, and so any password on it.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            since = (
                f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
            )
            raise SetupError(f"{name}, line {line}: not valid YAML: {error.problem}{since}") from None
        except yaml.reader.ReaderError as error:
            raise SetupError(
                f"{name} is not UTF-8 text: {error.reason} at position {error.position}."
            ) from None
        except RecursionError:
            raise SetupError(f"{name} is nested more than {MAX_DEPTH} levels deep.") from None
        if not isinstance(root, yaml.MappingNode):
            raise SetupError(f"{name}, line 1: expected {self.TOP_LEVEL} at the top level.")
        self.data: dict[str, Any] = self._value(root, ())

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                source = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise SetupError(f"Can't read {path}: {error.strerror}.") from None
        if len(source) > MAX_BYTES:
            raise SetupError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
        return cls(str(path), source)

    def mistake(self, keys: Keys, message: str) -> SetupError:
        """An error at these keys, or at the nearest enclosing key that the file has."""
        line = next(
            (self._lines[keys[:end]] for end in range(len(keys), 0, -1) if keys[:end] in self._lines), 1
        )
        return SetupError(f"{self.name}, line {line}: {'.'.join(map(str, keys))}: {message}")

    def _value(self, node: yaml.Node, keys: Keys) -> Any:
        if len(keys) > MAX_DEPTH or len(self._lines) > MAX_VALUES:  # Aliases can multiply, or loop.
            raise self.mistake(keys[:3], f"more than {MAX_DEPTH} levels or {MAX_VALUES:,} values")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys)
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, keys)
        self._lines |= {(*keys, index): item.start_mark.line + 1 for index, item in enumerate(node.value)}
        return [self._value(item, (*keys, index)) for index, item in enumerate(node.value)]

    def _mapping(self, node: yaml.MappingNode, keys: Keys) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key := key_node.value, str):
                raise self.mistake(keys, "a key must be plain text")
            path = (*keys, storable(key))
            self._lines[path] = key_node.start_mark.line + 1
            if key in own:
                raise self.mistake(path, "this key appears twice")
            value = self._value(value_node, path)
            if key != "<<":
                own[storable(key)] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise self.mistake(path, "only mappings can be merged")
                merged = base | merged
        return merged | own

    def _scalar(self, node: yaml.ScalarNode, keys: Keys) -> Any:
        def from_environment(match: re.Match[str]) -> str:
            if match[1] not in os.environ:
                raise self.mistake(keys, f"the environment variable {match[1]} is not set")
            return os.environ[match[1]]

        text = storable(_VARIABLE.sub(from_environment, node.value) if self._variables else node.value)
        if node.style:  # Quoted, or a block of text.
            return text
        # Not YAML 1.1's guesses, by which the tenant key 010 is 8 and the column `no` is false.
        if re.fullmatch(r"-?(0|[1-9][0-9]{0,30})", text):
            return int(text)
        # Elsewhere 1.10 may be a name or a key, but MongoDB would match nothing with it as text.
        is_for_mongo = any(key == "where" or str(key).startswith("$") for key in keys[:-1]) or "$" in str(
            keys[-1]
        )
        if is_for_mongo and re.fullmatch(r"-?[0-9]+\.[0-9]+", text):
            return float(text)
        return {"": None, "~": None, "null": None, "true": True, "false": False}.get(text.lower(), text)

"""Which top-level fields of which collections a pipeline names. Pure.

It serves only to explain why a field seems to be missing. Nothing is kept from a tenant by it.
"""

from collections.abc import Iterator
from typing import Any

from datasources.stores.mongo.expressions import flattened, prefixes_of, top_of

Collections = frozenset[str]
_NONE: Collections = frozenset()
_ROOT = ""
#: Each copy of a whole document could double the paths to follow, so beyond this they are let go.
_MAX_PATHS = 500


def named_fields(collection: str, pipeline: list[dict[str, Any]]) -> set[tuple[str, str]]:
    """For a pipeline that the guard has accepted."""
    named: set[tuple[str, str]] = set()
    _Documents(frozenset({collection}), named).follow(pipeline)
    return named


class _Documents:
    """The documents between two stages."""

    def __init__(self, collections: Collections, named: set[tuple[str, str]]) -> None:
        #: By path: the collections whose documents are there. A field that the pipeline made has none.
        self._holding = {_ROOT: collections}
        self._named = named

    def follow(self, pipeline: list[dict[str, Any]]) -> Collections:
        for stage in pipeline:
            for name, body in stage.items():
                if name in ("$lookup", "$graphLookup", "$unionWith"):
                    self._join(name, {"coll": body} if isinstance(body, str) else body)
                else:
                    self._stage(name, body)
        return self._holding[_ROOT]

    def _stage(self, name: str, body: Any) -> None:
        options = body if isinstance(body, dict) else {}
        if name == "$match":
            self._filter(body)
        elif name == "$sort":
            self._expression({"sortBy": body})
        elif name in ("$set", "$addFields"):
            self._make(self._made_by(options))
        elif name == "$project":
            self._project(dict(flattened(options)))
        elif name == "$group":
            self._holding = {_ROOT: _NONE} | self._made_by(options)
        elif name in ("$replaceRoot", "$replaceWith"):
            self._replace(options.get("newRoot") if name == "$replaceRoot" else body)
        elif name == "$facet":
            self._holding = {_ROOT: _NONE} | {
                key: self._branch().follow(each) for key, each in options.items()
            }
        elif name == "$geoNear":
            self._filter(options.get("query"))
            self._make(dict.fromkeys(_texts(options.get("distanceField"), options.get("includeLocs")), _NONE))
        elif name in ("$count", "$sortByCount", "$bucket", "$bucketAuto"):
            self._expression(body)
            self._holding = {_ROOT: _NONE}
        elif name != "$unset":
            self._expression(body)
            output = options.get("output") if isinstance(options.get("output"), dict) else {}
            filled = output if name == "$fill" else ()
            for path in _texts(options.get("field"), options.get("partitionByFields"), *filled or ()):
                self._path(path)
            self._make(dict.fromkeys(_texts(*output or (), options.get("includeArrayIndex")), _NONE))

    def _join(self, name: str, options: dict[str, Any]) -> None:
        self._expression([options.get("let"), options.get("startWith")])
        for path in _texts(options.get("localField")):
            self._path(path)
        other = _Documents(frozenset(_texts(options.get("from"), options.get("coll"))), self._named)
        for path in _texts(*map(options.get, ("foreignField", "connectFromField", "connectToField"))):
            other._path(path)
        other._filter(options.get("restrictSearchWithMatch"))
        other._make(dict.fromkeys(_texts(options.get("depthField")), _NONE))
        other.follow(options.get("pipeline", []))
        if name == "$unionWith":
            for path, collections in other._holding.items():
                self._holding[path] = self._holding.get(path, _NONE) | collections
        for target in _texts(options.get("as")):
            self._make({f"{target}.{path}".rstrip("."): each for path, each in other._holding.items()})

    def _project(self, choices: dict[str, Any]) -> None:
        kept = {path: choice for path, choice in choices.items() if choice not in (0, False)}
        if kept:
            copies = {path: f"${path}" for path, choice in kept.items() if isinstance(choice, int | float)}
            self._holding = {_ROOT: _NONE} | self._made_by(kept | copies)

    def _replace(self, root: Any) -> None:
        merged = root.get("$mergeObjects", root) if isinstance(root, dict) else root
        made: dict[str, Collections] = {}
        for part in merged if isinstance(merged, list) else [merged]:
            if isinstance(part, dict) and not any(key.startswith("$") for key in part):
                made |= self._made_by(part)
            elif isinstance(part, str) and part in ("$$ROOT", "$$CURRENT"):
                made |= self._holding | {_ROOT: made.get(_ROOT, _NONE) | self._holding[_ROOT]}
            else:
                made |= self._inside(part, _ROOT)
                made[_ROOT] = made.get(_ROOT, _NONE) | self._expression(part)
        self._holding = {_ROOT: _NONE} | made

    def _made_by(self, expressions: dict[str, Any]) -> dict[str, Collections]:
        made = {}
        for path, expression in flattened(expressions):
            made[path] = self._expression(expression)
            if len(made) < _MAX_PATHS:
                made |= self._inside(expression, f"{path}.")
        return made

    def _inside(self, expression: Any, prefix: str) -> dict[str, Collections]:
        """What the pipeline made inside the documents that an expression passes on, at their new paths."""
        while isinstance(expression, dict | list) and expression:
            expression = next(iter(expression.values() if isinstance(expression, dict) else expression))
        if (
            not (isinstance(expression, str) and expression.startswith("$"))
            or len(self._holding) > _MAX_PATHS
        ):
            return {}
        old = "" if expression in ("$$ROOT", "$$CURRENT") else f"{expression[1:]}."
        return {
            prefix + path.removeprefix(old): collections
            for path, collections in self._holding.items()
            if path and path.startswith(old)
        }

    def _make(self, made: dict[str, Collections]) -> None:
        self._holding = dict.fromkeys(map(top_of, made), _NONE) | self._holding | made

    def _branch(self) -> "_Documents":
        branch = _Documents(_NONE, self._named)
        branch._holding = dict(self._holding)
        return branch

    def _filter(self, filter: Any, prefix: str = "") -> None:
        for key, item in filter.items() if isinstance(filter, dict) else ():
            if key == "$expr":
                self._expression(item)
            elif key.startswith("$"):
                for part in item if isinstance(item, list) else [item]:
                    self._filter(part, prefix)
            else:
                self._path(prefix + key)
                self._filter(item, f"{prefix}{key}.")

    def _expression(self, value: Any, bound: Collections = _NONE) -> Collections:
        """The collections whose whole documents it may give. `bound` is what its variables may hold."""
        if isinstance(value, str) and value.startswith("$$"):
            variable, _, path = value[2:].partition(".")
            if variable in ("ROOT", "CURRENT"):
                return self._path(path)
            return _Documents(bound, self._named)._path(path)
        if isinstance(value, str) and value.startswith("$"):
            return self._path(value[1:])
        if isinstance(value, list):
            return _NONE.union(*(self._expression(item, bound) for item in value))
        if not isinstance(value, dict) or "$literal" in value:
            return _NONE
        if isinstance(field := value.get("$getField"), str):
            return self._expression(f"$$CURRENT.{field}")
        if isinstance(order := value.get("sortBy"), dict) and "input" not in value:
            for path, direction in order.items():
                if not isinstance(direction, dict):  # Beside $meta, the name means nothing.
                    self._path(path)
        given = self._expression([value[key] for key in ("input", "vars") if key in value], bound)
        if (
            isinstance(field := value.get("field"), str)
            and not field.startswith("$")
            and "value" not in value
        ):
            _Documents(given, self._named)._path(field)
        rest = [item for key, item in value.items() if key not in ("input", "vars")]
        return self._expression(rest, bound | given) | (_NONE if "in" in value else given)

    def _path(self, path: str) -> Collections:
        """Notes the field that a path names, or else gives the collections whose documents it ends at."""
        path = ".".join(part for part in path.split(".") if not part.isdigit())
        holder = next((prefix for prefix in reversed(prefixes_of(path)) if prefix in self._holding), _ROOT)
        if holder == path:
            return self._holding[holder]
        field = top_of(path.removeprefix(f"{holder}."))
        self._named.update((collection, field) for collection in self._holding[holder])
        return _NONE


def _texts(*values: Any) -> Iterator[str]:
    for value in values:
        yield from (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))

"""Checks on filters and expressions, the parts of a stage that read no collection."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.mongo.allowed import ALTERNATIVES, INFALLIBLE, METADATA, OPERATORS, VARIABLES
from datasources.stores.objects import quoted

Filter = dict[str, Any]
WHOLE_DOCUMENT = ""


def not_allowed(what: str, name: str, known: frozenset[str]) -> Refused:
    close = difflib.get_close_matches(name[:80], known, n=3, cutoff=0.7)
    advice = ALTERNATIVES.get(name) or (f"Did you mean {' or '.join(close)}?" if close else "Do without it.")
    return Refused(f"The {what} {quoted(name)} is not allowed. {advice}")


def check(value: Any, *, expression: bool) -> None:
    """In a filter, strings are data until `$expr`; in an expression they can be variables."""
    if isinstance(value, list):
        for item in value:
            check(item, expression=expression)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key.startswith("$") and key not in OPERATORS:
                raise not_allowed("operator", key, OPERATORS)
            if key == "$meta" and not (isinstance(item, str) and item in METADATA):
                raise Refused(f"$meta can give only {', '.join(sorted(METADATA))}.")
            if not (key == "$literal" and expression):
                check(item, expression=expression or key == "$expr")
    elif expression and isinstance(value, str) and value.startswith("$$"):
        name = value[2:].partition(".")[0]
        # A variable of one's own starts with a small letter or a non-ASCII one.
        if name[:1].isascii() and not name[:1].islower() and name not in VARIABLES:
            allowed = ", ".join(f"$${variable}" for variable in sorted(VARIABLES))
            raise Refused(f"The variable {quoted('$$' + name)} is not allowed. These are: {allowed}.")


def can_fail(value: Any, *, inside_expr: bool = False) -> bool:
    """Whether some document could make a filter in here raise an error, which might quote that document."""
    if isinstance(value, list):
        return any(can_fail(item, inside_expr=inside_expr) for item in value)
    return isinstance(value, dict) and any(
        (inside_expr and key.startswith("$") and key not in INFALLIBLE)
        or can_fail(item, inside_expr=inside_expr or key == "$expr")
        for key, item in value.items()
    )


def mentions(value: Any, operator: str) -> bool:
    if isinstance(value, list):
        return any(mentions(item, operator) for item in value)
    return isinstance(value, dict) and (operator in value or mentions(list(value.values()), operator))


def conjuncts(filter: Filter) -> Iterator[Filter]:
    for key, item in filter.items():
        if key == "$and" and item and isinstance(item, list) and all(isinstance(part, dict) for part in item):
            for part in item:
                yield from conjuncts(part)
        else:
            yield {key: item}


def implied_by(filter: Filter) -> Iterator[Filter]:
    """The parts of an `$and` inside `$expr`. Each holds wherever the filter does."""
    expression = filter.get("$expr")
    if isinstance(expression, dict) and len(expression) == 1 and isinstance(expression.get("$and"), list):
        yield from ({"$expr": part} for part in expression["$and"])


def touches(path: str, hidden: Sequence[str]) -> bool:
    """Whether a path is a hidden field, lies inside one or holds one. Array positions don't count."""
    parts = _without_positions(path)
    return any(
        all(a == b for a, b in zip(parts, _without_positions(field), strict=False)) for field in hidden
    )


def paths_in(filter: Any) -> Iterator[str]:
    """Every field that a filter names; WHOLE_DOCUMENT where that can't be told."""
    if not isinstance(filter, dict):
        yield WHOLE_DOCUMENT
        return
    for key, item in filter.items():
        if key in ("$and", "$or", "$nor") and isinstance(item, list):
            for part in item:
                yield from paths_in(part)
        elif key == "$expr":
            yield from paths_in_expression(item)
        elif key not in ("$text", "$comment"):  # What $text reads is for its index to say.
            yield WHOLE_DOCUMENT if key.startswith("$") else key


def paths_in_expression(value: Any) -> Iterator[str]:
    # `$getField` and an accumulator's `sortBy` name fields without a `$`.
    if isinstance(value, dict) and ("$getField" in value or "sortBy" in value):
        yield WHOLE_DOCUMENT
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from paths_in_expression(item)
    elif isinstance(value, str) and value.startswith(("$$ROOT", "$$CURRENT")):
        yield WHOLE_DOCUMENT
    elif isinstance(value, str) and value.startswith("$") and not value.startswith("$$"):
        yield value[1:]


def _without_positions(path: str) -> list[str]:
    return [part for part in path.split(".") if part and not part.isdigit()]


def flattened(fields: Filter, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted paths that a $project or $set names, each with its expression."""
    for name, value in fields.items():
        if isinstance(value, dict) and value and not any(key.startswith("$") for key in value):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def outermost(paths: Iterable[str]) -> list[str]:
    """Without those that lie inside another, which MongoDB rejects in one projection."""
    known = dict.fromkeys(paths)
    return [path for path in known if not any(prefix in known for prefix in prefixes_of(path)[:-1])]


def prefixes_of(path: str) -> list[str]:
    """`a`, `a.b` and `a.b.c`, for `a.b.c`."""
    parts = path.split(".", 200)  # No document is nested deeper.
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def is_plain_name(name: str) -> bool:
    """Whether a path can name this top-level field."""
    return bool(name) and not name.startswith("$") and "." not in name


def top_of(path: str) -> str:
    return path.partition(".")[0]

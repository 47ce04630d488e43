"""Checks arguments against a schema that a stranger may have written.

What can't be checked safely is left to the server: a remote `$ref`, a malformed keyword, a pattern
that RE2 refuses.
"""

import json
import uuid
from collections.abc import Callable, Iterator
from datetime import date, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

import re2
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from workspace.common.errors import Problem
from workspace.common.text import shorten, storable, storable_json

ARGUMENT_CHARS = 200_000
MAX_STEPS = 50_000
#: Our own keyword, for a value that is sent in a URL's `path` or in a `header`.
PLACE = "x-in"

Keyword = Callable[[Any, Any, Any, Any], Any]


class _TooCostly(Exception):
    pass


def validate(schema: dict[str, Any], arguments: Any) -> None:
    """Raises a Problem that says what to mend."""
    if not isinstance(arguments, dict):
        raise Problem("The arguments must be a JSON object.")
    try:
        size = len(json.dumps(arguments, allow_nan=False, ensure_ascii=False))
    except (TypeError, ValueError, RecursionError):
        raise Problem("The arguments must be plain JSON, with finite numbers and little nesting.") from None
    if size > ARGUMENT_CHARS:
        raise Problem(f"The arguments have {size:,} characters. The limit is {ARGUMENT_CHARS:,}.")
    try:
        errors = list(islice(_validator(schema).iter_errors(storable_json(arguments)), 5))
        faults = [_explained(best_match([error])) for error in errors]
    except (_TooCostly, RecursionError):
        raise Problem("The tool's schema is too complex to check these arguments against.") from None
    except (AttributeError, TypeError):  # A malformed `$id` or `type`, met outside any keyword.
        raise Problem("The tool's schema is malformed, so its server must be mended.") from None
    if faults:
        raise Problem(storable(f"The arguments don't fit the tool. {' '.join(dict.fromkeys(faults))}"))


def _explained(error: Any) -> str:
    where = f"`{shorten('.'.join(map(str, error.absolute_path)), 100)}`: " if error.absolute_path else ""
    if error.validator == "maxLength":
        return f"{where}has {len(error.instance):,} characters, and the limit is {error.validator_value:,}."
    if error.validator in ("minLength", "minItems") and not error.instance:
        return f"{where}can't be empty."
    message = error.message.replace(repr(error.instance), shorten(repr(error.instance), 80))
    if error.validator == "pattern" and isinstance(wanted := error.schema.get("description"), str):
        message = f"{shorten(repr(error.instance), 80)} has the wrong form. Expected: {wanted.rstrip('.')}"
    return f"{where}{shorten(message, 300)}."


def _validator(schema: dict[str, Any]) -> Any:
    steps = 0

    def guarded(keyword: Keyword) -> Keyword:
        def check(validator: Any, value: Any, instance: Any, parent: Any) -> Iterator[ValidationError]:
            nonlocal steps
            # References can multiply the work without limit.
            if (steps := steps + 1) > MAX_STEPS:
                raise _TooCostly
            try:
                yield from keyword(validator, value, instance, parent) or ()
            except (_TooCostly, RecursionError):
                raise
            except Exception:
                return

        return check

    named = isinstance(schema.get("$schema"), str)
    draft = validators.validator_for(schema, Draft202012Validator) if named else Draft202012Validator
    keywords: dict[str, Any] = {**draft.VALIDATORS, **_LINEAR}
    checks = {name: guarded(keyword) for name, keyword in keywords.items()}
    # An empty registry fetches nothing.
    return validators.extend(draft, checks)(_without_dialects(schema), registry=Registry())


def _without_dialects(value: Any) -> Any:
    """At a `$schema`, jsonschema would go back to its own validator, without our guards."""
    if isinstance(value, list):
        return [_without_dialects(item) for item in value]
    if isinstance(value, dict):
        kept = (key for key in value if key != "$schema" or not isinstance(value[key], str))
        return {key: _without_dialects(value[key]) for key in kept}
    return value


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors, options.max_mem = False, 2**20
    return re2.compile(pattern, options)


def _pattern(validator: Any, pattern: str, instance: Any, parent: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not _compiled(pattern).search(instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _by_pattern(validator: Any, patterns: Any, instance: Any, parent: Any) -> Iterator[ValidationError]:
    for pattern, schema in patterns.items() if isinstance(instance, dict) else ():
        for key in filter(_compiled(pattern).search, instance):
            yield from validator.descend(instance[key], schema, path=key)


def _additional(validator: Any, schema: Any, instance: Any, parent: Any) -> Iterator[ValidationError]:
    known, patterns = parent.get("properties", {}), parent.get("patternProperties", {})
    for key in instance if isinstance(instance, dict) else ():
        if key in known or any(_compiled(pattern).search(key) for pattern in patterns):
            continue
        if schema is False:
            yield ValidationError(f"Unknown key `{shorten(key, 80)}`. Keys: {', '.join(known) or 'none'}")
        else:
            yield from validator.descend(instance[key], schema, path=key)


def _unique(validator: Any, wanted: Any, instance: Any, parent: Any) -> Iterator[ValidationError]:
    items = [json.dumps(item, sort_keys=True) for item in instance] if isinstance(instance, list) else []
    if wanted and len(set(items)) < len(items):
        yield ValidationError("an item appears twice")


def _moment(text: str) -> None:
    if not datetime.fromisoformat(text).tzinfo:  # Its reader would have to guess the zone.
        raise ValueError(text)


_FORMATS: dict[str, tuple[Callable[[str], object], str]] = {
    "date": (date.fromisoformat, "a date, such as 2026-03-31"),
    "date-time": (_moment, "a time with its offset from UTC, such as 2026-03-31T14:00:00+02:00"),
    "uuid": (uuid.UUID, "a UUID"),
}


def _format(validator: Any, name: str, instance: Any, parent: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and name in _FORMATS:
        parse, wanted = _FORMATS[name]
        try:
            parse(instance)
        except ValueError:
            yield ValidationError(f"{instance!r} is not {wanted}")


def _in_place(validator: Any, place: str, instance: Any, parent: Any) -> Iterator[ValidationError]:
    text = instance if isinstance(instance, str) else json.dumps(instance, ensure_ascii=False)
    if place == "header" and not (text.isascii() and text.isprintable() and text == text.strip()):
        yield ValidationError("it is sent as a header, so it must be one line of ASCII")
    # Encoding is not enough, since many servers decode a path before they choose its route.
    if place == "path" and (instance is None or not text.strip('.[]{}"') or "/" in text or "\\" in text):
        yield ValidationError(
            "it is part of a URL's path, so it can't be empty, be dots alone or hold a slash"
        )


def _unchecked(validator: Any, value: Any, instance: Any, parent: Any) -> None:
    """jsonschema's own version walks references and runs patterns out of our guards' reach."""


_LINEAR: dict[str, Keyword] = {
    "pattern": _pattern,
    "format": _format,
    PLACE: _in_place,
    "patternProperties": _by_pattern,
    "additionalProperties": _additional,
    "uniqueItems": _unique,
    "unevaluatedProperties": _unchecked,
    "unevaluatedItems": _unchecked,
}

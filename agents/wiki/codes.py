"""Tells codes, which a page lists, from secrets, personal details and free text, which it never does."""

import re

from datasources.stores.joins import singular
from datasources.stores.probes import MAX_VALUES, Field, Tally
from datasources.stores.shapes import ANY_KEY
from datasources.stores.survey.secrets import is_named_as_secret, secret_shape
from workspace.common.text import words_of

#: In a column whose name doesn't say that it holds codes, each value must occur this often on average.
#: Of abbreviations, one that occurs twice is enough.
REPEATS = 3
MAX_UNNAMED_NUMBERS = 12

_CODES = frozenset(
    """action band brand category cd channel class code country ccy currency department dept event flag frequency
    gender genre grade group industry interval kind lang language level locale medium method mode outcome period
    phase plan platform priority provider reason region result role segment severity sex source stage state
    statu tag tier topic type unit visibility zone""".split()
)
#: Personal details and free text; and what is too like a secret to list, though a policy may show it.
_PRIVATE = frozenset(
    """addr address bic birth body bio card comment content desc description detail dob email firstname fullname ip
    lastname login mail memo message mobile msg nickname note phone postal postcode remark street subject summary
    surname tel text url uri username zip auth cert header key private pw seed session signature""".split()
)
#: Names of people and other one-off things, unless the table or the word before says what kind of thing.
_NAMES = frozenset({"name", "title", "label", "slug"})
_IDENTIFIERS = frozenset({"id", "uuid", "guid", "oid"})
_QUANTITIES = frozenset("amount cent cnt cost count num number price qty quantity total".split())
_TEXT = re.compile(r"(char|character|text|string)\b")
_WHOLE = re.compile(r"(tinyint|smallint|mediumint|integer|bigint|int\d*|numeric\(\d+,0\))(?!\w)")
_PLAIN_VALUE = re.compile(r"(?:[^\W_]|[ _\-.,/&+:()'%<>=$€£]){0,40}")
_ABBREVIATION = re.compile(r"[A-Z]{1,4}")
_ONE_OFF = re.compile(
    r"""://                                      # an address
    |^\d{4}$ | \d{5} | \d+[ ./-]\d+[ ./-]\d      # a PIN, a long number, a telephone's or a date
    |(?=[a-zA-Z]*\d+[a-zA-Z])[a-zA-Z\d]{8}       # letters and digits mixed, as in a key
    |[a-zA-Z]{25} | (?:[a-z]+[A-Z]+){4}          # letters that make no word
    """,
    re.VERBOSE,
)


def may_hold_codes(table: str, field: Field) -> bool:
    """By its name and type alone, so that the other columns are never even read."""
    words = _words(field)
    if not words or ANY_KEY in field.path or is_named_as_secret((field.name,), field.type):
        return False
    # `card_type` and `email_status` are about something private, and not themselves so.
    is_about = words[-1] in _CODES - {"code", "cd"} or words[-2:] == ["country", "code"]
    if _PRIVATE.intersection(words) and not is_about:
        return False
    if words[-1] in _IDENTIFIERS or (words[-1] in _NAMES and not is_named_as_code(table, field)):
        return False
    is_whole = _WHOLE.match(field.type) and not _QUANTITIES.intersection(words)
    return bool(is_whole or _TEXT.search(field.type))


def is_named_as_code(table: str, field: Field) -> bool:
    """The `name` of a table such as `job_types` counts too."""
    words = [*map(singular, words_of(table)), *_words(field)]
    last = words[-2:] if words[-1] in _NAMES else words[-1:]
    # PostgreSQL folds `OrderStatus` into one word.
    return any(word in _CODES or word.endswith(("statu", "type", "code")) for word in last)


def codes_in(table: str, field: Field, tally: Tally) -> list[str | int]:
    """In order. Empty unless all its values look like codes."""
    if not tally or len(tally) >= MAX_VALUES:
        return []
    texts = [value for value in tally if isinstance(value, str)]
    numbers = [value for value in tally if not isinstance(value, str)]
    if not all(map(_is_plain, texts)) or any(number % 1 or abs(number) >= 1000 for number in numbers):
        return []
    if secret_shape(set(texts), may_be_random=False):
        return []
    rows, is_short = sum(tally.values()), not numbers and all(map(_ABBREVIATION.fullmatch, texts))
    repeats = rows > len(tally) if is_short else rows >= REPEATS * len(tally)
    is_code = is_named_as_code(table, field) or (repeats and len(numbers) <= MAX_UNNAMED_NUMBERS)
    return [*sorted(map(int, numbers)), *sorted(texts)] if is_code else []


def _is_plain(value: str) -> bool:
    is_sentence = len(value.split()) > 4 or (" " in value.strip() and value.endswith("."))
    return bool(_PLAIN_VALUE.fullmatch(value)) and not is_sentence and not _ONE_OFF.search(value)


def _words(field: Field) -> list[str]:
    """Of every step of its path: `gate.code` is as secret as `gate_code`."""
    return [singular(word) for word in words_of(field.name)]

"""Writes comparisons so that they mean what they seem to, and reach an index."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from datasources.stores.errors import Refused
from datasources.stores.mysql.catalog import Kind
from datasources.stores.mysql.keys import in_hex
from datasources.stores.mysql.terms import Term, combined, joined
from datasources.stores.mysql.times import Times
from workspace.common.text import shorten

NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_ZERO_DATE = re.compile(r"0000-00-00( 00:00:00(\.0+)?)?")
_EXACT_DIGITS = 15
_MIRRORED = {"<": ">", "<=": ">=", ">=": "<=", ">": "<"}


def compared(times: Times, operator: str, terms: Sequence[Term], *, is_filter: bool) -> Term:
    """`operator` is a sign, BETWEEN or IN. In a filter, false and null are as good as each other."""
    if any(term.kind == Kind.TIME for term in terms) and any(map(_is_zero_date, terms)):
        return _with_zero_date(operator, terms)
    terms = alike(times, terms)
    sides, checks = terms, []
    if is_filter and operator != "<=>":
        # The index is on the stored column, where a zero date has to be ruled out by a condition of its own.
        indexed = terms if operator not in ("BETWEEN", "IN") else terms[:1]
        sides = [
            replace(term, sql=term.stored) if term.stored and term in indexed else term for term in terms
        ]
        checks = [f"{term.stored} > 0" for term in indexed if term.stored]
    sql = " AND ".join([_spelled(operator, sides), *checks])
    return combined(f"({sql})", Kind.NUMBER, terms, is_harmless(terms))


def is_null(term: Term, *, is_filter: bool) -> Term:
    test = (
        f"{term.stored} IS NULL OR {term.stored} = 0" if is_filter and term.stored else f"{term.sql} IS NULL"
    )
    return replace(combined(f"({test})", Kind.NUMBER, [term]), tests_null=True)


def alike(times: Times, terms: Sequence[Term]) -> list[Term]:
    """Times on one clock, and literals in the type of the column that they meet."""
    subject = min(terms, key=lambda term: term.is_constant)
    terms = [term if term.literal is None else _as_for(subject, term) for term in terms]
    if any(term.kind == Kind.TEXT and term.literal is None for term in terms):
        refuse_packed(terms)
    return times.comparable(by_value(terms))


def by_value(terms: Sequence[Term]) -> list[Term]:
    """Each ENUM and JSON value as what it reads as, where the others would otherwise meet its position or type."""
    # TRUE is JSON's own, and a longer number would lose digits as text does.
    has_number = any(
        term.kind == Kind.NUMBER
        and term.sql not in ("TRUE", "FALSE")
        and len(term.literal or "") <= _EXACT_DIGITS
        for term in terms
    )
    if has_number or any(term.kind == Kind.TEXT for term in terms):
        terms = [json_scalar(term) if term.kind == Kind.JSON else term for term in terms]
    return [by_label(term) for term in terms] if has_number else list(terms)


def json_scalar(term: Term) -> Term:
    """As text, which gives its number or warns. As JSON, any string is greater than any number."""
    return combined(f"NULLIF(JSON_UNQUOTE({term.sql}), 'null')", Kind.TEXT, [term])


def labels_of(term: Term) -> tuple[str, ...]:
    return term.copied.attribute.choices if term.copied and term.copied.attribute else ()


def by_label(term: Term) -> Term:
    """As a number, an ENUM would be its position in its list."""
    return combined(f"CONCAT({term.sql})", Kind.TEXT, [term]) if labels_of(term) else term


def refuse_packed(terms: Sequence[Term]) -> None:
    """For terms that are about to be compared as text."""
    if any(term.kind == Kind.PACKED_UUID and not term.is_constant for term in terms):
        raise Refused(
            "A BINARY(16) column equals only a whole UUID in quotes, or another such column. Or use HEX()."
        )


def is_harmless(terms: Sequence[Term]) -> bool:
    """Whether comparing them converts no stored value to another type."""
    kinds = {Kind.TIME if term.known else term.kind for term in terms} - {Kind.NULL}
    if Kind.TIME in kinds and all(term.is_constant for term in terms if term.kind != Kind.TIME):
        return not any(term.literal is not None and not term.known for term in terms)
    kinds = {term.kind for term in terms} - {Kind.NULL}
    return len(kinds) < 2 and Kind.OTHER not in kinds


def note_bounds(times: Times, operator: str, comparison: Term, level: object) -> None:
    """For a comparison that every row of a SELECT has passed."""
    subject, *others = comparison.parts
    if subject.known and operator in _MIRRORED:
        subject, others, operator = others[0], [subject], _MIRRORED[operator]
    if subject.field and subject.field.level is level and subject.kind == Kind.TIME:
        low, high = times.bounds.get(subject.sql, (None, None))
        if operator in (">", ">=", "BETWEEN"):
            low = others[0].known or low
        if operator in ("<", "<=", "BETWEEN"):
            high = others[-1].known or high
        times.bounds[subject.sql] = low, high


def _spelled(operator: str, terms: Sequence[Term]) -> str:
    subject, *others = terms
    if operator == "IN":
        return f"{subject.sql} IN ({joined(others)})"
    return f"{subject.sql} {operator} {joined(others, ' AND ')}"


def _as_for(subject: Term, literal: Term) -> Term:
    text, column = (literal.literal or "").strip(), subject.copied
    if subject.kind == Kind.NUMBER and literal.kind == Kind.TEXT and not subject.is_constant:
        # As text it would be compared as a float, which loses a long number's last digits.
        if NUMBER.fullmatch(text):
            return Term(text, Kind.NUMBER, is_harmless=True, literal=text)
        if column and text:  # MariaDB doesn't warn of this where it uses an index.
            raise Refused(f"{column.name} holds numbers, and '{shorten(text, 40)}' is not one. Use its code.")
    if subject.kind == Kind.PACKED_UUID:
        with suppress(ValueError):
            return Term(in_hex(UUID(text).bytes), Kind.PACKED_UUID, is_harmless=True)
    return literal


def _is_zero_date(term: Term) -> bool:
    return term.literal is not None and bool(_ZERO_DATE.fullmatch(term.literal))


def _with_zero_date(operator: str, terms: Sequence[Term]) -> Term:
    """Applications that store zero dates test for them this way."""
    if not all(term.stored or _is_zero_date(term) for term in terms):
        raise Refused("Zero dates are read as NULL. Use IS NULL or IS NOT NULL.")
    sides = [replace(term, sql=term.stored or "0") for term in terms]
    return combined(f"({_spelled(operator, sides)})", Kind.NUMBER, terms)

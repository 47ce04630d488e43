"""Writes literals out again, so that no quote or escape of the query's own reaches the server."""

import re

from sqlglot import exp

from datasources.stores.errors import Refused
from datasources.stores.mysql import allowed
from datasources.stores.mysql.catalog import Kind
from datasources.stores.mysql.comparisons import NUMBER
from datasources.stores.mysql.grammar import TypedText
from datasources.stores.mysql.syntax import not_allowed, quote_text
from datasources.stores.mysql.terms import Term
from datasources.stores.mysql.times import time_in
from datasources.stores.mysql.zones import converted, time_literal

NODES = (
    exp.Literal,
    exp.National,
    exp.Concat,
    exp.Introducer,
    exp.HexString,
    exp.BitString,
    exp.Boolean,
    exp.Null,
    TypedText,
)


def literal(node: exp.Expr) -> Term:
    match node:
        case exp.Literal() if not node.is_string:
            return number(node.name)
        case exp.Literal() | exp.National():
            return text(node.name)
        case exp.Concat():  # Strings side by side are one.
            return text("".join(each.name for each in node.expressions))
        case exp.Introducer() if allowed.COLLATIONS.fullmatch(node.name[1:]):
            value = literal(node.expression)
            is_unicode = node.name.lower().startswith("_utf8") and value.kind == Kind.TEXT
            return value if is_unicode else Term(f"{node.name} {value.sql}")
        case exp.HexString() if re.fullmatch("[0-9a-fA-F]+", node.name):
            sql = f"0x{node.name}" if node.args.get("is_integer") else f"x'{node.name}'"
            return Term(sql, Kind.PACKED_UUID, is_harmless=True)
        case exp.BitString() if re.fullmatch("[01]*", node.name):
            return Term(f"b'{node.name}'", Kind.NUMBER, is_harmless=True)
        case exp.Boolean():
            return Term("TRUE" if node.this else "FALSE", Kind.NUMBER, is_harmless=True)
        case exp.Null():
            return Term("NULL", Kind.NULL, is_harmless=True)
        case TypedText():
            return _typed(node.args["kind"], node.name)
    raise not_allowed(type(node).__name__)


def text(value: str) -> Term:
    return Term(quote_text(value), Kind.TEXT, is_harmless=True, literal=value, known=time_in(value))


def number(digits: str) -> Term:
    if not NUMBER.fullmatch(digits):
        raise Refused(f"{digits[:40]} is not a number.")
    return Term(digits, Kind.NUMBER, is_harmless=True, literal=digits)


def _typed(kind: str, value: str) -> Term:
    if kind == "TIME":
        return Term(f"TIME {quote_text(value)}", is_harmless=True)
    known = time_in(value)
    if known and known.tzinfo:
        moment = converted(known, "UTC", "UTC")
        return Term(time_literal(moment), Kind.TIME, is_harmless=True, zone="UTC", known=moment)
    sql = time_literal(known) if known and kind == "TIMESTAMP" else f"{kind} {quote_text(value)}"
    return Term(sql, Kind.TIME, is_harmless=True, known=known)

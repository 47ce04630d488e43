"""Reads SQL with PostgreSQL's own grammar, as tokens and as a tree of plain dictionaries."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from pglast import parser
from pglast.stream import maybe_double_quote_name

from datasources.stores.errors import Refused
from datasources.stores.sql.dialect import Dialect, query_text
from workspace.common.text import shorten, storable

#: Either `{"FuncCall": {...}}` or the inner dictionary. Absent keys are empty, false or zero.
Node = dict[str, Any]

MAX_BRACKETS = 100
MAX_CHAIN = 1_000
TOO_DEEP = (
    "The query is nested or chained too deeply. Flatten it: use IN (...) or VALUES for long lists, "
    "concat() for long strings and WITH for steps."
)

OPEN, CLOSE, STAR, COMMA, DOT, SEMICOLON = (f"ASCII_{ord(mark)}" for mark in "()*,.;")
_OPENERS = {OPEN, "ASCII_91", "CASE"}
_CLOSERS = {CLOSE, "ASCII_93"}
_SEPARATORS = {COMMA, "AND", "OR", "WHEN"}
_LINKS = {"UNION", "INTERSECT", "EXCEPT", "JOIN", "BETWEEN"}
_LEAVES = {"IDENT", "ICONST", "FCONST", "SCONST", DOT}
_COMMENTS = {"SQL_COMMENT", "C_COMMENT"}
_MASK_NON_ASCII = bytes(range(128)) + b"z" * 128
_NON_ASCII_DOLLAR_TAG = re.compile(rb"\$(?![\d$])\w*+[\x80-\xff][\w\x80-\xff]*+\$")


@dataclass(slots=True)
class Token:
    name: str
    #: Offsets into the UTF-8 text, like the tree's locations.
    start: int
    end: int


@dataclass(frozen=True)
class Statement:
    text: bytes
    tokens: list[Token]
    #: Comments and semicolons.
    padding: list[Token]
    tree: Node


def read(query: object) -> Statement:
    query = query_text(query)
    text = query.encode()
    try:
        everything = scan(text)
        tokens = [token for token in everything if token.name not in _COMMENTS]
        _check_depth(tokens)
        statements = parse(query)
    except parser.ParseError as error:
        raise Refused(f"This is not valid PostgreSQL: {shorten(str(error.args[0]), 200)}.") from None
    if len(statements) != 1:
        raise Refused(f"Send exactly one SELECT statement; this text holds {len(statements)}.")
    padding = [token for token in everything if token.name in _COMMENTS or token.name == SEMICOLON]
    return Statement(text, tokens, padding, statements[0])


def brackets_match(sql: str) -> bool:
    """For a part of a statement. If they don't, it could close the brackets that are put around it."""
    try:
        names = [token.name for token in scan(storable(sql).encode())]
    except parser.ParseError:
        return False
    depths = list(accumulate(((name == OPEN) - (name == CLOSE) for name in names), initial=0))
    return min(depths) == depths[-1] == 0


def parse(sql: str) -> list[Node]:
    return [raw["stmt"] for raw in json.loads(parser.parse_sql_json(sql))["stmts"]]


def scan(text: bytes) -> list[Token]:
    # Masking could make two different tags alike.
    if _NON_ASCII_DOLLAR_TAG.search(text):
        raise Refused("The tag of a dollar-quoted string must be ASCII. Use '...' or $$...$$.")
    # pglast converts byte offsets to characters in quadratic time. Masked, the two are the same.
    masked = text.translate(_MASK_NON_ASCII).decode()
    return [Token(token.name, token.start, token.end + 1) for token in parser.scan(masked)]


@dataclass(slots=True)
class _Bracket:
    opener: str
    run: int = 0
    longest_run: int = 0
    links: int = 0

    @property
    def depth(self) -> int:
        return max(self.run, self.longest_run) + self.links


def _check_depth(tokens: list[Token]) -> None:
    """Bounds the tree's depth before parsing, which recurses in C and could overflow a thread's stack."""
    brackets = [_Bracket("")]
    for token in tokens:
        inner = brackets[-1]
        ends_case = token.name == "END_P" and inner.opener == "CASE"
        if token.name in _OPENERS:
            brackets.append(_Bracket(token.name))
        elif (token.name in _CLOSERS or ends_case) and len(brackets) > 1:
            brackets.pop()
            brackets[-1].run = max(brackets[-1].run, inner.depth) + 1
        elif token.name in _SEPARATORS:
            inner.longest_run, inner.run = max(inner.longest_run, inner.run), 0
        elif token.name in _LINKS:
            inner.links += 1
        elif token.name not in _LEAVES:
            inner.run += 1
        if len(brackets) > MAX_BRACKETS:
            raise Refused(TOO_DEEP)
    if sum(bracket.depth for bracket in brackets) > MAX_CHAIN:
        raise Refused(TOO_DEEP)


def unwrap(node: Node) -> tuple[str, Node]:
    """A node's kind and contents. An empty node, as in plain DISTINCT, has the kind ""."""
    return next(iter(node.items()), ("", {}))


def words(nodes: list[Node] | None) -> list[str]:
    """The parts of a dotted name or a list of names. A star becomes "", which no name can be."""
    return [node["String"]["sval"] if "String" in node else "" for node in nodes or ()]


def strings(*names: str) -> list[Node]:
    return [{"String": {"sval": name}} for name in names]


def string_value(node: Node) -> str | None:
    literal = node.get("A_Const", {}).get("sval")
    return None if literal is None else literal.get("sval", "")


def children(value: Any) -> list[Node]:
    """The nearest nodes beneath a list or a node's contents."""
    found = []
    for item in value.values() if type(value) is dict else value:
        kind = type(item)
        if kind is dict and len(item) == 1 and next(iter(item))[0].isupper():
            found.append(item)
        elif kind is dict or kind is list:
            found += children(item)
    return found


def descendants(value: Any) -> Iterator[Node]:
    pending = children(value)
    while pending:
        node = pending.pop()
        yield node
        pending.extend(children(unwrap(node)[1]))


def conjuncts(condition: Node | None) -> list[Node]:
    if not condition:
        return []
    if condition.get("BoolExpr", {}).get("boolop") != "AND_EXPR":
        return [condition]
    return [part for argument in condition["BoolExpr"]["args"] for part in conjuncts(argument)]


def quote_name(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def quote_text(text: str) -> str:
    """Relies on standard_conforming_strings, which every transaction sets."""
    return "'" + text.replace("'", "''") + "'"


POSTGRES = Dialect("PostgreSQL", quote_name, maybe_double_quote_name, quote_text)

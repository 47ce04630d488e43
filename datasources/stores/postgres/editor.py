"""Changes a statement's text and its tree side by side, then proves that they still agree.

Splicing is several times faster than printing the tree, and leaves the rest of the query as written.
A wrong splice can only cause a refusal: the text runs only if it parses to the intended tree.
"""

import json
import re
from bisect import bisect_left
from typing import Any

from pglast.parser import ParseError

from datasources.stores.errors import Refused
from datasources.stores.postgres.syntax import (
    CLOSE,
    DOT,
    OPEN,
    SEMICOLON,
    STAR,
    Node,
    Statement,
    descendants,
    parse,
    quote_name,
    strings,
    unwrap,
)

_POSITION = re.compile(r'(?:location|list_start|list_end)": -?\d+')
_AFTER_GROUP_BY = {"HAVING", "WINDOW", "ORDER", "LIMIT", "OFFSET", "FETCH", "UNION", "INTERSECT", "EXCEPT"}
_UNUSUAL = "The query uses unusual syntax that could not be checked. Write it more plainly."


class Editor:
    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._tokens = statement.tokens
        self._starts = [token.start for token in statement.tokens]
        self._splices = [(token.start, token.end, " ") for token in statement.padding]

    def qualify(self, holder: Node, key: str, schema: str) -> None:
        """Puts a schema before the name of a function or type."""
        holder[key] = strings(schema) + holder[key]
        self._splices.append((holder["location"], holder["location"], f" {quote_name(schema)}."))

    def replace_column(self, node: Node, sql: str) -> None:
        self._replace_reference(node["ColumnRef"], sql)
        _become(node, _select(f"SELECT {sql}")["targetList"][0]["ResTarget"]["val"])

    def replace_star(self, select: Node, target: Node, sql: str) -> None:
        self._replace_reference(target["ResTarget"]["val"]["ColumnRef"], sql)
        position = next(n for n, other in enumerate(select["targetList"]) if other is target)
        select["targetList"][position : position + 1] = _select(f"SELECT {sql}")["targetList"]

    def replace_table(self, node: Node, sql: str, alias: str) -> None:
        """Swaps a table, with its ONLY or star, for `sql`. An alias that the query wrote stays."""
        table = node["RangeVar"]
        first = self._index(table["location"])
        last = self._end_of_name(first)
        if self._name(first - 1) == OPEN and self._name(first - 2) == "ONLY":
            first, last = first - 2, last + 1
        elif self._name(first - 1) == "ONLY":
            first -= 1
        elif self._name(last + 1) == STAR:
            last += 1
        if "alias" not in table:
            sql += f" AS {quote_name(alias)}"
        replacement = _select(f"SELECT FROM {sql}")["fromClause"][0]
        if "alias" in table:
            unwrap(replacement)[1]["alias"] = table["alias"]
        if self._name(first - 1) == "TABLE":
            first, sql = first - 1, f"SELECT * FROM {sql}"
        self._splice(first, last, sql)
        _become(node, replacement)

    def extend_group_by(self, select: Node, sql: str) -> None:
        locations = (unwrap(node)[1].get("location", -1) for node in descendants(select["groupClause"]))
        index = self._index(min(location for location in locations if location >= 0))
        while index > 0 and (self._name(index - 2), self._name(index - 1)) != ("GROUP_P", "BY"):
            index -= 1
        depth = 0
        while depth or not self._ends_group_by(index):
            depth += (self._name(index) == OPEN) - (self._name(index) == CLOSE)
            index += 1
            if index > len(self._tokens):
                raise Refused(_UNUSUAL)
        end = self._tokens[index - 1].end
        self._splices.append((end, end, f", {sql} "))
        select["groupClause"] += _select(f"SELECT GROUP BY {sql}")["groupClause"]

    def finish(self) -> str:
        pieces, done = [], 0
        for start, end, replacement in sorted(self._splices, key=lambda splice: splice[:2]):
            # A comment inside a replaced name has gone with it.
            if start >= done:
                pieces += [self._statement.text[done:start].decode(), replacement]
                done = end
        sql = "".join(pieces) + self._statement.text[done:].decode()
        try:
            if _canonical(parse(sql)) == _canonical([self._statement.tree]):
                return sql
        except ParseError:
            pass
        raise Refused(_UNUSUAL)

    def _replace_reference(self, reference: Node, sql: str) -> None:
        if reference["location"] < 0:
            raise Refused(_UNUSUAL)
        first = self._index(reference["location"])
        self._splice(first, self._end_of_name(first), sql)

    def _splice(self, first: int, last: int, sql: str) -> None:
        self._splices.append((self._tokens[first].start, self._tokens[last].end, f" {sql} "))

    def _index(self, location: int) -> int:
        return bisect_left(self._starts, location)

    def _name(self, index: int) -> str:
        return self._tokens[index].name if 0 <= index < len(self._tokens) else SEMICOLON

    def _end_of_name(self, index: int) -> int:
        while self._name(index + 1) == DOT or (self._name(index), self._name(index + 1)) == (
            "UIDENT",
            "UESCAPE",
        ):
            index += 2
        return index

    def _ends_group_by(self, index: int) -> bool:
        name = self._name(index)
        return name in (CLOSE, SEMICOLON) or (name in _AFTER_GROUP_BY and self._name(index - 1) != DOT)


def _select(sql: str) -> Node:
    return parse(sql)[0]["SelectStmt"]


def _become(node: Node, other: Node) -> None:
    node.clear()
    node.update(other)


def _canonical(tree: Any) -> str:
    return _POSITION.sub("", json.dumps(tree, sort_keys=True, check_circular=False))

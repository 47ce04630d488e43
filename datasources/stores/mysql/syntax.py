"""Reads one SELECT into a tree whose every node is on the allow-list, and quotes names and text."""

import re
from itertools import accumulate

from pymysql.converters import escape_string
from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokens import Token, TokenType

from datasources.stores.errors import Refused
from datasources.stores.mysql import advice, allowed
from datasources.stores.mysql.grammar import Grammar, TooTangled
from datasources.stores.policy import Where
from datasources.stores.sql.dialect import Dialect, query_text
from workspace.common.text import shorten

#: The parser takes about 25 of Python's 1,000 frames for each.
MAX_BRACKETS = 25
TOO_DEEP = (
    f"The query is nested or chained too deeply: brackets may go {MAX_BRACKETS} deep. Flatten it: use IN (...) "
    "for long lists, WITH for steps, and ON after each JOIN."
)
_GRAMMAR = Grammar()
_QUOTED = (TokenType.STRING, TokenType.NATIONAL_STRING, TokenType.IDENTIFIER)
_ACTIVE_COMMENT = re.compile(r"/\*(?:M?!|\+)")


def read(query: object) -> exp.Expr:
    """Raises Refused."""
    text = query_text(query)
    tokens = scan(text)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if max(_depths(tokens)) > MAX_BRACKETS:
        raise Refused(TOO_DEEP)
    _refuse_active_comments(text, tokens)
    advice.refuse_known_mistakes(
        " ".join("''" if each.token_type in _QUOTED else each.text for each in tokens)
    )
    try:
        trees = _GRAMMAR.parser().parse(tokens, text)
    except TooTangled:
        raise Refused(TOO_DEEP) from None
    except ParseError as error:
        raise _not_valid(error) from None
    except (AttributeError, LookupError, TypeError, ValueError):  # The parser's own faults, on odd text.
        raise Refused("This is not valid MySQL.") from None
    if len(trees) != 1 or not (tree := trees[0]):
        raise Refused("Send exactly one SELECT statement.")
    for node in tree.walk():
        _vet(node)
    return tree


def read_condition(where: Where) -> exp.Expr:
    """Raises Refused for anything but one condition on one row."""
    if not isinstance(where, str):
        raise Refused("In MySQL a condition is SQL text, such as `deleted_at IS NULL`.")
    select = read(f"SELECT 1 WHERE {where}")
    if {key for key, value in select.args.items() if value} != {"expressions", "where"}:
        raise Refused("Write one condition, with nothing after it.")
    condition: exp.Expr = select.args["where"].this
    calls = {call.name.upper() for call in condition.find_all(exp.Anonymous)}
    if condition.find(exp.Select, exp.Window) or calls & allowed.AGGREGATES:
        raise Refused("A condition reads only its own row. To reach another table, use `via`.")
    return condition


def scan(text: str) -> list[Token]:
    try:
        return _GRAMMAR.tokenize(text)
    except TokenError:
        raise Refused("This is not valid MySQL: a quote or a comment is not closed.") from None


def brackets_match(sql: str) -> bool:
    """For a part of a statement. If they don't, it could close the brackets that are put around it."""
    depths = _depths(scan(sql))
    return min(depths) == depths[-1] == 0


def _depths(tokens: list[Token]) -> list[int]:
    steps = (
        (each.token_type == TokenType.L_PAREN) - (each.token_type == TokenType.R_PAREN) for each in tokens
    )
    return list(accumulate(steps, initial=0))


def _refuse_active_comments(text: str, tokens: list[Token]) -> None:
    """They would never be sent, but leaving them out could change what their author meant."""
    starts, ends = [*(each.start for each in tokens), len(text)], [0, *(each.end + 1 for each in tokens)]
    has_hint = any(each.token_type == TokenType.HINT for each in tokens)
    if has_hint or any(
        _ACTIVE_COMMENT.search(text, end, start) for end, start in zip(ends, starts, strict=True)
    ):
        raise Refused(
            "Comments that execute, /*! ... */, and optimizer hints, /*+ ... */, are not allowed. Remove them."
        )


def _not_valid(error: ParseError) -> Refused:
    if isinstance(error.__cause__, RecursionError):
        return Refused(TOO_DEEP)
    found = error.errors[0] if error.errors else {}
    place = shorten(f"{found.get('highlight') or ''}{found.get('end_context') or ''}", 80)
    described = found.get("description") or ""
    cause = f" {described}." if described.startswith(("Expecting", "An interval")) else ""
    return Refused(f"This is not valid MySQL, or not supported, near: {place}\n{cause.strip()}".strip())


def _vet(node: exp.Expr) -> None:
    if (known := allowed.NODES.get(type(node))) is None:
        raise not_allowed(type(node).__name__)
    for key, value in node.args.items():
        if value and key not in known:
            raise not_allowed(f"{key.strip('_')} in {type(node).__name__}")


def not_allowed(construct: str) -> Refused:
    return Refused(
        f"The construct {construct} is not allowed here. Write the query with MySQL's ordinary SELECT syntax."
    )


def unbracketed(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def operands(node: exp.Expr, *operators: type[exp.Expr]) -> list[exp.Expr]:
    """Of a chain such as `a AND b AND c`, which may be too long for recursion."""
    found, pending = [], [node]
    while pending:
        if isinstance(each := unbracketed(pending.pop()), operators):
            pending += [each.expression, each.this]
        else:
            found.append(each)
    return found


def quote_name(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def quote_text(text: str) -> str:
    """Relies on the character set and `sql_mode` that every connection sets."""
    return f"'{escape_string(text)}'"


def _spelled(name: str) -> str:
    is_bare = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.upper() not in allowed.RESERVED_WORDS
    return name if is_bare else quote_name(name)


MYSQL = Dialect("MySQL", quote_name, _spelled, quote_text)

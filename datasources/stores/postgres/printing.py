"""Prints the few kinds of expression that the guard repeats elsewhere in a query."""

from collections.abc import Callable

from datasources.stores.postgres.syntax import Node, quote_name, quote_text, unwrap, words

_BINARY = {"AEXPR_OP", "AEXPR_LIKE", "AEXPR_ILIKE"}
_PLAIN_CALL = {"funcname", "args", "funcformat", "location"}
_REPEATABLE = frozenset({
    "abs", "ceil", "floor", "left", "length", "replace", "right", "round", "split_part", "substring", "trunc",
    "age", "btrim", "concat", "date", "date_add", "date_bin", "date_part", "date_subtract", "date_trunc",
    "extract", "lower", "make_date", "make_interval", "make_timestamp", "make_timestamptz", "md5", "now",
    "statement_timestamp", "timezone", "to_char", "to_date", "to_timestamp", "transaction_timestamp", "upper",
})  # fmt: skip


class _Unprintable(Exception):
    pass


def printed(node: Node, column: Callable[[Node], str | None] = lambda _: None) -> str | None:
    """The SQL for an expression that gives the same value each time, or None. `column` prints references."""
    try:
        return _print(node, column)
    except _Unprintable:
        return None


def _print(node: Node, column: Callable[[Node], str | None]) -> str:
    def listed(nodes: list[Node]) -> str:
        return ", ".join([_print(item, column) for item in nodes])

    match unwrap(node):
        case "A_Const", constant:
            return _literal(constant)
        case "ColumnRef", _ if sql := column(node):
            return sql
        case "SQLValueFunction", {"op": name} if not name.endswith("_N"):
            return str(name.removeprefix("SVFOP_"))
        case "A_ArrayExpr", {"elements": elements}:
            return f"ARRAY[{listed(elements)}]"
        case "TypeCast", {"arg": argument, "typeName": type_name}:
            modifiers = f"({listed(type_name['typmods'])})" if "typmods" in type_name else ""
            brackets = "[]" if "arrayBounds" in type_name else ""
            return (
                f"CAST({listed([argument])} AS {quote_name(*words(type_name['names']))}{modifiers}{brackets})"
            )
        case "FuncCall", call if call.keys() <= _PLAIN_CALL and _is_repeatable(words(call["funcname"])):
            return f"{quote_name(*words(call['funcname']))}({listed(call.get('args', []))})"
        case "A_Expr", {"kind": kind, "name": [name], "lexpr": left, "rexpr": right}:
            [operator], first = words([name]), listed([left])
            if kind in _BINARY:
                return f"({first} {operator} {listed([right])})"
            if kind == "AEXPR_OP_ANY":
                return f"({first} {operator} ANY({listed([right])}))"
            if kind == "AEXPR_IN":
                return f"({first} {'IN' if operator == '=' else 'NOT IN'} ({listed(right['List']['items'])}))"
            if kind == "AEXPR_BETWEEN":
                low, high = right["List"]["items"]
                return f"({first} BETWEEN {listed([low])} AND {listed([high])})"
    raise _Unprintable


def _is_repeatable(name: list[str]) -> bool:
    return name[:-1] == ["pg_catalog"] and name[-1] in _REPEATABLE


def _literal(constant: Node) -> str:
    if "sval" in constant:
        return quote_text(constant["sval"].get("sval", ""))
    if "ival" in constant:
        return f"({constant['ival'].get('ival', 0)})"
    if "fval" in constant:
        return f"({constant['fval']['fval']})"
    if "boolval" in constant:
        return "true" if constant["boolval"].get("boolval") else "false"
    if constant.get("isnull"):
        return "NULL"
    raise _Unprintable

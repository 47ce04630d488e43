"""Restates a query's tree in the shape that the tracer reads, to tell data from the query's own literals."""

from typing import Any

from sqlglot import exp

from datasources.stores.errors import Refused
from datasources.stores.mysql import allowed, grammar, syntax
from datasources.stores.mysql.expressions import ARITHMETIC, QUERIES
from datasources.stores.sql.tracing import ANY, Node, trace
from workspace.common.provenance import Provenance

#: MySQL's names for functions that the tracer knows.
_KNOWN_AS = {
    **dict.fromkeys(("truncate", "format", "abs"), "round"),
    **dict.fromkeys(("json_arrayagg", "group_concat"), "array_agg"),
    **dict.fromkeys(
        """nvl json_array json_set json_insert json_replace json_array_append json_array_insert json_merge
        json_merge_patch json_merge_preserve json_objectagg insert lpad rpad make_set export_set sformat""".split(),
        "concat",
    ),
}
#: These give one of the arguments after the first.
_CHOOSING = ("if", "elt", "nvl2")


def sql_provenance(sql: str, width: int) -> Provenance:
    try:
        tree = syntax.read(sql)
    except Refused as error:
        raise ValueError(str(error)) from error
    aliases = {each.name for each in tree.find_all(exp.TableAlias)}
    if len({each.lower() for each in aliases}) < len(aliases):
        raise ValueError("The server may tell names apart by their case, and the tracer doesn't.")
    return trace(_select(tree), width, {})


def _select(node: exp.Expr) -> Node:
    select: Node = {}
    if isinstance(node, exp.Subquery):
        select = _select(node.this)
    elif isinstance(node, exp.SetOperation):
        select = {
            "op": f"SETOP_{node.key.upper()}",
            "larg": _select(node.this),
            "rarg": _select(node.expression),
        }
    else:
        select["targetList"] = [
            {"ResTarget": {"name": _name(each), "val": _value(each.unalias())}} for each in node.expressions
        ]
        select["whereClause"] = _value(node.args.get("where"))
        clause = node.args.get("from_")
        items = [clause.this, *(join.this for join in node.args.get("joins") or ())] if clause else []
        select["fromClause"] = sources = [each for item in items for each in _sources(item)]
        if (
            any(join.method or join.args.get("using") for join in node.find_all(exp.Join))
            and len(sources) > 1
        ):
            sources[:2] = [{"JoinExpr": {"larg": sources[0], "rarg": sources[1], "isNatural": True}}]
    if clause := node.args.get("with_"):
        inner = select.get("withClause", {}).get("ctes", [])
        ctes = [
            {
                "ctename": each.alias,
                "aliascolnames": _names(each.alias_column_names),
                "ctequery": _query(each.this),
            }
            for each in clause.expressions
        ]
        listed = [*({"CommonTableExpr": each} for each in ctes), *inner]
        select["withClause"] = {"ctes": listed, "recursive": clause.args.get("recursive")}
    return select


def _query(node: exp.Expr) -> Node:
    return {"SelectStmt": _select(node)}


def _name(item: exp.Expr) -> str:
    value = syntax.unbracketed(item)
    value = value.expression if isinstance(value, exp.Introducer) else value
    is_named = isinstance(value, exp.Alias | exp.Column | exp.Literal | exp.National)
    return (value.alias_or_name if is_named else item.meta.get(grammar.SOURCE, "")).strip() or "?"


def _sources(node: exp.Expr) -> list[Node]:
    alias = {"aliasname": node.alias_or_name, "colnames": _names(node.alias_column_names)}
    if isinstance(node, exp.Subquery) and not node.alias:
        found = _sources(node.this)
    elif isinstance(node.this, grammar.JsonTable):
        found = [{"RangeFunction": {"functions": [_value(node.this.this)], "alias": alias}}]
    elif not isinstance(node, exp.Table):
        found = [{"RangeSubselect": {"subquery": _query(node.this), "alias": alias}}]
    elif node.name.upper() == "DUAL" and not node.this.quoted:
        found = []
    else:
        found = [
            {
                "RangeVar": {"relname": node.name, "alias": alias}
                | ({"schemaname": node.db} if node.db else {})
            }
        ]
    return found + [each for join in node.args.get("joins") or () for each in _sources(join.this)]


def _value(node: exp.Expr | None) -> Node:
    match node:
        case None | exp.Null() | exp.Boolean():
            return {}
        case exp.Paren() | exp.Neg() | exp.Window() | exp.Where() | exp.Interval() | exp.Collate():
            return _value(node.this)
        case exp.Literal() | exp.National():
            return _constant(node.name)
        case exp.Concat():  # Strings side by side are one.
            return _constant("".join(each.name for each in node.expressions))
        case exp.HexString() | exp.BitString():
            number = _constant(str(int(node.name or "0", 16 if isinstance(node, exp.HexString) else 2)))
            return _call("unknown", [number])
        case exp.Star():
            return {"ColumnRef": {"fields": _names([ANY])}}
        case exp.Column() if node.name.upper() in allowed.BARE_CLOCKS and not (
            node.this.quoted or node.table
        ):
            return {"SQLValueFunction": {}}
        case exp.Column():
            return {"ColumnRef": {"fields": _names([part.name for part in node.parts])}}
        case grammar.TypedText():
            return {"TypeCast": {"arg": _constant(node.name), "typeName": {"names": _names(["date"])}}}
        case grammar.Conversion():
            names = _names(["date"] if node.args["to"].startswith("DATE") else [])
            return {"TypeCast": {"arg": _value(node.this), "typeName": {"names": names}}}
        case exp.Case():
            results = [*(each.args["true"] for each in node.args["ifs"]), node.args.get("default")]
            return {"CoalesceExpr": {"args": [_value(each) for each in results]}}
        case exp.Exists():
            return {"SubLink": {"subLinkType": "EXISTS_SUBLINK", "subselect": _query(node.this)}}
        case _ if isinstance(node, QUERIES):
            return {"SubLink": {"subLinkType": "EXPR_SUBLINK", "subselect": _query(node)}}
        case _ if type(node) in ARITHMETIC:
            sign = "/" if isinstance(node, exp.IntDiv) else ARITHMETIC[type(node)]
            return {
                "A_Expr": {
                    "name": _names([sign]),
                    "lexpr": _value(node.this),
                    "rexpr": _value(node.expression),
                }
            }
        case exp.WithinGroup():
            return _call("min", [_value(each.this) for each in node.expression.expressions])
        case grammar.GroupConcat():
            joined = [*node.expressions, node.args.get("separator")]
            return _call("group_concat", [_call("concat", [_value(each) for each in joined])])
        case exp.Anonymous():
            return _named_call(node)
    return _call("unknown", [_value(each) for each in node.iter_expressions()])


def _named_call(node: exp.Anonymous) -> Node:
    name, nodes = node.name.lower(), node.expressions
    if nodes and isinstance(nodes[0], exp.Distinct):
        nodes = nodes[0].expressions
    if name in (*_CHOOSING, "timestampdiff", "timestampadd", "get_format"):  # The first is a test or a unit.
        nodes = nodes[1:]
    arguments = [_value(each) for each in nodes]
    if name in _CHOOSING or (name in ("lag", "lead") and len(arguments) == 3):
        return {"CoalesceExpr": {"args": arguments if name in _CHOOSING else arguments[::2]}}
    return _call(name, arguments)


def _call(name: str, arguments: list[Any]) -> Node:
    is_aggregate = name.upper() in allowed.AGGREGATES
    return {
        "FuncCall": {
            "funcname": _names([_KNOWN_AS.get(name, name)]),
            "args": arguments,
            "is_aggregate": is_aggregate,
        }
    }


def _constant(text: str) -> Node:
    return {"A_Const": {"sval": {"sval": text}}}


def _names(names: list[str]) -> list[Node]:
    return [{"String": {"sval": name}} for name in names]

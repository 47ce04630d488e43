"""Restates DuckDB's parse tree in PostgreSQL's terms, so that one tracer finds the literals in both."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from agents.harness.results import Result
from agents.tools.calculation.lookup import distinct
from datasources.stores.sql.tracing import ANY, Node, Table, trace
from workspace.common.provenance import Origin, Provenance

_SIGNS = frozenset({"+", "-", "*", "/", "%", "||"})


def nodes(tree: Any) -> Iterator[Node]:
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
        if isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item


def provenance(
    tree: Node, columns: list[str], inputs: Mapping[str, Result], aggregates: Collection[str]
) -> Provenance:
    tables = {id: _table(result) for id, result in inputs.items()}
    try:
        return trace(_Restater(aggregates).select(tree), len(columns), tables)
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError):
        return Provenance.of([Origin()] * len(columns), Origin())


def _table(result: Result) -> Table:
    known = result.provenance
    rows = Origin(
        not known.unbacked_count or result.source == "compute",
        partial=result.truncated or known.partial_count,
    )
    return Table([(name, known.origin(at)) for at, name in enumerate(distinct(result.columns))], rows)


def _names(names: list[str]) -> list[Node]:
    return [{"String": {"sval": name}} for name in names]


class _Restater:
    def __init__(self, aggregates: Collection[str]) -> None:
        self._aggregates = aggregates

    def select(self, node: Node) -> Node:
        ctes = [
            {
                "ctename": item["key"],
                "aliascolnames": _names(item["value"]["aliases"]),
                "ctequery": {
                    "SelectStmt": self.select(
                        item["value"].get("query_node") or item["value"]["query"]["node"]
                    )
                },
            }
            for item in node["cte_map"]["map"]
        ]
        select: Node = {"withClause": {"ctes": [{"CommonTableExpr": cte} for cte in ctes]}}
        if node["type"] == "SELECT_NODE":
            targets = [
                {"name": ANY if item["class"] == "STAR" else item["alias"], "val": self._value(item)}
                for item in node["select_list"]
            ]
            return select | {
                "targetList": [{"ResTarget": target} for target in targets],
                "fromClause": []
                if node["from_table"]["type"] == "EMPTY"
                else [self._source(node["from_table"])],
                "whereClause": self._value(node["where_clause"]),
            }
        first, *others = map(self.select, node.get("children") or [node["left"], node["right"]])
        if node["type"] == "RECURSIVE_CTE_NODE":
            # Its rows come from its seed, which is what a table of its name must stand for.
            seed = {
                "ctename": node["cte_name"],
                "aliascolnames": _names(node["aliases"]),
                "ctequery": {"SelectStmt": first},
            }
            select["withClause"]["ctes"].append({"CommonTableExpr": seed})
        kind = node.get("setop_type", "UNION")
        for other in others:
            if kind == "UNION_BY_NAME":
                first, other = _merged(first), _merged(other)
            first = {"op": "SETOP_UNION" if "UNION" in kind else kind, "larg": first, "rarg": other}
        return select | first

    def _source(self, node: Node) -> Node:
        alias: Node = {"colnames": _names(node.get("column_name_alias", []))}
        if node["alias"]:
            alias["aliasname"] = node["alias"]
        match node["type"]:
            case "BASE_TABLE":
                return {"RangeVar": {"relname": node["table_name"], "alias": alias}}
            case "JOIN":
                return {"JoinExpr": {"larg": self._source(node["left"]), "rarg": self._source(node["right"])}}
            case "TABLE_FUNCTION":
                return {"RangeFunction": {"functions": [self._value(node["function"])], "alias": alias}}
            case "SUBQUERY":
                select = self.select(node["subquery"]["node"])
            case "EXPRESSION_LIST":
                select = {"valuesLists": [{"List": {"items": self._value(row)}} for row in node["values"]]}
            case _:
                raise ValueError(node["type"])
        return {"RangeSubselect": {"subquery": {"SelectStmt": select}, "alias": alias}}

    def _value(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self._value(item) for item in node]
        if not isinstance(node, dict):
            return {}
        match node.get("class"):
            case "CONSTANT":
                return {"A_Const": {"sval": {"sval": _constant(node)}}}
            case "COLUMN_REF" if node["column_names"][0].lower() in ("current_date", "current_timestamp"):
                return {"SQLValueFunction": {}}
            case "COLUMN_REF":
                return {"ColumnRef": {"fields": _names(node["column_names"])}}
            case "STAR":
                star = {"ColumnRef": {"fields": _names([*filter(None, [node["relation_name"]]), ANY])}}
                if not any(
                    node.get(key) for key in ("exclude_list", "replace_list", "rename_list", "columns")
                ):
                    return star
                # Which column lands where is unknown, so each may be any of them.
                return {"CoalesceExpr": {"args": [star, *self._value(node["replace_list"])]}}
            case "CAST":
                return {"TypeCast": {"arg": self._value(node["child"])}}
            case "CASE":
                checks = [
                    {"CaseWhen": {"result": self._value(one["then_expr"])}} for one in node["case_checks"]
                ]
                return {"CaseExpr": {"args": checks, "defresult": self._value(node["else_expr"])}}
            case "SUBQUERY":
                kind = "EXPR_SUBLINK" if node["subquery_type"] == "SCALAR" else "EXISTS_SUBLINK"
                select = self.select(node["subquery"]["node"])
                return {"SubLink": {"subLinkType": kind, "subselect": {"SelectStmt": select}}}
            case "FUNCTION" | "WINDOW":
                name, arguments = (
                    node["function_name"],
                    self._value(node.get("arguments") or node.get("children", [])),
                )
                if name in _SIGNS:
                    left, right = [None, *arguments][-2:]
                    return {"A_Expr": {"name": _names([name]), "lexpr": left, "rexpr": right}}
                call = {
                    "funcname": _names([name]),
                    "args": arguments,
                    "is_aggregate": name in self._aggregates,
                }
                return {"FuncCall": call}
        if "expression" in node:
            return self._value(node["expression"])
        return {
            "CoalesceExpr": {
                "args": [self._value(item) for item in node.values() if isinstance(item, dict | list)]
            }
        }


def _constant(node: Node) -> str:
    if "literal" in node:
        return str(node["literal"]["text"])
    # Before DuckDB 2, a decimal is an integer and a scale.
    value = node["value"]
    scale = (value["type"].get("type_info") or {}).get("scale")
    return f"{value['value']}e-{scale}" if scale else str(value.get("value", ""))


def _merged(select: Node) -> Node:
    """One column that stands for all of the SELECT's."""
    row = {"CoalesceExpr": {"args": [{"ColumnRef": {"fields": _names([ANY])}}]}}
    return {
        "targetList": [{"ResTarget": {"name": ANY, "val": row}}],
        "fromClause": [{"RangeSubselect": {"subquery": {"SelectStmt": select}}}],
    }

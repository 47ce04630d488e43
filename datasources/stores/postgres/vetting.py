"""Holds every node, function, operator and type of a statement to the allow-lists."""

import re
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.postgres import advice, allowed
from datasources.stores.postgres.catalog import Catalog
from datasources.stores.postgres.editor import Editor
from datasources.stores.postgres.syntax import POSTGRES, Node, string_value, unwrap, words

_REFUSED_CLAUSES = {
    "intoClause": "SELECT INTO creates a table. Remove INTO, or use WITH for an intermediate result.",
    "lockingClause": "FOR UPDATE and FOR SHARE lock rows. Remove the clause.",
    "ParamRef": "Parameters such as $1 are not supported. Write the value into the query.",
}
_STATEMENT_NAMES = {
    "VariableSetStmt": "SET",
    "VariableShowStmt": "SHOW",
    "TransactionStmt": "BEGIN or COMMIT",
}
_SPELLED_OUT_TYPES = {"bigint", "boolean", "decimal", "double precision", "float", "int", "integer", "real"}
_PLAIN_TYPE = re.compile(r"([a-z0-9 ]+?)(\([\d, ]+\))?(\[\])?")


class Vetter:
    """Also pins each function and type to a schema, so that the application's namesake can't win."""

    def __init__(self, catalog: Catalog, editor: Editor) -> None:
        self._catalog = catalog
        self._routines = catalog.routines
        self._editor = editor
        self._shown_as_text: set[int] = set()
        #: Every name in a position where it could be a table.
        self.tables: list[Node] = []

    def vet(self, statement: Node) -> None:
        for target in statement.get("SelectStmt", {}).get("targetList", ()):
            self._shown_as_text.add(id(target["ResTarget"]["val"].get("FuncCall")))
        pending: list[Any] = [statement]
        while pending:
            item = pending.pop()
            if type(item) is list:
                pending += item
            elif type(item) is dict:
                for key, value in item.items():
                    if type(value) is dict or type(value) is list:
                        self._vet(key, value, item)
                        pending.append(value)

    def _vet(self, key: str, value: Any, holder: Node) -> None:
        if key in _REFUSED_CLAUSES:
            raise Refused(_REFUSED_CLAUSES[key])
        if key[0].isupper():
            self._vet_kind(key)
        match key:
            case "RangeVar":
                self.tables.append(holder)
            case "FuncCall":
                self._vet_call(value)
            case "TypeCast" if words(value["typeName"]["names"]) in (["text"], ["pg_catalog", "varchar"]):
                self._shown_as_text.add(id(value["arg"].get("FuncCall")))
            case "typeName":
                self._vet_type(value)
            case "A_Expr" if "BETWEEN" not in value["kind"]:
                self._vet_operator(words(value["name"]))
            case "operName" | "useOp":
                self._vet_operator(words(value))
            case "RangeTableSample" if words(value["method"]) not in (["system"], ["bernoulli"]):
                raise Refused("This TABLESAMPLE method is not allowed. Use WHERE random() < 0.1.")
            case "SQLValueFunction":
                name = value["op"].removeprefix("SVFOP_").removesuffix("_N")
                if name not in allowed.CLOCKS:
                    raise Refused(
                        f"{name} describes the database session and is not available. "
                        "If you mean a column of that name, put it in double quotes."
                    )

    def _vet_kind(self, kind: str) -> None:
        if kind.endswith("Stmt") and kind != "SelectStmt":
            name = (
                _STATEMENT_NAMES.get(kind) or re.sub(r"\B(?=[A-Z])", " ", kind.removesuffix("Stmt")).upper()
            )
            raise Refused(f"{name} is not allowed: this source is read-only. Send one SELECT statement.")
        if kind not in allowed.NODES:
            raise Refused(
                f"The construct {kind} is not allowed. Write the query with ordinary SELECT syntax."
            )
        if allowed.NEWER_NODES.get(kind, 0) > self._catalog.major_version:
            raise Refused("This server is too old for that SQL/JSON syntax. Use the jsonb_* functions.")

    def _vet_call(self, call: Node) -> None:
        *qualifier, name = words(call["funcname"])
        schemas = set(self._routines.functions.get(name, ()))
        if name in allowed.FUNCTIONS or self._is_safe_form(name, call):
            schemas.add("pg_catalog")
        if not schemas or (qualifier and (len(qualifier) > 1 or qualifier[0] not in schemas)):
            raise Refused(self._no_such_function(qualifier, name))
        if qualifier:
            return
        # Where all the namesakes are allowed, such as max(citext), the server may choose among them.
        if len(schemas) == 1 or "pg_catalog" not in schemas or name in self._routines.overloaded:
            self._editor.qualify(call, "funcname", "pg_catalog" if "pg_catalog" in schemas else min(schemas))

    def _is_safe_form(self, name: str, call: Node) -> bool:
        arguments = call.get("args", [])
        if name == "ts_rewrite":
            # With two arguments it runs a query.
            return len(arguments) == 3
        if name == "pg_typeof":
            # Other values can be coerced to its result type, which looks up any table's name.
            return id(call) in self._shown_as_text
        if name == "pg_input_is_valid" and len(arguments) == 2:
            plain = _PLAIN_TYPE.fullmatch((string_value(arguments[1]) or "").lower())
            return bool(plain and plain[1] in allowed.TYPES | _SPELLED_OUT_TYPES)
        return False

    def _no_such_function(self, qualifier: list[str], name: str) -> str:
        known = allowed.FUNCTIONS.union(self._routines.functions)
        return POSTGRES.no_such_function(".".join([*qualifier, name]), known, advice.ALTERNATIVES.get(name))

    def _vet_type(self, type_name: Node) -> None:
        *qualifier, name = words(type_name["names"])
        if qualifier in ([], ["pg_catalog"]) and name.removeprefix("_") in allowed.TYPES:
            return
        schemas = {schema for schema, other in self._routines.types if other == name}
        if len(qualifier) == 1 and qualifier[0] in schemas:
            return
        if qualifier or not schemas:
            raise Refused(
                f"The type {'.'.join([*qualifier, name])} does not exist or is not allowed. "
                "Cast to an ordinary type such as text, numeric, date, timestamptz or jsonb."
            )
        self._editor.qualify(type_name, "names", "public" if "public" in schemas else min(schemas))

    def _vet_operator(self, name: list[str]) -> None:
        if name[-1] not in self._routines.operators:
            raise Refused(
                f"The operator {name[-1]} does not exist or is not allowed. "
                "Use PostgreSQL's built-in operators, such as =, <>, LIKE and ||."
            )


def is_aggregate(node: Node) -> bool:
    kind, call = unwrap(node)
    if kind in ("JsonArrayAgg", "JsonObjectAgg"):
        return "over" not in call["constructor"]
    if kind != "FuncCall" or "over" in call:
        return False
    return words(call["funcname"])[-1] in allowed.AGGREGATES or any(key.startswith("agg_") for key in call)

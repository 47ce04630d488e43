"""Tells which expressions cannot raise an error, whatever the rows hold.

Only those may meet another tenant's row: whether an error comes is enough to tell what the row holds.
"""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto

from datasources.stores.postgres.printing import printed
from datasources.stores.postgres.scopes import Bindings, Field
from datasources.stores.postgres.syntax import Node, string_value, unwrap, words


class Kind(Enum):
    """Values of one kind compare without a cast that could fail."""

    INTEGER = auto()
    NUMERIC = auto()
    FLOAT = auto()
    TEXT = auto()
    DATE = auto()
    TIMESTAMP = auto()
    BOOLEAN = auto()
    JSONB = auto()
    #: Compares only with its own type.
    SCALAR = auto()
    #: A quoted string or NULL, which takes the other side's type when the query is parsed.
    LITERAL = auto()
    #: Computed from literals and the clock.
    CONSTANT = auto()


_KINDS = {
    name: kind
    for kind, names in {
        Kind.INTEGER: "int2 int4 int8",
        Kind.NUMERIC: "numeric",
        Kind.FLOAT: "float4 float8",
        Kind.TEXT: "text varchar bpchar citext",
        Kind.DATE: "date",
        Kind.TIMESTAMP: "timestamp timestamptz",
        Kind.BOOLEAN: "bool",
        Kind.JSONB: "jsonb",
        Kind.SCALAR: "anyenum uuid bytea inet cidr interval time money",
    }.items()
    for name in names.split()
}
_COMPARABLE = ({Kind.INTEGER, Kind.NUMERIC}, {Kind.INTEGER, Kind.FLOAT}, {Kind.DATE, Kind.TIMESTAMP})
_COMPARISONS = {"=", "<>", "<", "<=", ">", ">="}
_LIKES = {"~~", "!~~", "~~*", "!~~*"}
_DATE_UNITS = {"year", "quarter", "month", "week", "day"}
_DATE_FIELDS = _DATE_UNITS | {"dow", "isodow", "doy", "isoyear", "epoch"}
_TIME_UNITS = {"hour", "minute", "second"}
_MODEST_NUMBER = re.compile(r"-?[\d.]{1,40}")


class Judge:
    """`kind` is None for anything that might raise, or whose type is not known."""

    def __init__(self, bindings: Bindings, subquery_is_harmless: Callable[[Node], bool]) -> None:
        self._bindings = bindings
        self._subquery_is_harmless = subquery_is_harmless
        self._fields: dict[Field, Kind | None] = {}
        #: Taken to be harmless on condition that they are evaluated once before any row is read.
        self.constants: dict[str, None] = {}

    def field(self, field: Field) -> Kind | None:
        if field.attribute:
            return _KINDS.get(field.attribute.base_type) if field.attribute.plain else None
        if field not in self._fields:
            kinds = [
                self.field(each) if isinstance(each, Field) else self.kind(each) for each in field.inputs
            ]
            kind = _common(kinds)
            self._fields[field] = Kind.TEXT if kind is Kind.LITERAL else kind
        return self._fields[field]

    def kind(self, expression: Node) -> Kind | None:
        name, node = unwrap(expression)
        if name == "A_Const":
            return _literal(node)
        if name == "ColumnRef":
            field = self._bindings.column(expression)
            return self.field(field) if field else None
        # The server converts a quoted string while it parses, unless a modifier such as (3, 2) applies.
        is_typed_string = name == "TypeCast" and string_value(node["arg"]) is not None
        if is_typed_string and "typmods" not in node["typeName"] and (kind := _cast_kind(node)):
            return None if kind is Kind.NUMERIC else kind
        if sql := printed(expression):
            self.constants[sql] = None
            return Kind.CONSTANT
        return self._compound(name, node)

    def _compound(self, name: str, node: Node) -> Kind | None:
        match name:
            case "BoolExpr":
                return _truth(all(self.kind(argument) for argument in node["args"]))
            case "NullTest" | "BooleanTest":
                field = self._bindings.column(node["arg"])
                return _truth((field and field.attribute and field.attribute.plain) or self.kind(node["arg"]))
            case "CoalesceExpr":
                return _common(map(self.kind, node["args"]))
            case "A_Expr" if "lexpr" in node and len(node["name"]) == 1:
                return self._operation(node)
            case "TypeCast" if _cast_kind(node) is Kind.DATE:
                return Kind.DATE if self.kind(node["arg"]) in (Kind.DATE, Kind.TIMESTAMP) else None
            case "FuncCall":
                return self._call(node)
            case "SubLink":
                return self._sublink(node)
        return None

    def _operation(self, node: Node) -> Kind | None:
        [operator], left, right = words(node["name"]), self.kind(node["lexpr"]), node["rexpr"]
        if "List" in right:
            return _truth(all(comparable(left, self.kind(item)) for item in right["List"]["items"]))
        if node["kind"] in ("AEXPR_OP_ANY", "AEXPR_OP_ALL"):
            return _truth(operator in _COMPARISONS and printed(right) and comparable(left, self.kind(right)))
        if node["kind"] == "AEXPR_NULLIF":
            return None
        if operator in _COMPARISONS:
            return _truth(comparable(left, self.kind(right)))
        text = string_value(right)
        if text is None:
            return None
        if operator in _LIKES:
            return _truth(left is Kind.TEXT and not text.endswith("\\"))
        if left is Kind.JSONB:
            return {"->": Kind.JSONB, "->>": Kind.TEXT, "?": Kind.BOOLEAN, "@>": Kind.BOOLEAN}.get(operator)
        field = self._bindings.column(node["lexpr"])
        stored = field.attribute.base_type if field and field.attribute and field.attribute.plain else ""
        return _truth(operator in ("@>", "&&") and stored in ("_text", "_varchar", "_uuid"))

    def _call(self, call: Node) -> Kind | None:
        *schema, name = words(call["funcname"])
        arguments = call.get("args", [])
        if schema not in ([], ["pg_catalog"]) or not call.keys().isdisjoint({"agg_order", "agg_filter"}):
            return None
        if "over" in call:
            # A window's own clauses are judged with the SELECT that holds it.
            return Kind.INTEGER if name in ("row_number", "rank", "dense_rank") else None
        kinds = [self.kind(argument) for argument in arguments]
        unit = (string_value(arguments[0]) or "").lower() if arguments else ""
        match name, kinds:
            case "count", _ if all(kinds):
                return Kind.INTEGER
            case "min" | "max", [kind] if kind is not Kind.LITERAL:
                return kind
            case "sum" | "avg", [Kind.INTEGER | Kind.NUMERIC]:
                return Kind.NUMERIC
            case "lower" | "upper" | "btrim", [Kind.TEXT]:
                return Kind.TEXT
            case "date", [Kind.DATE | Kind.TIMESTAMP]:
                return Kind.DATE
            case "date_trunc", [_, Kind.DATE | Kind.TIMESTAMP] if unit in _DATE_UNITS | _TIME_UNITS:
                return Kind.TIMESTAMP
            case "extract", [_, Kind.DATE] if unit in _DATE_FIELDS:
                return Kind.NUMERIC
            case "extract", [_, Kind.TIMESTAMP] if unit in _DATE_FIELDS | _TIME_UNITS:
                return Kind.NUMERIC
        return None

    def _sublink(self, node: Node) -> Kind | None:
        select = node["subselect"]["SelectStmt"]
        if not self._subquery_is_harmless(select):
            return None
        if node["subLinkType"] == "EXISTS_SUBLINK":
            return Kind.BOOLEAN
        output = self._bindings.selects[id(select)].output
        kind = self.field(output.fields[0]) if output.complete and len(output.fields) == 1 else None
        if node["subLinkType"] == "EXPR_SUBLINK":
            return kind if _has_one_row_at_most(select, self._bindings) else None
        if "testexpr" not in node or not _COMPARISONS.issuperset(words(node.get("operName"))):
            return None
        return _truth(comparable(self.kind(node["testexpr"]), kind))


def comparable(left: Kind | None, right: Kind | None) -> bool:
    kinds = {left, right}
    if None in kinds:
        return False
    if Kind.CONSTANT in kinds:
        # The constant may be a float, and not every numeric fits into one.
        return Kind.NUMERIC not in kinds
    return len(kinds) == 1 or Kind.LITERAL in kinds or kinds in _COMPARABLE


def _truth(harmless: object) -> Kind | None:
    return Kind.BOOLEAN if harmless else None


def _common(kinds: Iterable[Kind | None]) -> Kind | None:
    found = set(kinds)
    if len(found) > 1:
        found.discard(Kind.LITERAL)
    if found == {Kind.INTEGER, Kind.NUMERIC}:
        return Kind.NUMERIC
    # A constant's type is unknown, and so is the cast that it would undergo.
    return found.pop() if len(found) == 1 and Kind.CONSTANT not in found else None


def _literal(constant: Node) -> Kind | None:
    if "ival" in constant:
        return Kind.INTEGER
    if "fval" in constant:
        # Like an integer, it fits into any type of number that it may be compared with.
        return Kind.INTEGER if _MODEST_NUMBER.fullmatch(constant["fval"]["fval"]) else None
    return Kind.BOOLEAN if "boolval" in constant else Kind.LITERAL


def _cast_kind(cast: Node) -> Kind | None:
    *schema, name = words(cast["typeName"]["names"])
    return (
        _KINDS.get(name) if schema in ([], ["pg_catalog"]) and "arrayBounds" not in cast["typeName"] else None
    )


def _has_one_row_at_most(select: Node, bindings: Bindings) -> bool:
    limit = select.get("limitCount", {}).get("A_Const", {}).get("ival", {}).get("ival")
    if limit == 1 and select["limitOption"] == "LIMIT_OPTION_COUNT":
        return True
    if "groupClause" in select or "targetList" not in select:
        return False
    call = select["targetList"][0]["ResTarget"]["val"].get("FuncCall")
    if not call or "over" in call or words(call["funcname"])[-1] not in ("count", "min", "max", "sum", "avg"):
        return False
    # An aggregate of outer columns belongs to the outer query, and leaves this one's rows as they are.
    own = [field for source in bindings.selects[id(select)].namespace.qualified for field in source.fields]
    return all(bindings.column(argument) in own for argument in call.get("args", ()))

"""Lets timestamps that are converted to moments keep their indexes."""

from datasources.stores.postgres.printing import printed
from datasources.stores.postgres.scopes import Bindings, TableUse
from datasources.stores.postgres.syntax import Node, quote_name, quote_text, words

#: Where clocks change, stored times are not in the order of their moments. No change has been larger.
CLOCK_CHANGE = "1 day"
_MIRRORED = {"<": ">", "<=": ">=", "=": "=", ">=": "<=", ">": "<"}


def index_bounds(condition: Node, bindings: Bindings, alias: str) -> tuple[TableUse, str] | None:
    """For a comparison of a converted column with constants: what that implies for the stored column.

    An index on the column serves the second, but not the first.
    """
    operation = condition.get("A_Expr", {})
    if "lexpr" not in operation:
        return None
    kind, operator = operation["kind"], words(operation["name"])[-1]
    column, other = operation["lexpr"], operation["rexpr"]
    if kind == "AEXPR_OP" and operator in _MIRRORED and bindings.column(other):
        column, other, operator = other, column, _MIRRORED[operator]
    field = bindings.column(column)
    if not (field and field.use and field.attribute and field.attribute.base_type == "timestamp"):
        return None
    constants = [printed(item) for item in other.get("List", {"items": [other]})["items"]]
    if not (zone := field.attribute.stored_zone) or not all(constants):
        return None
    stored = [f"pg_catalog.timezone({quote_text(zone)}, CAST({each} AS timestamptz))" for each in constants]

    match kind, operator:
        case "AEXPR_BETWEEN", _:
            low, high = stored
        case "AEXPR_IN" | "AEXPR_OP", "=":
            low, high = f"LEAST({', '.join(stored)})", f"GREATEST({', '.join(stored)})"
        case "AEXPR_OP", ">" | ">=":
            low, high = stored[0], ""
        case "AEXPR_OP", "<" | "<=":
            low, high = "", stored[0]
        case _:
            return None
    margin = f"interval '{'0' if zone == 'UTC' else CLOCK_CHANGE}'"
    name = quote_name(alias, field.attribute.name)
    bounds = [low and f"{name} >= {low} - {margin}", high and f"{name} <= {high} + {margin}"]
    return field.use, " AND ".join(filter(None, bounds))

"""Catches a name that was put in double quotes, as other dialects would have it."""

from sqlglot import exp

from datasources.stores.errors import Refused
from datasources.stores.mysql.scopes import Scope


def is_double_quoted(node: exp.Expr, scope: Scope) -> bool:
    start = node.meta.get("start") if isinstance(node, exp.Literal) else None
    return start is not None and scope.writing.text.startswith('"', start)


def refuse_quoted_names(select: exp.Select, scope: Scope) -> None:
    """In other dialects, "status" is a column. Here it is text, and would give a wrong answer without an error."""
    if '"' not in scope.writing.text:
        return
    for node in select.walk(prune=lambda each: each is not select and isinstance(each, exp.Select)):
        if (
            is_double_quoted(node, scope)
            and scope.in_sources(exp.column(node.name))
            and not _is_a_value(node)
        ):
            raise _not_a_name(node)


def _is_a_value(node: exp.Expr) -> bool:
    """Whether it can pass as text: it stands where values do, or its author will see what it gave."""
    parent = node.parent
    if isinstance(parent, exp.Group):
        return False
    is_first = node.arg_key == "this" or (node.index == 0 and not isinstance(parent, exp.In))
    is_label = isinstance(parent, exp.Anonymous) and parent.name.upper().startswith(("CONCAT", "JSON_"))
    return not is_first or is_label or isinstance(parent, exp.Alias | exp.Select | exp.If)


def _not_a_name(node: exp.Expr) -> Refused:
    return Refused(
        f"In MySQL, \"{node.name}\" is text. Write `{node.name}` for the column, or '{node.name}' for text."
    )

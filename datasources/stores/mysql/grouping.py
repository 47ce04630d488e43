"""Catches a loose GROUP BY: a value that is neither grouped nor aggregated, and differs within a group.

The server would pick one at random. Its own check, ONLY_FULL_GROUP_BY, misses ORDER BY in MariaDB, and refuses
a name beside its id there. So each such value is checked against the rows instead.
"""

from collections.abc import Iterable
from functools import cache

from datasources.stores.errors import Refused
from datasources.stores.mysql.catalog import Kind
from datasources.stores.mysql.scopes import Scope
from datasources.stores.mysql.terms import Role, Term, fields_in, walk


def checks(scope: Scope, terms: Iterable[Term], *, is_rolled_up: bool) -> list[str]:
    """Conditions for HAVING. Each is true, or fails the query."""
    settled = {each.sql for each in scope.grouped} | (set() if is_rolled_up else _settled_by_keys(scope))
    loose = _loose_in(terms, scope, settled)
    return [scope.writing.alarm_unless(_has_one_value(each), _advice(each)) for each in loose]


def refuse_loose_order(scope: Scope, order: Iterable[Term]) -> None:
    """For SELECT DISTINCT with a LIMIT."""
    selected = {each.term.sql for each in scope.outputs}
    if _loose_in(order, scope, selected):
        raise Refused(
            "SELECT DISTINCT can be ordered only by what it selects. Use GROUP BY, and order by MIN or MAX."
        )


def _settled_by_keys(scope: Scope) -> set[str]:
    """All columns of the tables whose primary key is grouped by."""
    grouped = [each.field for each in scope.grouped if each.field]
    return {
        column.sql
        for source in scope.sources
        if source.use
        and (key := source.use.relation.primary_key)
        and {each.name for each in grouped if each.use is source.use}.issuperset(key)
        for column in source.columns
    }


def _loose_in(terms: Iterable[Term], scope: Scope, settled: set[str]) -> list[Term]:
    """The largest parts that can be checked, since MONTHNAME(day) may have one value where `day` has many."""

    @cache
    def inside(term: Term) -> dict[str, Term]:
        if term.sql in settled or term.role == Role.VOUCHED or term.level is scope:
            return {}
        loose = among(term.parts)
        is_own_column = term.field and term.field.level is scope
        return {term.sql: term} if is_own_column or (loose and _is_of_one_row(term, scope)) else loose

    def among(terms: Iterable[Term]) -> dict[str, Term]:
        return {sql: each for term in terms for sql, each in inside(term).items()}

    return list(among(terms).values())


def _is_of_one_row(term: Term, scope: Scope) -> bool:
    return all(
        each.role == Role.VALUE and (not each.field or each.field.level is scope) for each in walk([term])
    )


def _has_one_value(term: Term) -> str:
    value = f"CAST({term.sql} AS CHAR)" if term.kind == Kind.JSON else term.sql
    return f"MIN({value}) <=> MAX({value}) AND COUNT({value}) IN (0, COUNT(*))"


def _advice(term: Term) -> str:
    names = ", ".join(dict.fromkeys(each.name for each in fields_in([term])))
    return (
        f"The query uses {names} without grouping by it or aggregating it, and it has several values in one group. "
        "Add it to GROUP BY, or use an aggregate such as MIN."
    )

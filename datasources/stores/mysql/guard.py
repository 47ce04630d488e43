"""Turns a model's SQL into SQL that reads one tenant's rows and nothing else, or refuses it. No I/O.

The parser is not the server's own, so none of the query's text is sent. It is written out again from its tree.
"""

from dataclasses import dataclass, field

from datasources.stores.errors import Refused
from datasources.stores.mysql import confinement, selects, syntax
from datasources.stores.mysql.catalog import Catalog
from datasources.stores.mysql.scopes import (
    Scope,
    Writing,
    Written,
    limit_clause,
    unchanged,
)
from datasources.stores.mysql.sources import SLOT
from datasources.stores.protocol import Viewer
from datasources.stores.sql.store import GuardedQuery


@dataclass(frozen=True, kw_only=True)
class GuardedSql(GuardedQuery[Catalog]):
    """Its SQL is never shown to a model: it holds the tenant's key and the names of hidden columns."""

    #: Both lack their LIMIT. See confinement.py for how they differ.
    usual: str = field(repr=False)
    sealed: str = field(repr=False)
    written: Written = field(repr=False)
    writing: Writing = field(repr=False)

    def sql(self, rows: int, *, is_sealed: bool = False) -> str:
        """Gives at most this many rows."""
        limit = rows if self.written.limit is None else min(rows, self.written.limit)
        return (self.sealed if is_sealed else self.usual) + limit_clause(limit, self.written.offset)


def guard(query: object, viewer: Viewer, catalog: Catalog) -> GuardedSql:
    try:
        return _guard(query, viewer, catalog)
    except RecursionError:
        raise Refused(syntax.TOO_DEEP) from None


def _guard(query: object, viewer: Viewer, catalog: Catalog) -> GuardedSql:
    tree, writing = syntax.read(query), Writing(catalog, viewer, str(query))
    written = selects.write(tree, Scope(writing))
    usual = written.body(unchanged).split(SLOT)
    sealed = list(usual)
    for at in range(1, len(usual), 2):
        use = writing.uses[int(usual[at])]
        use.relation.refuse_guesses(use.read.values(), viewer)
        table = confinement.replacement(use, writing)
        writing.budget.spend(chars=len(table.usual))
        usual[at], sealed[at] = table.usual, table.sealed
    return GuardedSql(
        query=str(query),
        viewer=viewer,
        catalog=catalog,
        tables=frozenset(use.relation.label for use in writing.uses),
        usual="".join(usual),
        sealed="".join(sealed),
        written=written,
        writing=writing,
    )

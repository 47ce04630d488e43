"""Writes a FROM clause. Each table leaves a slot, which confinement.py fills once the whole query is known."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlglot import exp

from datasources.stores.errors import Refused
from datasources.stores.mysql import allowed, comparisons
from datasources.stores.mysql.catalog import Kind, Relation
from datasources.stores.mysql.expressions import QUERIES, Expressions
from datasources.stores.mysql.functions import kind_of_words
from datasources.stores.mysql.grammar import JsonTable
from datasources.stores.mysql.scopes import (
    MOST_ROWS,
    Cte,
    Output,
    Scope,
    Source,
    Written,
    is_called,
    mark_read,
)
from datasources.stores.mysql.syntax import MYSQL, not_allowed, operands, quote_text
from datasources.stores.mysql.terms import Field, Role, TableUse, Term, fields_in, joined, walk
from datasources.stores.sql.catalog import UnknownColumn, UnknownTable, at_fault

#: Stands on both sides of a table's position in `Writing.uses`. Text is written with it escaped.
SLOT = "\0"
#: Ends the name of a date column's second form: see `Term.stored`.
STORED = "_stored"
#: The server's own limit.
MAX_JOINED = 61


@dataclass(frozen=True)
class _Joined:
    sql: str
    sources: list[Source]
    columns: list[Term]


class Sources:
    def __init__(
        self, expressions: Expressions, scope: Scope, subquery: Callable[[exp.Expr, Scope], Written]
    ) -> None:
        """`subquery` writes a SELECT that is used as a table."""
        self._expressions, self._scope, self._subquery = expressions, scope, subquery
        self._writing, self._catalog = scope.writing, scope.writing.catalog

    def write(self, first: exp.Expr, joins: list[exp.Join]) -> str:
        whole = self._chain(self._item(first), joins)
        self._scope.columns = whole.columns
        names = [(source.schema, self._catalog.folded(source.name)) for source in whole.sources]
        if len(set(names)) < len(names):
            raise Refused("Two tables in FROM have the same name. Give each an alias of its own.")
        return whole.sql

    def _chain(self, first: _Joined, joins: list[exp.Join]) -> _Joined:
        """A comma binds less tightly than JOIN."""
        groups = [first]
        for join in joins:
            right = self._item(join.this)
            if any(value for key, value in join.args.items() if key != "this"):
                groups[-1] = self._join(groups[-1], join, right)
            else:
                groups.append(right)
                self._scope.joins.append([])
        return _Joined(
            ", ".join(group.sql for group in groups),
            [source for group in groups for source in group.sources],
            [column for group in groups for column in group.columns],
        )

    def _join(self, left: _Joined, join: exp.Join, right: _Joined) -> _Joined:
        side, columns = join.side, left.columns + right.columns
        if side not in ("", "LEFT", "RIGHT") or join.kind not in ("", "INNER", "OUTER", "CROSS"):
            raise not_allowed(f"{side} {join.kind} JOIN".strip())
        if join.method or join.args.get("using"):
            conditions, columns = self._by_names(join, *((right, left) if side == "RIGHT" else (left, right)))
        elif on := join.args.get("on"):
            conditions = self._on(on, left.sources + right.sources, columns)
        elif side:
            raise Refused(f"A {side} JOIN needs ON.")
        else:
            conditions = []
        optional = {"LEFT": right.sources, "RIGHT": left.sources}.get(side, [])
        for condition in conditions:
            note_condition(self._scope, condition, optional or left.sources + right.sources)
        self._scope.joins.append([each.parts for each in conditions if _is_equality(each)])
        for source in optional:
            source.is_optional = True
        sql = f"{left.sql} {side or 'INNER'} JOIN {right.sql} ON {joined(conditions, ' AND ') or 'TRUE'}"
        return _Joined(sql, left.sources + right.sources, columns)

    def _on(self, node: exp.Expr, sources: list[Source], columns: list[Term]) -> list[Term]:
        """It sees only the two sides of its join."""
        scope = self._scope
        everything = scope.sources, scope.columns
        scope.sources, scope.columns = sources, columns
        conditions = [self._expressions.condition(each, is_filter=True) for each in operands(node, exp.And)]
        scope.sources, scope.columns = everything
        return conditions

    def _by_names(self, join: exp.Join, kept: _Joined, other: _Joined) -> tuple[list[Term], list[Term]]:
        """USING and NATURAL. The columns in common come first, and once."""
        if join.method not in ("", "NATURAL"):
            raise not_allowed(f"{join.method} JOIN")
        names = [each.name for each in join.args.get("using") or ()] or [
            each.field.name
            for each in kept.columns
            if each.field and any(is_called(theirs, each.field.name) for theirs in other.columns)
        ]
        pairs = [[self._only(side.columns, name) for side in (kept, other)] for name in names]
        conditions = [comparisons.compared(self._writing.times, "=", pair, is_filter=True) for pair in pairs]
        shared = [column for pair in pairs for column in pair]
        first = [column for column in kept.columns if column in shared]
        return conditions, first + [column for column in kept.columns + other.columns if column not in shared]

    def _only(self, columns: list[Term], name: str) -> Term:
        found = [each for each in columns if is_called(each, name)]
        if len(found) != 1:
            raise UnknownColumn(
                f"To join by {name}, each side needs exactly one column of that name. Use ON."
            )
        return mark_read(found[0])

    def _item(self, node: exp.Expr) -> _Joined:
        if isinstance(node, exp.Subquery) and not node.alias:
            if not isinstance(node.this, exp.Table | exp.Subquery):
                raise Refused("A subquery in FROM needs an alias, as in (SELECT ...) AS totals.")
            inner = self._item(node.this)
            item = replace(inner, sql=f"({inner.sql})") if len(inner.sources) > 1 else inner
        else:
            sql, source = self._source(node)
            self._writing.budget.spend(tables=1, columns=len(source.columns))
            self._scope.sources.append(source)
            if len(self._scope.sources) > MAX_JOINED:
                raise Refused(f"One FROM can join {MAX_JOINED} tables.")
            self._scope.columns = self._scope.columns + source.columns
            item = _Joined(sql, [source], source.columns)
        if joins := node.args.get("joins"):
            nested = self._chain(item, joins)
            return replace(nested, sql=f"({nested.sql})")
        return item

    def _source(self, node: exp.Expr) -> tuple[str, Source]:
        scope, alias = self._scope, self._writing.new_name("t")
        match node:
            case exp.Table() if isinstance(node.this, JsonTable):
                return self._json_table(node, alias)
            case exp.Table() if isinstance(node.this, exp.Anonymous):
                self._expressions.value(node.this)  # Says what to use in its place.
            case exp.Table() if isinstance(node.this, exp.Identifier):
                if cte := None if node.db else self._cte(node.name):
                    self._writing.budget.spend(tables=cte.tables)
                    return f"{cte.alias} AS {alias}", self._derived(node, alias, cte.outputs)
                return self._table(node, alias)
            case exp.Lateral() if isinstance(node.this, QUERIES):
                if self._catalog.is_mariadb:
                    raise Refused(
                        "MariaDB has no LATERAL. Use ROW_NUMBER() OVER (PARTITION BY ...) in a subquery."
                    )
                rows = self._subquery(node.this, scope)
                self._writing.has_risky_condition |= not all(each.is_harmless for each in rows.terms)
                scope.terms += rows.terms
                return f"LATERAL ({rows.sql()}) AS {alias}", self._derived(node, alias, rows.outputs)
            case exp.Subquery():
                rows = self._subquery(node.this, Scope(self._writing, scope.outer))
                if self._catalog.is_mariadb and rows.limit is None and _is_copied_in_a_subquery(node, scope):
                    rows = replace(rows, limit=MOST_ROWS)
                scope.terms += rows.terms
                return f"({rows.sql()}) AS {alias}", self._derived(node, alias, rows.outputs)
        raise not_allowed(f"{type(node.this).__name__} in FROM")

    def _cte(self, name: str) -> Cte | None:
        key = cte_key(self._scope, name)
        return next((scope.ctes[key] for scope in self._scope.outwards() if key in scope.ctes), None)

    def _table(self, node: exp.Table, alias: str) -> tuple[str, Source]:
        relation = self._relation(node)
        if node.alias_column_names:
            raise not_allowed("of a column list after a table's alias")
        self._writing.uses.append(use := TableUse(relation, alias))
        columns = []
        for at, attribute in enumerate(relation.visible):
            field = Field(
                name=attribute.name, alias=f"a{at}", level=self._scope, use=use, attribute=attribute
            )
            sql, zone = f"{alias}.{field.alias}", attribute.zone
            stored = sql + STORED if attribute.kind == Kind.TIME else None
            columns.append(Term(sql, attribute.kind, is_harmless=True, field=field, zone=zone, stored=stored))
        source = Source(node.alias_or_name, columns, "" if node.alias else relation.schema, use)
        return f"{SLOT}{len(self._writing.uses) - 1}{SLOT} AS {alias}", source

    def _relation(self, node: exp.Table) -> Relation:
        catalog = self._catalog
        if (label := catalog.label_for(node.db, node.name)) is None:
            written = ".".join(part.name for part in node.parts)
            raise UnknownTable(MYSQL.no_such_table(written, catalog.relations.values()))
        if label not in catalog.relations:
            raise at_fault(label)
        return catalog.relations[label]

    def _derived(self, node: exp.Expr, alias: str, outputs: list[Output]) -> Source:
        columns = []
        for output in renamed(outputs, node.alias_column_names):
            term, sql = output.term, f"{alias}.{output.alias}"
            field = Field(name=output.name, alias=output.alias, level=self._scope, input=term)
            is_harmless, stored = term.is_harmless or term.is_totalled, term.stored and sql + STORED
            columns.append(Term(sql, term.kind, (), is_harmless, field=field, zone=term.zone, stored=stored))
        return Source(node.alias_or_name, columns)

    def _json_table(self, node: exp.Table, alias: str) -> tuple[str, Source]:
        document = self._expressions.value(node.this.this)
        self._scope.terms.append(document)
        self._writing.has_risky_condition = True
        outputs: list[Output] = []

        def columns(holder: exp.Expr) -> str:
            return f"{quote_text(holder.args['path'])} COLUMNS ({', '.join(map(column, holder.expressions))})"

        def column(each: exp.Expr) -> str:
            if each.expressions:
                return f"NESTED PATH {columns(each)}"
            if not allowed.JSON_TABLE_TYPES.fullmatch(type := each.args["kind"]):
                raise not_allowed(f"{type[:40]} in JSON_TABLE")
            name, path = self._writing.new_name("c"), each.args.get("path")
            outputs.append(Output(each.name, name, Term(name, kind_of_words(type), (document,))))
            on_error = "" if type.endswith("EXISTS") else " ERROR ON ERROR"  # In place of a silent null.
            return f"{name} {type}" + (f" PATH {quote_text(path)}{on_error}" if path else "")

        sql = f"JSON_TABLE({document.sql}, {columns(node.this)}) AS {alias}"
        return sql, self._derived(node, alias, outputs)


def _is_copied_in_a_subquery(node: exp.Expr, scope: Scope) -> bool:
    """MariaDB 10.11 can crash after it moves a subquery's conditions into such a table. A LIMIT keeps them out."""
    is_inside = any(each.node for each in scope.outwards() if each is not scope)
    return is_inside and bool(node.find(exp.Distinct, exp.Group))


def _is_equality(condition: Term) -> bool:
    return len(condition.parts) == 2 and condition.sql == f"({joined(condition.parts, ' = ')})"


def cte_key(scope: Scope, name: str) -> str:
    catalog = scope.writing.catalog
    return name.lower() if catalog.is_mariadb else catalog.folded(name)


def renamed(outputs: list[Output], names: list[str]) -> list[Output]:
    if names and len(names) != len(outputs):
        raise Refused(f"{len(names)} column names are given for {len(outputs)} columns.")
    return [replace(output, name=name) for output, name in zip(outputs, names, strict=False)] or outputs


def note_condition(scope: Scope, condition: Term, filtered: list[Source]) -> None:
    """For one that each row of the `filtered` must meet, unless an outer join made the row up."""
    scope.terms.append(condition)
    if not condition.is_harmless:
        scope.writing.has_risky_condition = True
    elif all(each.role != Role.SUBQUERY for each in walk([condition])):
        uses = {each.use for each in fields_in([condition])}
        for use in (each.use for each in filtered if each.use and not each.is_optional):
            if uses == {use}:
                use.filters.append(condition.sql)
            elif _is_equality(condition):
                for own, other in (condition.parts, condition.parts[::-1]):
                    if own.field and own.field.use is use and other.field and other.field.level is scope:
                        use.partners += [(own.sql, other.sql, other.field.use)] if other.field.use else []

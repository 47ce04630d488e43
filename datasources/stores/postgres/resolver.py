"""Binds each table and column name of a statement, by PostgreSQL's scoping rules."""

from dataclasses import replace
from typing import Any, NoReturn

from datasources.stores.errors import Refused
from datasources.stores.postgres import allowed
from datasources.stores.postgres.catalog import Catalog, Relation, label_of
from datasources.stores.postgres.scopes import (
    Bindings,
    Context,
    Cte,
    Field,
    Join,
    Namespace,
    Select,
    Source,
    TableUse,
)
from datasources.stores.postgres.syntax import POSTGRES, Node, children, unwrap, words
from datasources.stores.sql.catalog import UnknownColumn, UnknownTable, at_fault

_WIDTHS = {"int2": 2, "int4": 4, "int8": 8}
_RESOLVED_APART = {"withClause", "fromClause", "larg", "rarg"}


class Resolver:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.bindings = Bindings()

    def select(self, select: Node, context: Context) -> Source:
        context = self._with(select.get("withClause", {}), context)
        namespace = Namespace()
        for item in select.get("fromClause", ()):
            namespace += self._from_item(item, context, namespace)
        branches = [self.select(select[side], context) for side in ("larg", "rarg") if side in select]
        clauses = [value for key, value in select.items() if key not in _RESOLVED_APART]
        self._expressions(clauses, context.within(namespace))
        output = _combine(*branches) if branches else self._output(select, namespace)
        self.bindings.selects[id(select)] = Select(select, namespace, output)
        return output

    def _with(self, clause: Node, context: Context) -> Context:
        definitions = [node["CommonTableExpr"] for node in clause.get("ctes", ())]
        ctes = [
            (definition["ctename"], Cte(definition["ctequery"]["SelectStmt"])) for definition in definitions
        ]
        if clause.get("recursive"):
            context = replace(context, ctes=context.ctes | dict(ctes))
        for definition, (name, cte) in zip(definitions, ctes, strict=True):
            output = _renamed(self.select(cte.body, context), name, words(definition.get("aliascolnames")))
            extras = [definition[key] for key in ("search_clause", "cycle_clause") if key in definition]
            self._expressions(extras, context)
            cte.output = replace(output, complete=output.complete and not extras)
            context = replace(context, ctes=context.ctes | {name: cte})
        return context

    def _from_item(self, item: Node, context: Context, earlier: Namespace) -> Namespace:
        kind, node = unwrap(item)
        if kind == "JoinExpr":
            return self._join(node, context, earlier)
        if kind == "RangeTableSample":
            self._expressions([node["args"], node.get("repeatable")], context)
            namespace = self._from_item(node["relation"], context, earlier)
            for use in namespace.uses:
                use.sampled = True
            return namespace
        if kind == "RangeVar":
            source = self._table(item, context)
        elif kind == "RangeSubselect":
            inner = context.within(earlier) if node.get("lateral") else context
            source = _aliased(self.select(node["subquery"]["SelectStmt"], inner), node, None)
        else:
            self._expressions(node, context.within(earlier))
            source = _function_source(node)
        self.bindings.aliases.append(source)
        return Namespace([source], [source], [source.use] if source.use else [])

    def _table(self, item: Node, context: Context) -> Source:
        node = item["RangeVar"]
        name = node["relname"]
        if "schemaname" not in node and (cte := context.ctes.get(name)):
            self.bindings.ctes[id(node)] = cte
            return _aliased(cte.output or Source(name, [], complete=False), node, name)
        alias = node.get("alias", {})
        use = TableUse(item, self._relation(node), alias.get("aliasname", name), bool(alias), "inh" in node)
        renames = iter(words(alias.get("colnames")))
        use.fields = [Field(next(renames, column.name), use, column) for column in use.relation.visible]
        self.bindings.uses.append(use)
        return Source(use.alias, use.fields, use=use)

    def _relation(self, node: Node) -> Relation:
        schema, name = node.get("schemaname", "public"), node["relname"]
        if node.get("catalogname", self._catalog.database) == self._catalog.database:
            for label in (label_of(schema, name), f"{schema}.{name}"):
                relation = self._catalog.relations.get(label)
                if relation and (relation.schema, relation.name) == (schema, name):
                    return relation
                if label in self._catalog.faults:
                    raise at_fault(label)
        written = ".".join(node[key] for key in ("catalogname", "schemaname", "relname") if key in node)
        raise UnknownTable(POSTGRES.no_such_table(written, self._catalog.relations.values()))

    def _join(self, node: Node, context: Context, earlier: Namespace) -> Namespace:
        left = self._from_item(node["larg"], context, earlier)
        right = self._from_item(node["rarg"], context, earlier + left)
        both = left + right
        self._expressions([node.get("quals")], context.within(both))
        [first], [second] = left.unqualified, right.unqualified
        names = words(node.get("usingClause"))
        known = not node.get("isNatural") or (first.fully_named and second.fully_named)
        if node.get("isNatural"):
            names = [field.name for field in first.fields if field.name and second.find(field.name)]
        pairs = [(first.find(name) or Field(name), second.find(name) or Field(name)) for name in names]
        compared = pairs if known else [(Field(None), Field(None))]
        self.bindings.joins[id(node)] = Join(left.uses, right.uses, compared)
        merged = [_merged(*pair, node["jointype"]) for pair in pairs]
        rest = [field for field in first.fields + second.fields if field.name not in names]
        joined = Source(None, merged + rest, known and first.complete and second.complete)
        if "alias" in node:
            joined = _aliased(joined, node, None)
            self.bindings.aliases.append(joined)
            return Namespace([joined], [joined], both.uses)
        if "join_using_alias" in node:
            both.qualified.append(Source(node["join_using_alias"]["aliasname"], merged))
        return Namespace(both.qualified, [joined], both.uses)

    def _expressions(self, value: Any, context: Context) -> None:
        for child in children(value):
            kind, node = unwrap(child)
            if kind == "SelectStmt":
                self.select(node, context)
            elif kind == "ColumnRef":
                self._column(child, context)
            else:
                self._expressions(node, context)
                if kind == "A_Indirection":
                    self._indirection(node)

    def _column(self, reference: Node, context: Context) -> None:
        *qualifier, name = parts = words(reference["ColumnRef"]["fields"])
        meaning: Field | Source | None = None
        if not qualifier:
            meaning = context.column(name) if name else None
        elif (source := context.source(qualifier)) and qualifier[:-2] in ([], [self._catalog.database]):
            meaning = source.find(name) if name else source
            if source.use:
                source.use.references.append(reference)
                # This holds even for a function that was created after the catalog was read.
                if not meaning and not self._catalog.owned and name not in allowed.FUNCTIONS:
                    self._no_such_column(f"column {'.'.join(parts)} does not exist", name)
        elif len(qualifier) > 1:
            raise Refused(f"{'.'.join(qualifier)} is not in the FROM clause. Use the table's name or alias.")
        if meaning:
            self.bindings.columns[id(reference["ColumnRef"])] = meaning
        elif qualifier and self._would_call(name):
            self._no_such_column(f"column {'.'.join(parts)} does not exist", name)

    def _indirection(self, node: Node) -> None:
        row = self.bindings.meaning(node["arg"])
        for position, name in enumerate(words(node["indirection"])):
            is_column = position == 0 and isinstance(row, Source) and row.find(name)
            if not is_column and self._would_call(name):
                self._no_such_column(f'could not identify column "{name}" in record data type', name)

    def _would_call(self, name: str) -> bool:
        """Where `x` has no column `f`, PostgreSQL reads `x.f` as `f(x)`."""
        return name in self._catalog.routines.unsafe_attributes

    def _no_such_column(self, message: str, name: str) -> NoReturn:
        raise UnknownColumn(
            POSTGRES.no_such_column(message, name, (use.relation for use in self.bindings.uses))
        )

    def _output(self, select: Node, namespace: Namespace) -> Source:
        output = Source(None, [])
        rows = [row["List"]["items"] for row in select.get("valuesLists", ())]
        if any(_is_star(value) for row in rows for value in row):
            return Source(None, [], complete=False)
        for number, values in enumerate(zip(*rows, strict=False), 1):
            output.fields.append(Field(f"column{number}", inputs=values))
        for target in (node["ResTarget"] for node in select.get("targetList", ())):
            value = target["val"]
            if not _is_star(value):
                output.fields.append(Field(target.get("name") or _column_name(value), inputs=(value,)))
                continue
            row = self.bindings.meaning(value)
            lone = words(value.get("ColumnRef", {}).get("fields")) == [""]
            sources = namespace.unqualified if lone else [row] if isinstance(row, Source) else []
            output.fields += [Field(field.name, inputs=(field,)) for each in sources for field in each.fields]
            output.complete &= bool(sources) and all(source.complete for source in sources)
        return output


def _is_star(value: Node) -> bool:
    kind, node = unwrap(value)
    key = {"ColumnRef": "fields", "A_Indirection": "indirection"}.get(kind)
    return bool(key and "A_Star" in node[key][-1])


def _column_name(value: Node) -> str | None:
    kind, node = unwrap(value)
    if kind in ("ColumnRef", "FuncCall"):
        return words(node.get("fields") or node["funcname"])[-1] or None
    if kind == "TypeCast" and unwrap(node["arg"])[0] in ("ColumnRef", "FuncCall"):
        return _column_name(node["arg"])
    return "?column?" if kind == "A_Const" or (kind == "A_Expr" and node["kind"] == "AEXPR_OP") else None


def _combine(left: Source, right: Source) -> Source:
    if not (left.complete and right.complete and len(left.fields) == len(right.fields)):
        return Source(None, [Field(field.name) for field in left.fields], left.complete)
    return Source(
        None, [Field(a.name, inputs=(a, b)) for a, b in zip(left.fields, right.fields, strict=True)]
    )


def _merged(left: Field, right: Field, join_type: str) -> Field:
    if join_type != "JOIN_FULL" and left.attribute and right.attribute:
        kept, other = (right, left) if join_type == "JOIN_RIGHT" else (left, right)
        if left.attribute.base_type == right.attribute.base_type:
            return kept
        # Of an inner join's two columns, the server keeps the one that needs no cast.
        if (
            join_type == "JOIN_INNER"
            and {left.attribute.base_type, right.attribute.base_type} <= _WIDTHS.keys()
        ):
            return kept if _WIDTHS[left.attribute.base_type] > _WIDTHS[right.attribute.base_type] else other
    return Field(left.name, inputs=(left, right))


def _renamed(source: Source, alias: str | None, names: list[str]) -> Source:
    if names and not source.complete:
        return Source(alias, [Field(name) for name in names], complete=False)
    renames = iter(names)
    return Source(
        alias, [Field(next(renames, old.name), inputs=(old,)) for old in source.fields], source.complete
    )


def _aliased(source: Source, node: Node, default: str | None) -> Source:
    alias = node.get("alias", {})
    return _renamed(source, alias.get("aliasname", default), words(alias.get("colnames")))


def _function_source(node: Node) -> Source:
    """A function, XMLTABLE or JSON_TABLE. Only the columns that the query spells out are known."""
    alias = node.get("alias", {})
    declared = [unwrap(column)[1] for column in node.get("coldeflist") or node.get("columns", ())]
    names = words(alias.get("colnames")) or [
        column.get("colname") or column.get("name", "") for column in declared
    ]
    if "aliasname" in alias:
        name = alias["aliasname"]
    elif "functions" in node:
        if not (name := _column_name(node["functions"][0]["List"]["items"][0])):
            raise Refused("Give each expression in FROM an alias, as in `FROM coalesce(1, 2) AS x`.")
    else:
        name = "xmltable" if "docexpr" in node else "json_table"
    return Source(name, [Field(column) for column in names], complete=False)

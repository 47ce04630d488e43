"""Writes a policy's `where`: one condition on a table's own columns, held to the queries' allow-lists."""

from dataclasses import replace

from datasources.stores.errors import Refused
from datasources.stores.mysql import selects
from datasources.stores.mysql.catalog import Catalog, Kind, Relation
from datasources.stores.mysql.columns import as_seen
from datasources.stores.mysql.expressions import Expressions
from datasources.stores.mysql.scopes import Scope, Source, Writing
from datasources.stores.mysql.syntax import quote_name, read_condition
from datasources.stores.mysql.terms import Field, Term
from datasources.stores.policy import Where
from datasources.stores.protocol import Viewer
from datasources.stores.sql.catalog import UnknownColumn


def write_condition(where: Where, relation: Relation, alias: str, writing: Writing) -> Term:
    """Raises Refused. The message may name hidden columns."""
    kept = writing.catalog.conditions
    if (key := (str(where),)) not in kept:
        kept[key] = read_condition(where)
    scope = Scope(writing)
    for attribute in relation.attributes.values():
        scope.columns.append(
            Term(
                as_seen(
                    alias, replace(attribute, hidden_keys=()) if attribute.hidden_keys else attribute, writing
                ),
                attribute.kind,
                is_harmless=True,
                field=Field(name=attribute.name, alias=attribute.name, level=scope, attribute=attribute),
                zone=attribute.zone,
                stored=quote_name(alias, attribute.name) if attribute.kind == Kind.TIME else None,
            )
        )
    scope.sources.append(Source(relation.name, scope.columns))
    try:
        return Expressions(scope, selects.write).condition(kept[key], is_filter=True)
    except UnknownColumn as error:
        raise Refused(str(error)) from None


def tried(where: Where, relation: Relation, alias: str, catalog: Catalog) -> Term:
    """For no tenant in particular."""
    return write_condition(where, relation, alias, Writing(catalog, Viewer(None)))

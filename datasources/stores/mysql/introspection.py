"""Reads tables and columns from information_schema as the policy shows them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pymysql

from datasources.stores.errors import Unavailable
from datasources.stores.mysql.catalog import Attribute, Catalog, Relation, place_of
from datasources.stores.mysql.connections import Connections, text_rows
from datasources.stores.mysql.fitting import FITTING
from datasources.stores.mysql.syntax import quote_text
from datasources.stores.mysql.wire import Connection
from datasources.stores.policy import Policy
from datasources.stores.protocol import ForeignKey
from datasources.stores.visibility import visible_rows
from workspace.runtime.stop import Stop

CATALOG_SECONDS = 15
_SERVERS_OWN = ("information_schema", "mysql", "performance_schema", "sys")
#: MariaDB and old MySQL give an integer a width, which means nothing except in the flag's `tinyint(1)`.
_WIDTH = re.compile(r"^((?:small|medium|big)?int|tinyint(?!\(1\)))\(\d+\)")

Place = tuple[str, str]


@contextmanager
def reading_catalogs(connections: Connections) -> Iterator[Connection]:
    try:
        with connections.transaction(CATALOG_SECONDS, Stop()) as connection:
            yield connection
    except pymysql.Error as error:
        raise Unavailable(f"Could not read the database's schema: {error.args[-1]}") from None


def described(
    connection: Connection, schemas: set[str], view: str, columns: str, rest: str = ""
) -> dict[Place, list[tuple[Any, ...]]]:
    """The rows of one of information_schema's views, by database and table."""
    found = defaultdict(list)
    # MariaDB opens every database's tables unless it is asked for one by name.
    for schema in sorted(schemas):
        query = (
            f"SELECT table_schema, table_name, {columns} FROM information_schema.{view} "
            f"WHERE table_schema = {quote_text(schema)} {rest}"
        )
        for row in text_rows(connection, query, CATALOG_SECONDS):
            found[row[0], row[1]].append(row[2:])
    return found


def read_catalog(connection: Connection, database: str, policy: Policy) -> Catalog:
    [[folding]] = text_rows(connection, "SELECT @@lower_case_table_names", CATALOG_SECONDS)
    functions = frozenset(place_of(name, database) for name in policy.functions)
    catalog = Catalog(
        database=database,
        relations={},
        owned=bool(policy.owner),
        is_mariadb=connection.is_mariadb,
        ignores_case=folding != "0",
        functions=functions,
    )
    labels = _labels(connection, catalog, policy)
    schemas = {schema for schema, _ in labels}
    attributes = described(
        connection,
        schemas,
        "columns",
        "column_name, data_type, column_type, collation_name, is_nullable, extra, privileges, column_comment",
        "ORDER BY ordinal_position",
    )
    unique = _unique_keys(connection, schemas)
    links = _foreign_keys(connection, {place: label for place, (label, _, _) in labels.items()})
    for place, (label, kind, comment) in labels.items():
        rule = policy.rule(label)
        assert rule
        relation = Relation(
            label=label,
            schema=place[0],
            name=place[1],
            rule=rule,
            attributes={row[0]: _attribute(catalog, *row) for row in attributes[place]},
            rows=visible_rows(policy, label, rule),
            stored=kind != "VIEW",
            primary_key=unique[place].get("PRIMARY", ()),
            unique=tuple(unique[place].values()),
            foreign_keys=tuple(links[place]),
            comment="" if kind == "VIEW" else comment,
        )
        catalog.relations[label] = FITTING.with_policy(relation, policy)
    for label, relation in catalog.relations.items():
        catalog.relations[label] = _with_whole_keys(relation, catalog)
    return FITTING.without_faults(catalog, policy)


def _labels(connection: Connection, catalog: Catalog, policy: Policy) -> dict[Place, tuple[str, str, str]]:
    """For each table that the policy has: its label, its kind and its comment."""

    def folded(place: Place) -> Place:
        return catalog.folded(place[0]), catalog.folded(place[1])

    listed = {folded(place_of(label, catalog.database)): label for label in policy.tables}
    home = catalog.folded(catalog.database)
    schemas = {schema for schema, _ in (*listed, (home, "")) if schema.lower() not in _SERVERS_OWN}
    tables = described(
        connection, schemas, "tables", "table_type, table_comment", "AND table_type <> 'SEQUENCE'"
    )
    if not any(folded(place)[0] == home for place in tables):
        raise Unavailable(
            f"The database {catalog.database} does not exist, is empty, or is closed to this account."
        )
    found = {}
    for place, [(kind, comment), *_] in tables.items():
        # A name with a dot would be taken for another database's table, and could borrow its rule.
        is_owned = policy.owner and folded(place)[0] == home and "." not in place[1]
        if label := listed.get(folded(place)) or (is_owned and place[1]):
            found[place] = label, kind, comment
    return found


def _attribute(
    catalog: Catalog,
    name: str,
    base: str,
    type: str,
    collation: str | None,
    nullable: str,
    extra: str,
    privileges: str,
    comment: str,
) -> Attribute:
    if catalog.is_mariadb and (base, collation) == ("longtext", "utf8mb4_bin"):  # How MariaDB keeps JSON.
        base = type = "json"
    choices = re.findall(r"'((?:[^']|'')*)'", type) if base == "enum" else []
    return Attribute(
        name=name,
        type=base if base == "enum" else _WIDTH.sub(r"\1", type.partition(" /*")[0]),
        base_type=base,
        collation=collation,
        comment=comment,
        choices=tuple(choice.replace("''", "'").replace("\\\\", "\\") for choice in choices),
        required=nullable == "NO",
        is_in_star="INVISIBLE" not in extra.upper(),
        is_readable="select" in privileges,
    )


def _unique_keys(connection: Connection, schemas: set[str]) -> dict[Place, dict[str, tuple[str, ...]]]:
    found: dict[Place, dict[str, tuple[str, ...]]] = defaultdict(dict)
    rest = "AND non_unique = 0 ORDER BY seq_in_index"
    for place, rows in described(connection, schemas, "statistics", "index_name, column_name", rest).items():
        for index, column in rows:
            found[place][index] = (*found[place].get(index, ()), column)
    return found


def _foreign_keys(connection: Connection, labels: dict[Place, str]) -> dict[Place, list[ForeignKey]]:
    columns = (
        "constraint_name, referenced_table_schema, referenced_table_name, column_name, referenced_column_name"
    )
    rest = "AND referenced_table_name IS NOT NULL ORDER BY constraint_name, ordinal_position"
    found = defaultdict(list)
    for place, rows in described(
        connection, {schema for schema, _ in labels}, "key_column_usage", columns, rest
    ).items():
        pairs = defaultdict(list)
        for name, schema, table, column, key in rows:
            if label := labels.get((schema, table)):
                pairs[name, label].append((column, key))
        for (_, label), each in pairs.items():
            own, theirs = zip(*each, strict=True)
            found[place].append(ForeignKey(own, label, theirs))
    return found


def _with_whole_keys(relation: Relation, catalog: Catalog) -> Relation:
    """Without keys on an expression, or on a column that the account isn't told of."""
    has = set(relation.attributes).issuperset
    return replace(
        relation,
        primary_key=relation.primary_key if has(relation.primary_key) else (),
        unique=tuple(filter(has, relation.unique)),
        foreign_keys=tuple(
            key
            for key in dict.fromkeys(relation.foreign_keys)
            if has(key.columns) and set(key.keys) <= catalog.relations[key.table].attributes.keys()
        ),
    )

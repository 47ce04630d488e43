"""What `descant doctor` reports about a PostgreSQL source."""

from collections.abc import Iterator

from datasources.stores.policy import Policy
from datasources.stores.postgres.catalog import Catalog
from datasources.stores.postgres.routines import vouched_functions
from datasources.stores.postgres.wire import Connection
from datasources.stores.protocol import Finding

_ROLE = """
SELECT current_user AS name, rolsuper AS superuser, ARRAY(
    SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
      AND (has_table_privilege(c.oid, 'DELETE, TRUNCATE')
           OR has_any_column_privilege(c.oid, 'INSERT, UPDATE'))
    ORDER BY 1) AS writable
FROM pg_roles WHERE rolname = current_user
"""
_UNREADABLE = """
SELECT DISTINCT needed.label
FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[]) AS needed(label, schema, name, attribute)
JOIN pg_namespace n ON n.nspname = needed.schema
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = needed.name
WHERE NOT (has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, needed.attribute, 'SELECT'))
ORDER BY 1
"""


def problems(connection: Connection, policy: Policy, catalog: Catalog) -> Iterator[str]:
    for label, relation in sorted(catalog.relations.items()):
        if trouble := relation.row_security.trouble:
            yield f"`{label}` can't be queried: {trouble}."
    needed = [
        (label, relation.schema, relation.name, name)
        for label, relation in catalog.relations.items()
        for name, attribute in relation.attributes.items()
        if attribute.shown or any(name == way.column for way in relation.rule.ways)
    ]
    if needed:
        for row in connection.execute(_UNREADABLE, [list(column) for column in zip(*needed, strict=True)]):
            yield f"The role may not read `{row.label}`. Grant it SELECT, or hide the columns that it lacks."
    for schema, name in sorted(vouched_functions(policy)):
        if schema not in catalog.routines.functions.get(name, ()):
            yield f"`functions` lists {schema}.{name}, which does not exist."


def remarks(connection: Connection, catalog: Catalog) -> Iterator[Finding]:
    yield _credentials(connection)
    yield from (Finding("warning", text) for text in _warnings(catalog))


def _credentials(connection: Connection) -> Finding:
    role = connection.execute(_ROLE).fetchall()[0]
    if not role.superuser and not role.writable:
        return Finding("ok", f"The role {role.name} is read-only.")
    power = "is a superuser" if role.superuser else f"can write to {', '.join(role.writable[:5])}"
    return Finding("warning", f"The role {role.name} {power}. Connect as a read-only role instead.")


def _warnings(catalog: Catalog) -> Iterator[str]:
    for described in sorted(catalog.routines.untrusted.values()):
        yield (
            f"The application defines {described}. Queries that use it are refused, unless `functions` lists "
            "its function. Checking costs three round trips and a server log entry for each query."
        )

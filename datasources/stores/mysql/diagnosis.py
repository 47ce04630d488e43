"""What `descant doctor` reports about a MySQL source."""

import re
from collections.abc import Iterator

from datasources.stores.mysql.catalog import Catalog
from datasources.stores.mysql.connections import text_rows
from datasources.stores.mysql.introspection import CATALOG_SECONDS
from datasources.stores.mysql.urls import Address
from datasources.stores.mysql.wire import Connection
from datasources.stores.protocol import Finding

_GRANT = re.compile(r"GRANT (.+?) ON ")
_ONLY_READING = {"SELECT", "SHOW VIEW", "SHOW DATABASES", "USAGE", "EXECUTE"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def problems(connection: Connection, catalog: Catalog) -> Iterator[str]:
    for label, relation in sorted(catalog.relations.items()):
        needed = [*relation.visible, *(relation.attributes[way.column] for way in relation.rule.ways)]
        if not all(each.is_readable for each in needed):
            yield f"The account may not read `{label}`. Grant it SELECT, or hide the columns that it lacks."
    query = (
        "SELECT routine_schema, routine_name FROM information_schema.routines WHERE routine_type = 'FUNCTION'"
    )
    found = {
        (catalog.folded(schema), name.lower())
        for schema, name in text_rows(connection, query, CATALOG_SECONDS)
    }
    for schema, name in sorted(catalog.functions):
        if (catalog.folded(schema), name.lower()) not in found:
            yield f"`functions` lists {schema}.{name}, which does not exist, or which the account may not EXECUTE."


def remarks(connection: Connection, address: Address) -> Iterator[Finding]:
    # The lines themselves are not shown: in MariaDB they hold the password's hash.
    grants = (_GRANT.match(line) for [line] in text_rows(connection, "SHOW GRANTS", CATALOG_SECONDS))
    rights = {
        right.strip() for grant in grants if grant for right in re.sub(r"\(.*?\)", "", grant[1]).split(",")
    }
    if others := sorted(rights - _ONLY_READING):
        text = (
            f"The account {address.user} has {', '.join(others[:5])}. Connect as a read-only account instead."
        )
        yield Finding("warning", text)
    else:
        yield Finding("ok", f"The account {address.user} is read-only.")
    [[_, cipher]] = text_rows(connection, "SHOW SESSION STATUS LIKE 'Ssl_cipher'", CATALOG_SECONDS)
    if not (cipher or address.socket or address.host in _LOOPBACK):
        yield Finding(
            "warning", "The connection is not encrypted. Add `?ssl-mode=VERIFY_IDENTITY` to the URL."
        )

"""Takes a database URL as an application's own settings have it."""

import re

from psycopg import pq

#: Prisma's, JDBC's and the poolers' own options, which say nothing about the server. Case is ignored.
_CLIENTS_OWN = frozenset(
    """schema currentschema search_path pgbouncer connection_limit pool pool_timeout pool_size socket_timeout
    statement_cache_size preparethreshold reaping_frequency checkout_timeout prepared_statements encoding
    timeout supa workaround uselibpqcompat conn_max_age serverversion charset sslaccept""".split()
)
_SCHEME = re.compile(r"^(?:jdbc:)?(?:postgres(?:ql)?|postgis|pgsql)(?:\+\w+)?://", re.IGNORECASE)


def for_libpq(url: str) -> str:
    """An option that nobody is known to use stays, and is refused: it could be a misspelt `sslmode`."""
    if not _SCHEME.match(url):
        return url
    address, _, query = _SCHEME.sub("postgresql://", url).partition("?")
    options = [each for each in query.split("&") if each and _name(each).lower() not in _CLIENTS_OWN]
    # Prisma's way to ask for a checked certificate.
    if "sslaccept=strict" in query.split("&"):
        options.append("sslmode=verify-full")
    return f"{address}?{'&'.join(options)}" if options else address


def unknown_options(url: str) -> list[str]:
    known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()} | {"ssl"}
    names = map(_name, url.rpartition("@")[2].partition("?")[2].split("&"))
    return [name for name in names if name.isidentifier() and name not in known]


def _name(option: str) -> str:
    return option.partition("=")[0]

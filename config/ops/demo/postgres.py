"""Puts the demo company's rows in a database of their own, beside Descant's."""

import hashlib
from collections.abc import Callable
from importlib.resources import files
from urllib.parse import urlsplit

import psycopg
from psycopg import errors, sql

from config.ops.demo.company import Record
from config.ops.errors import SetupError

SUFFIX = "demo"
TABLES = ("agencies", "properties", "units", "tenancies", "leads", "viewings", "repairs")
_SOMEBODY_ELSES = """
    SELECT FROM pg_class WHERE relnamespace = to_regnamespace('public')
    AND obj_description(relnamespace, 'pg_namespace') IS DISTINCT FROM 'Descant demo'
"""


def load(server_url: str, tables: dict[str, list[Record]], password: str) -> str:
    def fill(database: psycopg.Connection) -> None:
        database.execute((files(__package__) / "schema.sql").read_bytes())
        for table in TABLES:
            columns = sql.SQL(", ").join(map(sql.Identifier, tables[table][0]))
            with database.cursor().copy(
                sql.SQL("COPY {} ({}) FROM STDIN").format(sql.Identifier(table), columns)
            ) as copy:
                for row in tables[table]:
                    copy.write_row(list(row.values()))
        database.execute("ANALYZE " + ", ".join(TABLES))

    return load_beside(server_url, SUFFIX, fill, password)


def name_beside(database: str, suffix: str) -> str:
    return f"{database[:40]}_{suffix}"


def url_beside(server_url: str, suffix: str) -> str:
    """For the server's own role, which can write."""
    with psycopg.connect(server_url) as admin:
        return urlsplit(server_url)._replace(path=f"/{name_beside(admin.info.dbname, suffix)}").geturl()


def load_beside(
    server_url: str, suffix: str, fill: Callable[[psycopg.Connection], None], password: str
) -> str:
    """Returns the source's URL: a role that can only read, where the server lets us make one."""
    server = urlsplit(server_url)
    with psycopg.connect(server_url, autocommit=True) as admin:
        name = name_beside(admin.info.dbname, suffix)
        if not admin.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            try:
                admin.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
            except errors.InsufficientPrivilege:
                raise SetupError(
                    f"The demo keeps its company in a database `{name}`. Create it, or give DATABASE_URL's role CREATEDB."
                ) from None
    url = url_beside(server_url, suffix)
    with psycopg.connect(url) as database:
        if database.execute(_SOMEBODY_ELSES).rowcount:
            raise SetupError(f"The demo would overwrite the database `{name}`, which it did not make.")
        fill(database)
        database.execute("COMMENT ON SCHEMA public IS 'Descant demo'")
        # Roles belong to the whole server, which other installations may share.
        reader = f"descant_demo_{hashlib.sha256(password.encode()).hexdigest()[:8]}"
        if not _make_reader(database, reader, password):
            return url
    return server._replace(
        netloc=f"{reader}:{password}@{server.netloc.rpartition('@')[2]}", path=f"/{name}"
    ).geturl()


def _make_reader(database: psycopg.Connection, name: str, password: str) -> bool:
    role = sql.Identifier(name)
    try:
        with database.transaction():
            if not database.execute("SELECT FROM pg_roles WHERE rolname = %s", [name]).rowcount:
                database.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(role, password))
            database.execute(sql.SQL("GRANT USAGE ON SCHEMA public TO {}").format(role))
            database.execute(sql.SQL("GRANT SELECT ON ALL TABLES IN SCHEMA public TO {}").format(role))
    except errors.InsufficientPrivilege:
        return False
    return True

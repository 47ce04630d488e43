"""Gives a command its servers: the ones that the environment names, or else embedded ones."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
import redis
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from config import addresses
from config.home import private_folder
from config.ops.errors import SetupError
from config.ops.processes.embedded import attached
from config.ops.processes.embedded.attach import has_data
from datasources.stores import kinds
from workspace.common.urls import host_of
from workspace.runtime.locks import locked

#: A table that exists from the start of a restore to its end, so that no worker starts in between.
RESTORING = "descant_restoring"


@contextmanager
def services(
    *names: str, migrated: bool = True, announce: bool = False, restoring: bool = False
) -> Iterator[dict[str, str]]:
    """Yields each server's URL. An embedded database is migrated; any other must be up to date already."""
    given = {"postgres": settings.DATABASE_URL, "redis": settings.REDIS_URL}
    embedded = [name for name in names if not given.get(name)]
    with attached(settings.DESCANT_HOME, *embedded, announce=announce) as urls:
        if "postgres" in urls:
            addresses.use_database(urls["postgres"])
        if "redis" in urls:
            addresses.use_redis(urls["redis"])
        try:
            if "postgres" in names:
                check_database()
                if not restoring and RESTORING in connection.introspection.table_names():
                    raise SetupError(
                        "A restore is under way. If it was interrupted, run `descant restore` again."
                    )
                if migrated and "postgres" in urls:
                    migrate()
                elif migrated and _has_pending_migrations():
                    raise SetupError("The database is not up to date. Run `descant migrate`.")
            yield given | urls
        finally:
            kinds.close_all()
            connection.close()
            connection.close_pool()  # type: ignore[attr-defined]


def demo_stores() -> list[str]:
    """The embedded servers that hold the demo's sources, if it has run in this home."""
    return [name for name in ("mongo", "milvus") if has_data(settings.DESCANT_HOME, name)]


def migrate() -> None:
    with locked(private_folder(settings.DESCANT_HOME) / "migrate.lock"):
        if _has_pending_migrations():
            print("Updating the database …", file=sys.stderr)
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def check_database() -> None:
    """The pool would only say that it timed out; a direct connection says why."""
    try:
        psycopg.connect(**connection.get_connection_params()).close()
    except psycopg.Error as error:
        cause = str(error).splitlines()[0].rpartition("failed: ")[2]
        where = host_of(settings.DATABASE_URL)
        raise SetupError(f"PostgreSQL at {where} (DATABASE_URL) is unreachable: {cause}") from None


def check_redis() -> None:
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_connect_timeout=3, retry=None) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        raise SetupError(
            f"Redis at {host_of(settings.REDIS_URL)} (REDIS_URL) is unreachable: {error}"
        ) from None


def _has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    pending = executor.migration_plan(executor.loader.graph.leaf_nodes())
    return bool(pending)

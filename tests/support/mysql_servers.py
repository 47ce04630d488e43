"""Throwaway MySQL and MariaDB servers without zone tables, and scratch databases and accounts on them."""

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

import pymysql
import pytest
from pymysql.constants import CLIENT

from config.home import descant_home
from config.ops.processes.children import LOOPBACK, free_port
from config.ops.processes.embedded.install import install
from config.ops.processes.embedded.server import Server
from tests.support.waiting import eventually

#: The oldest of each that Descant supports.
TESTED = ("mysql", "mariadb")
_SETTINGS = (
    "--max-allowed-packet=1G",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=0",
    "--default-time-zone=+00:00",
    "--skip-log-bin",
)


class Mysql(Server):
    name = "mysql8"
    title = "MySQL 8.0"
    packages: ClassVar[tuple[str, ...]] = ("mysql-server 8.0.*",)
    settings: tuple[str, ...] = ("--mysqlx=off",)
    options: tuple[str, ...] = ()

    def prepare(self, port: int) -> list[str | Path]:
        daemon = self._daemon()
        common = ["--no-defaults", f"--datadir={self.data}", f"--tmpdir={self.folder}", *_SETTINGS]
        common += [*self.settings, *self.options]
        made = subprocess.run(self._initialise(common), capture_output=True, text=True)
        assert not made.returncode, made.stdout + made.stderr
        user = ["--user=root"] if os.geteuid() == 0 else []
        # The socket is relative to the data folder, since a full path can be too long for one.
        listen = [f"--bind-address={LOOPBACK}", f"--port={port}", "--socket=server.sock"]
        return [daemon, *common, *user, *listen]

    def url(self, port: int) -> str:
        return f"mysql://root@{LOOPBACK}:{port}/mysql"

    def _daemon(self) -> str | Path:
        return self.prefix / "bin" / "mysqld"

    def _initialise(self, options: list[str]) -> list[str | Path]:
        return [self._daemon(), *options, "--initialize-insecure"]


class NewMysql(Mysql):
    name = "mysql9"
    title = "MySQL 9"
    packages = ("mysql-server 9.*",)


class Mariadb(Mysql):
    name = "mariadb"
    title = "MariaDB"
    packages = ()  # conda-forge has no server.
    settings = ("--character-set-server=utf8mb4", "--collation-server=utf8mb4_general_ci")  # As Debian sets.

    def _daemon(self) -> str:
        program = shutil.which("mariadbd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        whole = program and shutil.which("mariadb-install-db") and shutil.which("my_print_defaults")
        if not whole and not os.environ.get("CI"):
            pytest.skip("MariaDB is not installed (on Debian, mariadb-server-core and mariadb-client-core)")
        assert program and whole, "CI must have MariaDB"
        return program

    def _initialise(self, options: list[str]) -> list[str | Path]:
        return ["mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db"]


SERVERS = {"mysql": Mysql, "mysql9": NewMysql, "mariadb": Mariadb}


@contextmanager
def mysql_server(kind: str, *options: str) -> Iterator[str]:
    """Yields root's URL. `options` are the server's own, such as `--lower-case-table-names=1`."""
    os.environ.setdefault("DESCANT_RUNTIME", str(descant_home() / "runtime"))
    with tempfile.TemporaryDirectory() as home:
        install(server := SERVERS[kind](Path(home)))
        server.options = options
        command, url = server.prepare(port := free_port()), server.url(port)
        with server.log.open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
            try:
                eventually(lambda: process.poll() is not None or _answers(url))
                assert process.poll() is None, server.log.read_text()
                yield url
            finally:
                process.kill()


def _answers(url: str) -> bool:
    try:
        connect(url).close()
    except pymysql.OperationalError as error:
        return error.args[0] < 2000 or error.args[0] >= 3000  # Between these are the client's own errors.
    return True


def connect(url: str, **options: Any) -> Any:
    """A plain connection, in autocommit."""
    parts = urlsplit(url)
    return pymysql.connect(
        host=parts.hostname,
        port=parts.port or 3306,
        user=unquote(parts.username or ""),
        password=unquote(parts.password or ""),
        database=database_of(url) or None,
        autocommit=True,
        max_allowed_packet=2**30,
        **options,
    )


def database_of(url: str) -> str:
    return unquote(urlsplit(url).path[1:])


def run(url: str, sql: str, values: Any = None) -> list[tuple[Any, ...]]:
    """Runs one statement or several. Returns the rows of the last."""
    with connect(url, client_flag=CLIENT.MULTI_STATEMENTS) as connection, connection.cursor() as cursor:
        cursor.execute(sql.strip(), values)
        rows = cursor.fetchall()
        while cursor.nextset():
            rows = cursor.fetchall()
    return list(rows)


def is_mariadb(url: str) -> bool:
    return "MariaDB" in run(url, "SELECT version()")[0][0]


@contextmanager
def scratch_database(url: str) -> Iterator[str]:
    """The URL of a new database on the same server."""
    name = f"descant_test_{secrets.token_hex(6)}"
    run(url, f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
    try:
        yield urlsplit(url)._replace(path=f"/{name}").geturl()
    finally:
        run(url, f"SET foreign_key_checks = 0, lock_wait_timeout = 30; DROP DATABASE {name}")


@contextmanager
def reader(url: str, show_view: bool = True) -> Iterator[str]:
    """The URL of a new account that may only read `url`'s database. Its name is the URL's `username`."""
    name, password, parts = f"reader_{secrets.token_hex(6)}", secrets.token_hex(12), urlsplit(url)
    rights = "SELECT, SHOW VIEW" if show_view else "SELECT"
    run(
        url,
        f"CREATE USER {name} IDENTIFIED BY '{password}'; GRANT {rights} ON `{database_of(url)}`.* TO {name}",
    )
    try:
        yield parts._replace(netloc=f"{name}:{password}@{parts.hostname}:{parts.port}").geturl()
    finally:
        run(url, f"DROP USER {name}")

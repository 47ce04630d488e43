"""The oldest PostgreSQL that Descant supports, with PostGIS, and a standby of it."""

import signal
import subprocess
from contextlib import contextmanager

import psycopg

from config.ops.processes.children import free_port
from config.ops.processes.embedded.install import install
from config.ops.processes.embedded.postgres import Postgres
from tests.support.waiting import eventually


class OldPostgres(Postgres):
    name = "postgres14"
    title = "PostgreSQL 14"
    packages = ("postgresql 14.*", "postgis")

    def _create_cluster(self):
        self._run("initdb", "-D", self.data, "-Upostgres", "-Atrust", "-EUTF8", "--locale=C", "--no-sync")

    def copy(self, url):
        self._run("pg_basebackup", "-d", url, "-D", self.data, "--write-recovery-conf", "-cfast", "--no-sync")


@contextmanager
def old_postgres(folder, standby_of=None):
    install(server := OldPostgres(folder))
    if standby_of:
        server.copy(standby_of)
    command = [*server.prepare(port := free_port()), "--fsync=off", "--max_standby_streaming_delay=0"]
    url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
    with server.log.open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            eventually(lambda: _answers(url))
            yield url
        finally:
            process.send_signal(signal.SIGINT)


def _answers(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True

"""A backup is a tar file: PostgreSQL's own dump, and the artifacts on the local disk."""

import hashlib
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import connection
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from config.home import private_folder
from config.ops.errors import SetupError
from config.ops.processes.services import RESTORING, migrate
from config.ops.upkeep import holding
from workspace.common.text import counted
from workspace.keys import signing
from workspace.keys.models import SigningKey
from workspace.tenants.secrets import opens

DUMP, ARTIFACTS = "database.dump", "artifacts"
#: A table's columns and rows, as pg_restore prints them.
_COPIED = re.compile(r"^COPY \S+ \((.*?)\) FROM stdin;\n(.*?)^\\\.$", re.MULTILINE | re.DOTALL)


def back_up(path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        _on_database(
            "pg_dump",
            "--format=custom",
            "--no-owner",
            "--no-privileges",
            "--file",
            dump := Path(folder) / DUMP,
        )
        # The database first: a file's row comes before its bytes are linked, so none of its files is missed.
        with (
            open(path, "xb", opener=partial(os.open, mode=0o600)) as file,
            tarfile.open(fileobj=file, mode="w") as archive,
        ):
            archive.add(dump, DUMP)
            if (artifacts := settings.DESCANT_HOME / ARTIFACTS).exists():
                archive.add(artifacts, ARTIFACTS)


def restore(path: Path, *, without_secrets: bool = False) -> None:
    tables = set(connection.introspection.table_names())
    if tables and RESTORING not in tables:
        raise SetupError("The database is not empty. Restore into a new one, or a new DESCANT_HOME.")
    with tempfile.TemporaryDirectory(dir=private_folder(settings.DESCANT_HOME)) as folder:
        try:
            with tarfile.open(path) as archive:
                archive.getmember(DUMP)
                archive.extractall(folder, filter="data")
        except (tarfile.TarError, KeyError):
            raise SetupError(f"{path} is not a whole backup of Descant.") from None
        dump = Path(folder) / DUMP
        if not without_secrets:
            _refuse_another_key(dump)
        with dump.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if tables - {RESTORING}:
            if not _execute(f"SELECT FROM {RESTORING} WHERE digest = %s", digest):
                raise SetupError(
                    "A restore of another backup was interrupted. Finish it, or use a new database."
                )
        else:
            _execute(f"DROP TABLE IF EXISTS {RESTORING}; CREATE TABLE {RESTORING} (digest text)")
            _execute(f"INSERT INTO {RESTORING} VALUES (%s)", digest)
            _on_database(
                "pg_restore", "--single-transaction", "--no-owner", "--no-privileges", "--no-comments", dump
            )
        if (artifacts := Path(folder) / ARTIFACTS).exists():
            shutil.copytree(artifacts, settings.DESCANT_HOME / ARTIFACTS, dirs_exist_ok=True)
    migrate()
    holding.hold_all()
    if not all(map(opens, SigningKey.objects.values_list("sealed_private_key", flat=True))):
        signing.rotate(at_once=True)  # Nobody can give this one again, and a new one does as well.
    _execute(f"DROP TABLE {RESTORING}")


def _refuse_another_key(dump: Path) -> None:
    sealed = list(_secrets_in(dump))
    if closed := sum(not opens(secret) for secret in sealed):
        raise SetupError(
            f"This SECRET_KEY does not open {closed} of the backup's {counted(len(sealed), 'credential')}, "
            "so nothing was restored. Set SECRET_KEY to the key that the backup was made under: where none was set, "
            "that is the file `secret_key` in the old DESCANT_HOME. If it is lost, add --without-secrets, "
            "and then give every credential again."
        )


def _secrets_in(dump: Path) -> Iterator[str]:
    for model in apps.get_models():
        if sealed := [field.name for field in model._meta.fields if field.name.startswith("sealed_")]:
            text = _run("pg_restore", "--data-only", f"--table={model._meta.db_table}", "--file=-", dump)
            for names, rows in _COPIED.findall(text):
                columns = names.replace('"', "").split(", ")
                for row in rows.split("\n")[:-1]:
                    cells = dict(zip(columns, row.split("\t"), strict=True))
                    yield from filter(None, map(cells.get, sealed))


def _execute(statement: str, *values: str) -> int:
    """Returns the count of rows."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return int(cursor.rowcount)


def _on_database(program: str, *arguments: str | Path) -> None:
    address = conninfo_to_dict(settings.DATABASE_URL)
    # The password stays out of the process list.
    password = {"PGPASSWORD": str(address.pop("password"))} if "password" in address else {}
    _run(program, "--dbname", make_conninfo("", **address), *arguments, env=password)


def _run(program: str, *arguments: str | Path, env: dict[str, str] | None = None) -> str:
    embedded = settings.DESCANT_RUNTIME / "postgres" / "bin"
    if not (found := shutil.which(program, path=f"{embedded}{os.pathsep}{os.environ.get('PATH', '')}")):
        raise SetupError(f"{program} is missing. Install PostgreSQL's client, at least as new as the server.")
    done = subprocess.run(
        [found, *arguments], env=os.environ | (env or {}), capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise SetupError(f"{program} failed: {' '.join(done.stderr.split())[:500]}")
    return done.stdout

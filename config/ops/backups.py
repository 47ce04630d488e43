"""A backup is a tar file: PostgreSQL's own dump, and the artifacts on the local disk."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import connection
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from config.home import private_folder
from config.ops.errors import SetupError

DUMP, ARTIFACTS = "database.dump", "artifacts"


def back_up(path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        _run(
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


def restore(path: Path) -> None:
    if connection.introspection.table_names():
        raise SetupError("The database is not empty. Restore into a new one, or a new DESCANT_HOME.")
    with tempfile.TemporaryDirectory(dir=private_folder(settings.DESCANT_HOME)) as folder:
        try:
            with tarfile.open(path) as archive:
                archive.getmember(DUMP)
                archive.extractall(folder, filter="data")
        except (tarfile.TarError, KeyError):
            raise SetupError(f"{path} is not a whole backup of Descant.") from None
        _run(
            "pg_restore",
            "--single-transaction",
            "--no-owner",
            "--no-privileges",
            "--no-comments",
            Path(folder) / DUMP,
        )
        if (artifacts := Path(folder) / ARTIFACTS).exists():
            shutil.copytree(artifacts, settings.DESCANT_HOME / ARTIFACTS, dirs_exist_ok=True)


def _run(program: str, *arguments: str | Path) -> None:
    embedded = settings.DESCANT_RUNTIME / "postgres" / "bin"
    if not (found := shutil.which(program, path=f"{embedded}{os.pathsep}{os.environ.get('PATH', '')}")):
        raise SetupError(f"{program} is missing. Install PostgreSQL's client, at least as new as the server.")
    address = conninfo_to_dict(settings.DATABASE_URL)
    password = (
        {"PGPASSWORD": str(address.pop("password"))} if "password" in address else {}
    )  # Out of the process list.
    command = [found, "--dbname", make_conninfo("", **address), *arguments]
    done = subprocess.run(command, env=os.environ | password, capture_output=True, text=True)
    if done.returncode:
        raise SetupError(f"{program} failed: {' '.join(done.stderr.split())[:500]}")

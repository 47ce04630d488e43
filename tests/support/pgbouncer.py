import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from psycopg.conninfo import conninfo_to_dict

from config.ops.processes.children import free_port


@contextmanager
def pgbouncer(url, sessions=1):
    """Yields the database's URL through a PgBouncer in transaction mode."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program and not os.environ.get("CI"):
        pytest.skip("pgbouncer is not installed")
    assert program, "CI must have pgbouncer"
    server, port = conninfo_to_dict(url), free_port()
    target = " ".join(
        f"{key}={server[key]}" for key in ("host", "port", "dbname", "user", "password") if key in server
    )
    with TemporaryDirectory() as folder:
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(
            f"[databases]\npooled = {target}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            f"unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = {sessions}\n"
            "log_connections = 0\nlog_disconnections = 0\n"
        )
        user = ["-u", "nobody"] if os.geteuid() == 0 else []
        with subprocess.Popen([program, *user, settings], stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("process up" in line for line in process.stderr)
                yield f"postgresql://anyone@127.0.0.1:{port}/pooled"
            finally:
                process.kill()

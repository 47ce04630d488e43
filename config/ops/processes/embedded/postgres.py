import os
import shutil
import signal
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from config.ops.errors import SetupError
from config.ops.processes.children import LOOPBACK
from config.ops.processes.embedded.server import Server

NOBODY = 65534
# PostgreSQL refuses root, and `nobody` can't enter root's home. Both of these look like `nobody` and can.
_IN_USER_NAMESPACE = f"unshare --user --map-user={NOBODY} --map-group={NOBODY}".split()
_AS_NOBODY = (
    f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups --securebits=+no_setuid_fixup "
    "--inh-caps=+dac_override --ambient-caps=+dac_override"
).split()


class Postgres(Server):
    name = "postgres"
    title = "PostgreSQL"
    packages = ("postgresql 18.*", "pgvector")
    stop_signal = signal.SIGINT  # SIGTERM would wait for clients to leave.

    def prepare(self, port: int) -> list[str | Path]:
        if not self.data.exists():
            self._create_cluster()
        # Left by an unclean stop, it may name a process id that something else has now.
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        settings = [f"--listen_addresses={LOOPBACK}", f"--port={port}", "--unix_socket_directories="]
        return [*self._program("postgres"), "-D", self.data, *settings]

    def url(self, port: int) -> str:
        return f"postgresql://postgres:{self.password}@{LOOPBACK}:{port}/descant"

    def is_ready(self, port: int) -> bool:
        try:  # The port opens before crash recovery ends; this file tells when that is.
            return (self.data / "postmaster.pid").read_text().split()[-1:] == ["ready"]
        except FileNotFoundError:
            return False

    def _create_cluster(self) -> None:
        draft = self.folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        (password_file := self.folder / "initial-password").write_text(self.password)
        options = ["-Upostgres", "-Ascram-sha-256", "-EUTF8", f"--locale={locale}", "--set=timezone=UTC"]
        try:
            self._run("initdb", "-D", draft, f"--pwfile={password_file}", *options)
        finally:
            password_file.unlink()
        self._run("postgres", "--single", "-D", draft, "postgres", stdin="CREATE DATABASE descant")
        draft.rename(self.data)

    def _run(self, program: str, *arguments: str | Path, stdin: str = "") -> None:
        done = subprocess.run(
            [*self._program(program), *arguments], input=stdin, capture_output=True, text=True
        )
        if done.returncode:
            raise SetupError(f"{program} failed: {done.stderr.strip()}")

    def _program(self, name: str) -> list[str | Path]:
        return [*self._without_root, self.prefix / "bin" / name]

    @cached_property
    def _without_root(self) -> list[str]:
        if os.geteuid() != 0:
            return []
        for wrapper in (_IN_USER_NAMESPACE, _AS_NOBODY):  # Containers often forbid the first.
            if (
                shutil.which(wrapper[0])
                and not subprocess.run([*wrapper, "true"], capture_output=True).returncode
            ):
                return wrapper
        raise SetupError(
            "PostgreSQL does not run as root, and neither unshare nor setpriv works here. "
            "Run as an ordinary user, or set DATABASE_URL."
        )

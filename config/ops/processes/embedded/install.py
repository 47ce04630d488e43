"""Installs a server's programs from conda-forge."""

import shutil
import sys

from config.home import private_folder
from config.ops.errors import SetupError
from config.ops.processes.embedded.server import Server
from workspace.runtime import conda
from workspace.runtime.locks import locked


def install(server: Server) -> None:
    if not server.packages:
        return
    # Holds the path too: packages have their prefix written into them, so a moved one is installed again.
    receipt, wanted = server.prefix / "installed", f"{server.packages} in {server.prefix}"
    with locked(private_folder(server.prefix.parent) / f"{server.name}.lock"):
        if receipt.exists() and receipt.read_text() == wanted:
            return
        print(f"Installing {server.title} from conda-forge into {server.prefix} …", file=sys.stderr)
        shutil.rmtree(server.prefix, ignore_errors=True)
        try:
            conda.install(server.packages, server.prefix, lambda line: print(f"  {line}", file=sys.stderr))
        except Exception as error:  # py-rattler's errors share no base class.
            raise SetupError(
                f"Could not install {server.title} from conda-forge: {error}. Check the network, "
                "or set DATABASE_URL and REDIS_URL to use servers of your own."
            ) from error
        receipt.write_text(wanted)

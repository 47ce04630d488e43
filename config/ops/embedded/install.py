"""Installs a server's programs from conda-forge."""

import asyncio
import shutil
import sys
from pathlib import Path

from config.home import private_folder
from config.ops.embedded.locks import locked
from config.ops.embedded.server import Server
from config.ops.errors import SetupError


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
            asyncio.run(_solve_and_install(server.packages, server.prefix))
        except Exception as error:  # py-rattler's errors share no base class.
            raise SetupError(
                f"Could not install {server.title} from conda-forge: {error}. Check the network, "
                "or set DATABASE_URL and REDIS_URL to use servers of your own."
            ) from error
        receipt.write_text(wanted)


async def _solve_and_install(packages: tuple[str, ...], prefix: Path) -> None:
    import rattler  # Slow to import, and needed once.

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"  {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr)
    await rattler.install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())

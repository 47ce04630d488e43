"""Installs programs from conda-forge."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from pathlib import Path


def install(
    packages: Sequence[str], prefix: Path, say: Callable[[str], None], *, seen_at: str | None = None
) -> None:
    """`seen_at` is where the programs will find themselves, if not at `prefix`.

    Raises py-rattler's errors, which share no base class.
    """
    import rattler  # Slow to import, and needed once.

    async def solve_and_install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
        say(f"{len(records)} packages, {sum(record.size or 0 for record in records) / 1e6:.0f} MB")
        await rattler.install(
            records, prefix, alternative_target_prefix=seen_at, show_progress=sys.stderr.isatty()
        )

    asyncio.run(solve_and_install())

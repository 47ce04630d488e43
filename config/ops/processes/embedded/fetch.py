"""Installs the demo's servers side by side. `scripts/demo` runs it before Django is installed."""

import os
from concurrent.futures import ThreadPoolExecutor

from config.home import descant_home
from config.ops.processes.embedded.install import install
from config.ops.processes.embedded.registry import SERVERS

_OWN_SERVER = {"postgres": "DATABASE_URL", "redis": "REDIS_URL"}


def main() -> None:
    wanted = [kind for name, kind in SERVERS.items() if not os.environ.get(_OWN_SERVER.get(name, ""))]
    with ThreadPoolExecutor(len(wanted)) as threads:
        for kind in wanted:
            threads.submit(install, kind(descant_home()))


if __name__ == "__main__":
    main()

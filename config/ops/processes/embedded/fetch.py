"""Installs the demo's servers side by side. `scripts/demo` runs it before Django is installed."""

from concurrent.futures import ThreadPoolExecutor

from config.home import descant_home
from config.ops.processes.embedded.install import install
from config.ops.processes.embedded.registry import SERVERS, for_the_demo


def main() -> None:
    wanted = for_the_demo()
    with ThreadPoolExecutor(len(wanted)) as threads:
        for name in wanted:
            threads.submit(install, SERVERS[name](descant_home()))


if __name__ == "__main__":
    main()

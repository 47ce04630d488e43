from pathlib import Path

from config.ops.processes.children import LOOPBACK
from config.ops.processes.embedded.server import Server


class Redis(Server):
    name = "redis"
    title = "Redis"
    packages = ("redis-server 8.*",)

    def prepare(self, port: int) -> list[str | Path]:
        # A file keeps the password out of the process list. Nothing is saved: Redis only carries.
        configuration = self.folder / "redis.conf"
        configuration.write_text(f'bind {LOOPBACK}\nport {port}\nrequirepass {self.password}\nsave ""\n')
        return [self.prefix / "bin" / "redis-server", configuration]

    def url(self, port: int) -> str:
        return f"redis://:{self.password}@{LOOPBACK}:{port}/0"

from pathlib import Path

from config.home import private_folder
from config.ops.processes.children import LOOPBACK
from config.ops.processes.embedded.server import Server


class Mongo(Server):
    name = "mongo"
    title = "MongoDB"
    packages = ("mongodb 8.*",)

    def prepare(self, port: int) -> list[str | Path]:
        options = [f"--bind_ip={LOOPBACK}", f"--port={port}", "--nounixsocket", "--auth", "--quiet"]
        options += ["--wiredTigerCacheSizeGB=0.5", "--setParameter=diagnosticDataCollectionEnabled=false"]
        # conda-forge's is a debug build, which would write every third row of a grouping to disk.
        options += ["--setParameter=internalQuerySlotBasedExecutionHashAggIncreasedSpilling=never"]
        return [self.prefix / "bin" / "mongod", "--dbpath", private_folder(self.data), *options]

    def url(self, port: int) -> str:
        return f"mongodb://root:{self.password}@{LOOPBACK}:{port}/?authSource=admin"

    def is_ready(self, port: int) -> bool:
        if not super().is_ready(port):
            return False
        from pymongo import MongoClient, errors  # Kept out of the other servers' keepers.

        try:
            with MongoClient[dict[str, object]](self.url(port)) as client:
                client.admin.command("ping")
        except errors.OperationFailure:  # A new server lets a local client create its first user.
            with MongoClient[dict[str, object]](LOOPBACK, port) as client:
                client.admin.command("createUser", "root", pwd=self.password, roles=["root"])
        return True

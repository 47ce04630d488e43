import sys
from pathlib import Path

from config.home import private_folder
from config.ops.processes.children import LOOPBACK
from config.ops.processes.embedded.server import Server


class Milvus(Server):
    """Milvus Lite, which is a Python dependency and has no passwords."""

    name = "milvus"
    title = "Milvus"

    def prepare(self, port: int) -> list[str | Path]:
        options = ["--host", LOOPBACK, "--port", str(port)]
        return [
            sys.executable,
            "-P",
            "-m",
            "milvus_lite",
            "server",
            "--data-dir",
            private_folder(self.data),
            *options,
        ]

    def url(self, port: int) -> str:
        return f"http://{LOOPBACK}:{port}"

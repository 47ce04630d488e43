"""A MongoDB replica set of one member, whose elections and failures a test can cause."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pymongo import MongoClient

from config.ops.processes.children import LOOPBACK, free_port
from config.ops.processes.embedded.mongo import Mongo
from tests.support.waiting import eventually


@contextmanager
def replica_set(home: Path) -> Iterator[tuple[str, MongoClient[Any]]]:
    """Its address, and a client of the member. The embedded MongoDB must have been installed."""
    port = free_port()
    options = [f"--bind_ip={LOOPBACK}", f"--port={port}", "--nounixsocket", "--replSet=set"]
    options += ["--wiredTigerCacheSizeGB=0.25", "--setParameter=enableTestCommands=1"]
    server = subprocess.Popen(
        [Mongo(home).prefix / "bin" / "mongod", "--dbpath", home, *options], stdout=subprocess.DEVNULL
    )
    try:
        with MongoClient[Any](LOOPBACK, port, directConnection=True) as member:
            address = f"{LOOPBACK}:{port}"
            member.admin.command("replSetInitiate", {"_id": "set", "members": [{"_id": 0, "host": address}]})
            eventually(lambda: member.admin.command("hello")["isWritablePrimary"])
            yield address, member
    finally:
        server.kill()
        server.wait()

import os

from config.ops.processes.embedded.milvus import Milvus
from config.ops.processes.embedded.mongo import Mongo
from config.ops.processes.embedded.postgres import Postgres
from config.ops.processes.embedded.redis import Redis
from config.ops.processes.embedded.server import Server

SERVERS: dict[str, type[Server]] = {server.name: server for server in (Postgres, Redis, Mongo, Milvus)}
_REPLACED_BY = {"postgres": "DATABASE_URL", "redis": "REDIS_URL"}


def for_the_demo() -> list[str]:
    """All that the environment names no server for. It needs no settings, so it works before Django does."""
    return [name for name in SERVERS if not os.environ.get(_REPLACED_BY.get(name, ""))]

from config.ops.processes.embedded.milvus import Milvus
from config.ops.processes.embedded.mongo import Mongo
from config.ops.processes.embedded.postgres import Postgres
from config.ops.processes.embedded.redis import Redis
from config.ops.processes.embedded.server import Server

SERVERS: dict[str, type[Server]] = {server.name: server for server in (Postgres, Redis, Mongo, Milvus)}

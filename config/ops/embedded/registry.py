from config.ops.embedded.milvus import Milvus
from config.ops.embedded.mongo import Mongo
from config.ops.embedded.postgres import Postgres
from config.ops.embedded.redis import Redis
from config.ops.embedded.server import Server

SERVERS: dict[str, type[Server]] = {server.name: server for server in (Postgres, Redis, Mongo, Milvus)}

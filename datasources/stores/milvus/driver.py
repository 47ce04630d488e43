"""Imports pymilvus without its side effects. Everything else takes pymilvus from here."""

import logging
import os

# On import it would load the nearest .env file into this process's environment.
os.environ["PYTHON_DOTENV_DISABLED"] = "1"

from pymilvus import AsyncMilvusClient, DataType, MilvusException

# It logs each failure with its filter and a traceback, past the application's handlers.
for _name in ("pymilvus", "pymilvus.milvus_client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)

__all__ = ["AsyncMilvusClient", "DataType", "MilvusException"]

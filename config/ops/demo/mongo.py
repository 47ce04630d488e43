"""Puts the demo company's documents in the embedded MongoDB."""

from urllib.parse import urlsplit

from pymongo import MongoClient

from config.ops.demo.company import Record

DATABASE = "descant_demo"


def load(server_url: str, collections: dict[str, list[Record]], password: str) -> str:
    """Returns the source's URL, with a user that can only read."""
    with MongoClient[Record](server_url) as client:
        database = client[DATABASE]
        for name, documents in collections.items():
            database[name].drop()
            database[name].insert_many(documents)
            database[name].create_index("conversation_id" if name == "messages" else "agency_id")
        exists = database.command("usersInfo", "reader")["users"]
        database.command("updateUser" if exists else "createUser", "reader", pwd=password, roles=["read"])
    return f"mongodb://reader:{password}@{urlsplit(server_url).netloc.rpartition('@')[2]}/{DATABASE}"

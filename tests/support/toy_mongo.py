"""The toy database, and its oracle: a copy that holds only one tenant's documents, without the hidden fields."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml
from bson import ObjectId, json_util
from pymongo import MongoClient
from pymongo.database import Database
from pymongo.errors import OperationFailure

from datasources.stores.errors import Refused, StoreError
from datasources.stores.mongo.extended_json import plain
from datasources.stores.mongo.source import MongoStore
from datasources.stores.policy import Policy
from datasources.stores.protocol import Limits, Rows, Viewer
from datasources.stores.values import to_json
from tests.support import toy_mongo_rules
from workspace.runtime.stop import Stop

GUARDS = Path(__file__).parents[1] / "data" / "guards"
KEYS = {1: {"$oid": "a" * 24}, 2: {"$oid": "b" * 24}}
CANARIES = {1: ("ZZB", "ZZN", "ZZH"), 2: ("ZZN", "ZZH")}

Documents = list[dict[str, Any]]

_MORE_RULES = {
    "invoices": {"tenant": "org.id", "hidden": ["lines.cost"]},
    "ratings": {"via": {"column": "message_id", "table": "messages", "key": "_id"}},
    "slow_conversations": {"tenant": "tenant_id"},
}


def toy_policy() -> Policy:
    tables = yaml.safe_load((GUARDS / "descant.yaml").read_text())["sources"]["crm"]["tables"]
    policy = Policy.model_validate({"tables": tables | _MORE_RULES | toy_mongo_rules.RULES})
    collections = _collections(_toy(), with_all_rules=True)
    collections["slow_conversations"] = collections["conversations"]
    return policy.applied_to({name: list(set().union(*found)) for name, found in collections.items()})


def toy_cases() -> list[dict[str, Any]]:
    cases = map(json.loads, (GUARDS / "cases.jsonl").read_text().splitlines())
    return [case for case in cases if case["store"] == "mongo"]


def connect(server_url: str) -> MongoClient[Any]:
    return MongoClient(server_url, tz_aware=True, uuidRepresentation="standard")


def url_of(server_url: str, database: str) -> str:
    return urlsplit(server_url)._replace(path=f"/{database}").geturl()


def load_toy(database: Database[Any], only_tenant: int | None = None, with_all_rules: bool = False) -> None:
    """`with_all_rules` adds what `toy_policy` lists beyond the guards' own cases."""
    toy = _toy()
    collections = _collections(toy, with_all_rules)
    if only_tenant:
        _keep_only(collections, key := toy["tenants"][str(only_tenant)])
        if with_all_rules:
            toy_mongo_rules.keep_only(collections, key)
    elif with_all_rules:
        toy_mongo_rules.add_new_fields(collections, toy["tenants"]["2"])
    for name, documents in collections.items():
        database[name].insert_many(documents)
    for name, indexes in toy["indexes"].items():
        for index in indexes:
            database[name].create_index([tuple(part) for part in index])
    slow = [{"$match": {"response_s": {"$gt": 60}}}]
    database.create_collection("slow_conversations", viewOn="conversations", pipeline=slow)


def _toy() -> dict[str, Any]:
    toy: dict[str, Any] = json_util.loads((GUARDS / "mongo.json").read_text())
    return toy


def _collections(toy: dict[str, Any], with_all_rules: bool) -> dict[str, Documents]:
    keys = toy["tenants"].values()
    collections = toy["collections"] | _more_documents(toy["collections"]["messages"], *keys)
    return collections | (toy_mongo_rules.documents(*keys) if with_all_rules else {})


def _more_documents(messages: Documents, first: ObjectId, second: ObjectId) -> dict[str, Documents]:
    owners = [({"id": first}, "7"), ({"id": second}, "ZZB")] * 3
    owners += [([{"id": first}, {"id": second}], "ZZN"), ({"id": [first]}, "ZZN"), (None, "ZZN")]
    return {
        "invoices": [
            {
                "_id": n,
                "org": org,
                "ref": ref,
                "lines": [{"price": n + k, "cost": "ZZH"} for k in range(n % 4)],
            }
            for n, (org, ref) in enumerate(owners, 1)
        ],
        "ratings": [
            {"_id": n, "message_id": message["_id"], "stars": n % 5, "code": message["code"]}
            for n, message in enumerate(messages[::3])
        ],
    }


def _keep_only(collections: dict[str, Documents], key: ObjectId) -> None:
    for name in ("conversations", "contacts", "sites"):
        collections[name] = [item for item in collections[name] if item.get("tenant_id") == key]
    for name, field, parent in (
        ("messages", "conversation_id", "conversations"),
        ("ratings", "message_id", "messages"),
    ):
        parents = [item["_id"] for item in collections[parent]]
        collections[name] = [item for item in collections[name] if item.get(field) in parents]
    collections["campaigns"] = [item for item in collections["campaigns"] if key in item.pop("tenant_ids")]
    collections["invoices"] = [item for item in collections["invoices"] if item["org"] == {"id": key}]
    for contact in collections["contacts"]:
        del contact["national_id"], contact["profile"]["pin"]
    for line in (line for invoice in collections["invoices"] for line in invoice["lines"]):
        del line["cost"]


def ask(
    store: MongoStore, query: Any, key: Any = KEYS[1], limits: Limits | None = None, zone: str = "UTC"
) -> Rows:
    return store.execute(store.guard(query, Viewer(key, zone)), limits or Limits(), Stop())


def oracle_answer(database: Database[Any], query: dict[str, Any]) -> Documents | str:
    """The documents that the pipeline gives as written, or the error's message."""

    def typed(value: dict[str, Any]) -> Any:
        return value if "$regex" in value else json_util.object_hook(value)

    pipeline = json.loads(json.dumps(query["pipeline"]), object_hook=typed)
    try:
        return [to_json(plain(found)) for found in database[query["collection"]].aggregate(pipeline)]
    except OperationFailure as error:
        return str((error.details or {})["errmsg"])


def _in_any_order(cell: Any) -> str:
    return json.dumps(sorted(cell, key=json.dumps) if isinstance(cell, list) else cell)


def difference(
    store: MongoStore,
    oracle: Database[Any],
    query: dict[str, Any],
    key: Any,
    by_hand: Documents | None = None,
) -> str | None:
    """How the guarded answer differs from the oracle's, errors included. Order counts after a final $sort."""
    expected = oracle_answer(oracle, query | {"pipeline": by_hand} if by_hand else query)
    try:
        actual = ask(store, query, key, Limits(rows=100_000, bytes=2**26))
    except StoreError as error:
        same = isinstance(expected, str) and not isinstance(error, Refused) and str(error)[:400] in expected
        return None if same else f"got {error!r}, expected {str(expected)[:300]}"
    if isinstance(expected, str):
        return f"got rows, expected the error {expected}"
    if set(actual.columns) != {field for document in expected for field in document}:
        return f"got the columns {actual.columns}, expected {expected[:2]}"
    # $graphLookup fills its array in no set order.
    written = _in_any_order if any("$graphLookup" in stage for stage in query["pipeline"]) else json.dumps
    got = [list(map(written, row)) for row in actual.rows]
    wanted = [[written(document.get(field)) for field in actual.columns] for document in expected]
    ordered = any("$sort" in stage for stage in query["pipeline"][-1:])
    if got == wanted or (not ordered and sorted(got) == sorted(wanted)):
        return None
    return f"got {len(got)} rows {got[:3]}, expected {len(wanted)} rows {wanted[:3]}"

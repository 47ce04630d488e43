"""Runs public pipelines guarded and unguarded on single-tenant data, and compares the documents.

Each folder holds cases.jsonl (with `id`, `db`, `collection` and `pipeline`), optionally writes.jsonl, and
db/NAME/COLLECTION.jsonl[.gz] in Extended JSON. Every document gets a tenant field, so every read is rewritten.
"""

import argparse
import gzip
import json
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from bson import ObjectId, json_util
from pymongo import MongoClient

from benchmarks.mongo_server import throwaway_server
from datasources.stores.errors import Refused, StoreError
from datasources.stores.mongo.expressions import mentions
from datasources.stores.mongo.source import MongoStore
from datasources.stores.policy import Policy, TableRule
from tests.support.toy_mongo import ask, connect, difference, url_of

FIELD = "bench_tenant"
#: Refused where a field is hidden, so for these the tenant's field is visible, and the oracle has it too.
NEED_NOTHING_HIDDEN = ("$graphLookup", "$geoNear", "$text")


def lines_of(file: Path) -> list[str]:
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    return [line for line in content.decode().split("\n") if line.strip()]


def load(client: MongoClient[Any], folder: Path) -> list[str]:
    names = []
    for file in sorted(folder.iterdir()):
        names.append(name := file.name.partition(".jsonl")[0])
        documents = [{"_id": ObjectId()} | json_util.loads(line) for line in lines_of(file)]
        for suffix, extra in (("plain", {}), ("tenanted", {FIELD: 1})):
            collection = client[f"{folder.name}_{suffix}"][name]
            collection.drop()
            if documents:
                collection.insert_many(document | extra for document in documents)
    return names


def fault(server: str, client: MongoClient[Any], names: list[str], case: dict[str, Any]) -> str | None:
    query = {"collection": case["collection"], "pipeline": case["pipeline"]}
    hidden = () if any(mentions(query, name) for name in NEED_NOTHING_HIDDEN) else (FIELD,)
    policy = Policy(tables=dict.fromkeys(names, TableRule(tenant=FIELD, hidden=hidden)))
    with closing(MongoStore(url_of(server, f"{case['db']}_tenanted"), policy)) as store:
        if case["kind"] == "reads":
            return difference(store, client[f"{case['db']}_{'plain' if hidden else 'tenanted'}"], query, 1)
        try:
            ask(store, query, 1)
        except StoreError as error:
            return None if case["kind"] == "writes" and isinstance(error, Refused) else repr(error)
        return "not refused" if case["kind"] == "writes" else None


def run(server: str, client: MongoClient[Any], folder: Path) -> int:
    cases = [
        case | {"kind": "random reads" if case.get("nondeterministic") and kind == "reads" else kind}
        for kind, file in (("reads", folder / "cases.jsonl"), ("writes", folder / "writes.jsonl"))
        if file.exists()
        for case in map(json.loads, lines_of(file))
    ]
    collections = {name: load(client, folder / "db" / name) for name in {case["db"] for case in cases}}
    faults = 0
    for kind, outcome in (
        ("reads", "give the same rows"),
        ("random reads", "run"),
        ("writes", "are refused"),
    ):
        group = [case for case in cases if case["kind"] == kind]
        found = [(case["id"], fault(server, client, collections[case["db"]], case)) for case in group]
        failed = [f"{id}: {text}\n" for id, text in found if text]
        print(f"{''.join(failed)}{folder.name}: {len(group) - len(failed)} of {len(group)} {kind} {outcome}")
        faults += len(failed)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    folders = parser.parse_args().folders
    with throwaway_server() as server, connect(server) as client:
        return 1 if sum(run(server, client, folder) for folder in folders) else 0


if __name__ == "__main__":
    sys.exit(main())

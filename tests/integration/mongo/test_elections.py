"""A query outlasts an election, and what does go wrong is given its true cause."""

import time

import pytest
from pymongo.errors import OperationFailure

from datasources.stores.errors import QueryFailed, Unavailable
from datasources.stores.mongo.failures import translated
from datasources.stores.protocol import Limits, Viewer
from tests.support.replica_set import replica_set
from tests.support.toy_mongo import ask
from workspace.runtime.stop import Stop, Stopped

TABLES = {"things": {"tenant": "org"}}
THINGS = {"collection": "things"}


@pytest.fixture(scope="module")
def cluster(mongo_url, tmp_path_factory):
    with replica_set(tmp_path_factory.mktemp("replica")) as (address, member):
        member.app.things.insert_one({"_id": 1, "org": 1})
        yield f"mongodb://{address}/app?replicaSet=set", member


def fail_next(member, times, **how):
    data = {"failCommands": ["aggregate"], "appName": "descant", **how}
    member.admin.command("configureFailPoint", "failCommand", mode={"times": times}, data=data)


def test_a_query_waits_for_a_primary(cluster, open_store):
    url, member = cluster
    store = open_store(url, tables=TABLES)
    assert ask(store, THINGS, 1).rows
    # For longer than a server that doesn't answer is waited for.
    member.admin.command("replSetStepDown", 4, force=True)
    assert ask(open_store(f"{url}&readPreference=secondary", owner="acme"), THINGS, None).rows
    with pytest.raises(Unavailable, match="no primary"):
        ask(store, THINGS, 1, Limits(seconds=0.3))
    with pytest.raises(Stopped):
        store.execute(store.guard(THINGS, Viewer(1)), Limits(), Stop(0.2))
    assert ask(store, THINGS, 1).rows == [[1, 1]]


@pytest.mark.parametrize(
    "how", [{"errorCode": 11602}, {"errorCode": 134}, {"closeConnection": True}], ids=str
)
def test_an_interrupted_query_is_tried_again(cluster, open_store, how):
    url, member = cluster
    fail_next(member, 1, **how)
    assert ask(open_store(url, tables=TABLES), THINGS, 1).rows == [[1, 1]]


def test_the_urls_own_options_hold(cluster, open_store, closed_port):
    url, member = cluster
    fail_next(member, 1, errorCode=8000)
    assert ask(open_store(f"{url}&appname=mine", tables=TABLES), THINGS, 1).rows
    with pytest.raises(QueryFailed, match="failCommand"):
        ask(open_store(url, tables=TABLES), THINGS, 1)
    started = time.monotonic()
    with pytest.raises(Unavailable, match="unreachable"):
        ask(
            open_store(f"mongodb://127.0.0.1:{closed_port}/a?serverSelectionTimeoutMS=100", tables=TABLES),
            THINGS,
        )
    assert time.monotonic() - started < 1.9


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("bad auth : Authentication failed.", "user or password"),
        ("user is not allowed to do action [find] on [app.things]", "not allowed to read"),
    ],
)
def test_atlas_has_one_code_for_several_causes(message, cause):
    with pytest.raises(Unavailable, match=cause), translated("atlas", 1, answers=lambda: True):
        raise OperationFailure(message, 8000, {"errmsg": message, "codeName": "AtlasError"})

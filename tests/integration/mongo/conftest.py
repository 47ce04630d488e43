import secrets
from contextlib import ExitStack, closing

import pytest

from datasources.stores.mongo.source import MongoStore
from datasources.stores.policy import Policy
from tests.support.toy_mongo import KEYS, connect, load_toy, toy_policy, url_of


@pytest.fixture(scope="package")
def client(mongo_url):
    with connect(mongo_url) as client:
        yield client


@pytest.fixture(scope="package")
def toy_url(mongo_url, client):
    load_toy(client["guards"], with_all_rules=True)
    return url_of(mongo_url, "guards")


@pytest.fixture(scope="package")
def store(toy_url):
    with closing(MongoStore(toy_url, toy_policy())) as store:
        yield store


@pytest.fixture(scope="package")
def oracles(client):
    for tenant in KEYS:
        load_toy(client[f"guards_{tenant}"], tenant, with_all_rules=True)
    return {tenant: client[f"guards_{tenant}"] for tenant in KEYS}


@pytest.fixture
def database(client):
    return client[f"scratch_{secrets.token_hex(4)}"]


@pytest.fixture
def open_store(mongo_url, database):
    """On the empty `database`, unless given another URL."""

    def opened(url=None, admitted=None, **keys):
        policy = Policy(**keys).applied_to(admitted) if admitted else Policy(**keys)
        return stack.enter_context(closing(MongoStore(url or url_of(mongo_url, database.name), policy)))

    with ExitStack() as stack:
        yield opened

from contextlib import ExitStack, closing

import pytest

from datasources.stores.milvus.source import MilvusStore
from datasources.stores.policy import Policy
from tests.support.toy_milvus import connect, load_toy, toy_policy


@pytest.fixture(scope="package")
def toy_url(milvus_url):
    with closing(connect(milvus_url)) as client:
        client.create_database("guards")
    return f"{milvus_url}/guards"


@pytest.fixture(scope="package")
def client(toy_url):
    with closing(connect(toy_url)) as client:
        load_toy(client)
        yield client


@pytest.fixture(scope="package")
def store(toy_url, client):
    with closing(MilvusStore(toy_url, toy_policy())) as store:
        yield store


@pytest.fixture
def open_store(toy_url, client):
    with ExitStack() as stack:
        yield lambda url=toy_url, **policy: stack.enter_context(closing(MilvusStore(url, Policy(**policy))))

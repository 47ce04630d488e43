from contextlib import ExitStack, closing
from functools import cache

import pytest

from datasources.stores.kinds import store_class
from datasources.stores.policy import Policy
from tests.support.mysql_servers import TESTED, mysql_server, reader, scratch_database
from tests.support.toy_mysql import load_toy, oracle_at, toy_policy
from tests.support.toy_sql import ZONES


@pytest.fixture(scope="session")
def mysql_servers():
    """Gives root's URL for a kind of server and its options. Each starts once, when it is first wanted."""
    with ExitStack() as stack:
        yield cache(lambda kind, *options: stack.enter_context(mysql_server(kind, *options)))


@pytest.fixture(scope="session", params=TESTED)
def server_kind(request):
    return request.param


@pytest.fixture(scope="session")
def mysql_url(mysql_servers, server_kind):
    return mysql_servers(server_kind)


@pytest.fixture
def url(mysql_url):
    """An empty database."""
    with scratch_database(mysql_url) as url:
        yield url


@pytest.fixture(scope="package")
def toy_url(mysql_url):
    with scratch_database(mysql_url) as url:
        load_toy(url)
        yield url


@pytest.fixture(scope="package")
def store(toy_url):
    """On the toy database, through an account that may only read."""
    with reader(toy_url) as url, closing(store_class("mysql")(url, toy_policy())) as store:
        yield store


@pytest.fixture(scope="package")
def copies(mysql_url):
    """By tenant, the URL of the toy database as that tenant alone has it."""
    with ExitStack() as stack:
        urls = {tenant: stack.enter_context(scratch_database(mysql_url)) for tenant in ZONES}
        for tenant, url in urls.items():
            load_toy(url, tenant)
        yield urls


@pytest.fixture(scope="package")
def oracles(toy_url, copies):
    with ExitStack() as stack:
        yield {
            tenant: stack.enter_context(oracle_at(url, toy_url, ZONES[tenant]))
            for tenant, url in copies.items()
        }


@pytest.fixture
def open_store():
    with ExitStack() as stack:
        yield lambda url, **policy: stack.enter_context(closing(store_class("mysql")(url, Policy(**policy))))

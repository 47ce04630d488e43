from contextlib import ExitStack, closing

import pytest

from datasources.stores.policy import Policy
from datasources.stores.postgres.source import PostgresStore
from tests.support.databases import scratch_database
from tests.support.toy_postgres import execute, load_toy, oracle_at, toy_policy
from tests.support.toy_sql import ZONES


@pytest.fixture(scope="package")
def toy_url(postgres_url):
    with scratch_database(postgres_url) as url:
        load_toy(url)
        yield url


@pytest.fixture(scope="package")
def store(toy_url):
    with closing(PostgresStore(toy_url, toy_policy())) as store:
        yield store


@pytest.fixture(scope="package")
def oracles(postgres_url):
    with ExitStack() as stack:
        urls = {tenant: stack.enter_context(scratch_database(postgres_url)) for tenant in (1, 2)}
        for tenant, url in urls.items():
            load_toy(url, tenant)
        yield {tenant: stack.enter_context(oracle_at(url, ZONES[tenant])) for tenant, url in urls.items()}


@pytest.fixture(scope="package")
def spare_url(postgres_url):
    with scratch_database(postgres_url) as url:
        yield url


@pytest.fixture
def url(spare_url):
    """An empty database. Emptying one is quicker than creating one."""
    execute(spare_url, "DROP SCHEMA IF EXISTS public, other CASCADE; CREATE SCHEMA public")
    return spare_url


@pytest.fixture
def open_store():
    with ExitStack() as stack:
        yield lambda url, **policy: stack.enter_context(closing(PostgresStore(url, Policy(**policy))))

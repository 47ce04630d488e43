from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.mysql_servers import TESTED, mysql_server, scratch_database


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

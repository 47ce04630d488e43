"""Real servers for the whole run: embedded ones in a throwaway home, or DATABASE_URL and REDIS_URL."""

import os
import secrets
import socket
from contextlib import contextmanager

import pytest
from django.conf import settings

from config import addresses
from config.home import descant_home
from config.ops.processes.embedded import attached

# Installed programs are kept between runs; data is not.
os.environ.setdefault("DESCANT_RUNTIME", str(descant_home() / "runtime"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """For parallel runs: tests that share costly servers or processes stay on one worker, in their order."""
    for item in items:
        folder, shares_stack = item.path.parent.name, "shared_stack" in item.fixturenames
        alone = folder == "acceptance" and not shares_stack
        item.add_marker(pytest.mark.xdist_group(item.path.stem if alone else folder))
    # The slow ones first, so that no worker is left with one at the end.
    items.sort(key=lambda item: "acceptance" not in item.path.parts)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    @contextmanager
    def start(name, variable=""):
        if url := os.environ.get(variable):
            yield url
        else:
            with attached(tmp_path_factory.mktemp(name), name) as urls:
                yield urls[name]

    return start


@pytest.fixture(scope="session")
def postgres_url(server):
    with server("postgres", "DATABASE_URL") as url:
        yield url


@pytest.fixture(scope="session")
def redis_url(server):
    with server("redis", "REDIS_URL") as url:
        yield url


@pytest.fixture(scope="session")
def mongo_url(server):
    with server("mongo", "TEST_MONGO_URL") as url:
        yield url


@pytest.fixture(scope="session")
def milvus_url(server):
    with server("milvus") as url:
        yield url


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres_url):
    settings.DATABASES["default"].update(addresses.database(postgres_url, pool_size=30))
    # Its own name, in case DATABASE_URL's server is shared with another run.
    settings.DATABASES["default"]["TEST"]["NAME"] = f"descant_test_{secrets.token_hex(6)}"


@pytest.fixture(scope="session")
def closed_port():
    """Ours, so that nothing else answers on it, and not listening."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]

import threading
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import yaml

from tests.support import fieldhand, fieldhand_metrics
from tests.support.databases import scratch_database
from tests.support.host import host_site
from tests.support.stack import TEMPLATES, running_stack

GUARDS = Path(__file__).parents[1] / "data" / "guards"

TOY_COMPANY = """
sources:
  pms:
    kind: postgres
    url: {url}
    description: Properties and leads.
    tables:
      properties: {{tenant: tenant_id, hidden: [door_code]}}
      leads: {{tenant: tenant_id, hidden: [national_id]}}
      units: {{via: {{column: property_id, table: properties, key: id}}}}
  down:
    kind: postgres
    url: postgresql://nobody:hunter2@127.0.0.1:{closed_port}/none
    owner: cedar
tenants:
  acme:
    name: Acme Living
    timezone: Asia/Tokyo
    sources: {{pms: 1}}
    members: {{admin@acme.example: admin, member@acme.example: member}}
  birch:
    name: Birch Homes
    sources: {{pms: 2}}
    members: {{admin@birch.example: admin}}
  cedar:
    name: Cedar Court
    members: {{admin@cedar.example: admin}}
"""


@pytest.fixture(scope="session", autouse=True)
def migrated_template(tmp_path_factory, postgres_url, redis_url):
    with running_stack(tmp_path_factory.mktemp("template"), postgres_url, redis_url, processes=()) as stack:
        TEMPLATES[postgres_url] = urlsplit(stack.database_url).path[1:]
        yield


@pytest.fixture(scope="session")
def toy_url(postgres_url):
    with scratch_database(postgres_url) as url:
        with psycopg.connect(url) as database:
            database.execute((GUARDS / "postgres.sql").read_bytes())
        yield url


@pytest.fixture(scope="session")
def toy_company(toy_url, closed_port):
    return TOY_COMPANY.format(url=toy_url, closed_port=closed_port)


@pytest.fixture(scope="session")
def host():
    with host_site() as site:
        yield site


@pytest.fixture(scope="session")
def shared_stack(tmp_path_factory, postgres_url, redis_url, toy_company, host):
    chat = {
        "DESCANT_ALLOWED_ORIGINS": host.origin,
        "DESCANT_SUGGESTED_QUESTIONS": "Leads, by status?|Any news?",
    }
    with running_stack(tmp_path_factory.mktemp("stack"), postgres_url, redis_url, **chat) as stack:
        stack.apply(toy_company)
        yield stack
        assert "Traceback" not in stack.logs()


@pytest.fixture(scope="session")
def fieldhand_stack(tmp_path_factory, postgres_url, redis_url):
    """Nordwind with its groups and metrics, and a second tenant. It has its own host."""
    declared = fieldhand_metrics.declared()
    declared["tenants"]["other"] = {
        "name": "Other",
        "timezone": "Europe/Berlin",
        "sources": {"fieldhand": fieldhand.account(2)},
        "members": {"admin@other.example": {"role": "admin", "group": "owner"}},
    }
    with (
        scratch_database(postgres_url) as url,
        host_site() as site,
        running_stack(
            tmp_path_factory.mktemp("fieldhand"),
            postgres_url,
            redis_url,
            processes=("worker", "web"),
            DESCANT_ALLOWED_ORIGINS=site.origin,
        ) as stack,
    ):
        fieldhand.load(url)
        stack.apply(yaml.safe_dump(declared, sort_keys=False).replace("${FIELDHAND_URL}", url))
        stack.fieldhand_url, stack.host = url, site
        stack.backend = site.connect(stack.url, stack.descant("key", "--name", "tests").stdout.strip())
        yield stack
        assert "Traceback" not in stack.logs()


@pytest.fixture(scope="session")
def backend(shared_stack, host):
    """The host's backend, with its server key."""
    return host.connect(shared_stack.url, shared_stack.descant("key", "--name", "tests").stdout.strip())


@pytest.fixture
def stack(shared_stack):
    return shared_stack.reset()


@pytest.fixture
def acme(stack):
    return stack.client("acme")


@pytest.fixture
def gate():
    """A script waits on this to hold a model call open."""
    event = threading.Event()
    yield event
    event.set()

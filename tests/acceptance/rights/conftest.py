from types import SimpleNamespace

import httpx
import pytest

from agents.evals.scripted import Say
from tests.acceptance.rights.company import FILE, SCHEMA, use_everything
from tests.support.databases import scratch_database
from tests.support.scripts import brain, email
from tests.support.stack import running_stack
from tests.support.toy_postgres import execute


@pytest.fixture(scope="module")
def company(tmp_path_factory, postgres_url, redis_url):
    """It has a stack of its own, since groups are declared for all tenants."""
    home = tmp_path_factory.mktemp("rights")
    with scratch_database(postgres_url) as url, running_stack(home, postgres_url, redis_url) as stack:
        execute(url, SCHEMA)
        stack.declare = lambda hidden="": stack.apply(FILE.format(url=url, hidden=hidden))
        stack.declare()
        headers = {"Authorization": f"Bearer {stack.descant('key', '--name', 'host').stdout.strip()}"}
        stack.host = httpx.Client(base_url=f"{stack.url}/api/v1/host/", headers=headers, timeout=60)
        yield stack
        assert "Traceback" not in stack.logs()


@pytest.fixture
def stack(company):
    return company.reset()


@pytest.fixture(scope="module")
def wider(company):
    """An admin without a group, and one of the same group with other attributes, have been everywhere first."""
    stack = company.reset()
    for table, note in (("zzpayroll", "A zzbonus is rare."), ("jobs", "Never round zzprice.")):
        (path := stack.home / f"{table}.md").write_text(note)
        stack.descant("wiki", "add", path, "--as", f"tables/pms/{table}.md")
    made = {
        name: use_everything(stack, stack.client("acme", f"{address}@acme.example"), name)
        for name, address in (("boss", "admin"), ("other", "other"))
    }
    stack.script = brain(Say(calls=[email(subject="zzsubject")]))
    boss = stack.client("acme")
    boss.pending(boss.send(boss.conversation(), "Mail it"))
    return SimpleNamespace(**made)

from functools import partial

import pytest
import yaml

from config.ops.console.drafts import as_yaml
from datasources.stores.drafting.drafter import draft_policy
from datasources.stores.executor import run_query
from datasources.stores.kinds import kind_of, survey_class
from datasources.stores.scopes import scope_of
from tests.support import fieldhand
from tests.support.databases import scratch_database
from tests.support.toy_postgres import execute
from workspace.tenants.actions import get_tenant, operator_of


@pytest.fixture(scope="package")
def fieldhand_url(postgres_url):
    with scratch_database(postgres_url) as url:
        fieldhand.load(url)
        yield url


@pytest.fixture(scope="package")
def spare_url(postgres_url):
    with scratch_database(postgres_url) as url:
        yield url


@pytest.fixture
def url(spare_url):
    execute(
        spare_url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC"
    )
    return spare_url


def asked(query, tenant="t0"):
    return run_query(scope_of(operator_of(get_tenant(tenant)), "app"), query)


def drafted(url, tenant_column=None):
    """The text that `connect` prints, and its source without the kind and the URL."""
    kind = kind_of(url)
    text = as_yaml(
        "app", kind, "URL", draft_policy(partial(survey_class(kind), url), tenant_column, lambda step: None)
    )
    source = yaml.safe_load(text)["sources"]["app"]
    return text, {key: value for key, value in source.items() if key not in ("kind", "url")}

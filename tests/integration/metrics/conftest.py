import secrets
from contextlib import closing

import pytest
import yaml

from agents.metrics import replies
from agents.metrics.requests import ChangeQuery, MetricQuery
from tests.support import fieldhand, fieldhand_metrics, toy_metrics, toy_milvus, toy_mongo
from tests.support.databases import scratch_database
from workspace.tenants.models import Member


@pytest.fixture(scope="package")
def fieldhand_url(postgres_url):
    with scratch_database(postgres_url) as url:
        fieldhand.load(url)
        yield url


def fieldhand_declared():
    return fieldhand_metrics.declared()


@pytest.fixture
def nordwind(fieldhand_url, applying, monkeypatch):
    """Fieldhand with its groups and metrics. Gives the members by their groups' names."""
    monkeypatch.setenv("FIELDHAND_URL", fieldhand_url)
    assert not applying(yaml.safe_dump(fieldhand_declared(), sort_keys=False)).warnings
    return {member.group.name: member for member in Member.objects.exclude(group=None)}


@pytest.fixture(scope="package")
def orders_in_postgres(postgres_url):
    with scratch_database(postgres_url) as url:
        toy_metrics.load_postgres(url)
        yield url


@pytest.fixture(scope="package")
def orders_in_mongo(mongo_url):
    toy_metrics.load_mongo(url := toy_mongo.url_of(mongo_url, f"orders_{secrets.token_hex(4)}"))
    return url


@pytest.fixture(scope="package")
def orders_in_milvus(milvus_url):
    with closing(toy_milvus.connect(milvus_url)) as client:
        client.create_database(name := f"orders_{secrets.token_hex(4)}")
    toy_metrics.load_milvus(url := f"{milvus_url}/{name}")
    return url


@pytest.fixture
def shops(request, applying):
    """Applies these metrics to the toy orders, in the stores that they name."""

    def apply(metrics, tenants=(1,)):
        kinds = sorted({each["source"] for each in metrics.values() if "source" in each})
        urls = {kind: request.getfixturevalue(f"orders_in_{kind}") for kind in kinds}
        applying(yaml.safe_dump(toy_metrics.declared(urls, metrics, tenants), sort_keys=False))

    return apply


def member_of(name, org=1):
    return Member.objects.get(email=f"{name}@t{org}.example")


def rows(member, *metrics, **more):
    return replies.query_metrics(member, MetricQuery(metrics=metrics, **more))["rows"]


def explained(member, metric, **more):
    return replies.explain_change(member, ChangeQuery(metric=metric, **more))

import pytest
import yaml

from agents.metrics import replies
from agents.metrics.requests import ChangeQuery, MetricQuery
from tests.support import fieldhand, fieldhand_groups
from tests.support.databases import scratch_database
from workspace.tenants.models import Member


@pytest.fixture(scope="package")
def fieldhand_url(postgres_url):
    with scratch_database(postgres_url) as url:
        fieldhand.load(url)
        yield url


def fieldhand_declared():
    declared = {}
    for name in ("descant.yaml", "groups.yaml", "metrics.yaml"):
        declared |= yaml.safe_load((fieldhand.FOLDER / name).read_text())
    declared["tenants"]["nordwind"]["members"] = fieldhand_groups.members_entry()
    return declared


@pytest.fixture
def nordwind(fieldhand_url, applying, monkeypatch):
    """Fieldhand with its groups and metrics. Gives the members by their groups' names."""
    monkeypatch.setenv("FIELDHAND_URL", fieldhand_url)
    assert not applying(yaml.safe_dump(fieldhand_declared(), sort_keys=False)).warnings
    return {member.group.name: member for member in Member.objects.exclude(group=None)}


def rows(member, *metrics, **more):
    return replies.query_metrics(member, MetricQuery(metrics=metrics, **more))["rows"]


def explained(member, metric, **more):
    return replies.explain_change(member, ChangeQuery(metric=metric, **more))

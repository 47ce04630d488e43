"""Fieldhand in MySQL, held to copies of what each member sees, and to plain SQL on the same rows in PostgreSQL."""

from collections import Counter

import pytest
import yaml

from datasources.stores.executor import run_query
from datasources.stores.scopes import scope_of
from tests.integration.metrics.conftest import explained
from tests.integration.metrics.test_fieldhand import assert_equal_to_plain_sql
from tests.integration.policies.test_drafting import assert_fieldhands_draft_is_safe
from tests.support import databases, fieldhand, fieldhand_groups, fieldhand_metrics, fieldhand_mysql
from tests.support.mysql_servers import reader, scratch_database
from tests.support.toy_sql import WithAttributes
from workspace.tenants.models import Member


@pytest.fixture(scope="session")
def judge_url(postgres_url):
    with databases.scratch_database(postgres_url) as url:
        fieldhand.load(url)
        yield url


@pytest.fixture(scope="module")
def fieldhand_url(mysql_url, judge_url):
    with scratch_database(mysql_url) as url:
        fieldhand_mysql.load(judge_url, url)
        yield url


@pytest.fixture(scope="module")
def reader_url(fieldhand_url):
    with reader(fieldhand_url) as url:
        yield url


@pytest.fixture
def nordwind(reader_url, applying, monkeypatch):
    """Gives the members by their groups' names."""
    monkeypatch.setenv("FIELDHAND_URL", reader_url)
    declared = fieldhand_mysql.in_mysql(fieldhand_metrics.declared())
    assert not applying(yaml.safe_dump(declared, sort_keys=False)).warnings
    return {member.group.name: member for member in Member.objects.exclude(group=None)}


def test_each_member_reads_what_a_copy_of_their_own_holds(nordwind, judge_url, fieldhand_url):
    for group, fewest in {"owner": 100, "manager": 90, "technician": 25}.items():
        scope, counts = scope_of(nordwind[group], "fieldhand"), Counter()
        store = WithAttributes(scope.store, scope.attributes)
        assert not list(fieldhand_mysql.differences(judge_url, fieldhand_url, group, store, counts))
        assert counts["answered"] >= fewest and counts["tables refused"]
    jobs = run_query(scope_of(nordwind["technician"], "fieldhand"), fieldhand_mysql.THE_DAYS_JOBS).rows
    assert jobs and jobs == fieldhand_groups.the_days_jobs(judge_url)


def test_the_draft_is_safe_unread(judge_url, reader_url, declaring):
    assert_fieldhands_draft_is_safe(judge_url, reader_url, declaring)


def test_each_metric_equals_plain_sql(nordwind, judge_url):
    assert_equal_to_plain_sql(nordwind, judge_url)
    reply = explained(nordwind["owner"], "jobs_completed", period="March 2026")
    assert reply["drivers"][0]["by"] == {"region": "South"}

import pytest

from agents.metrics import replies
from tests.integration.metrics.conftest import explained, rows
from tests.support import fieldhand_metrics
from workspace.common.errors import Problem


def dimensions_of(member):
    return {each["name"]: each["dimensions"] for each in replies.list_metrics(member)["results"]}


def assert_equal_to_plain_sql(nordwind, fieldhand_url):
    for group in ("owner", "manager"):
        member = nordwind[group]
        dimensions = dimensions_of(member)
        assert dimensions.keys() == fieldhand_metrics.NAMES

        def ask(body, member=member):
            return rows(member, *body.pop("metrics"), **body)

        assert fieldhand_metrics.differences(fieldhand_url, group, ask, dimensions)[1] == []


def test_each_metric_equals_plain_sql_for_the_owner_and_the_manager(nordwind, fieldhand_url):
    assert_equal_to_plain_sql(nordwind, fieldhand_url)


def test_a_technician_has_only_the_metrics_and_dimensions_of_what_they_see(nordwind):
    technician = nordwind["technician"]
    assert dimensions_of(technician) == {
        "jobs_cancelled": ["customer_kind", "job_type", "reason"],
        "jobs_completed": ["customer_kind", "job_type"],
        "new_customers": ["customer_kind"],
    }
    assert 0 < rows(technician, "jobs_completed")[0][0] < rows(nordwind["owner"], "jobs_completed")[0][0]
    with pytest.raises(Problem, match="no metric `revenue_per_job`"):
        rows(technician, "revenue_per_job")


def test_the_south_explains_the_fall_in_marchs_jobs(nordwind):
    reply = explained(nordwind["owner"], "jobs_completed", period="March 2026")
    assert reply["drivers"][0]["by"] == {"region": "South"}

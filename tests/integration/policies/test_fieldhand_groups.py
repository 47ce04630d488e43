"""Fieldhand's groups, held to SQL that knows no policy."""

from functools import partial

import pytest
import yaml

from datasources.stores.errors import Refused
from datasources.stores.executor import run_query
from datasources.stores.scopes import scope_of
from tests.support import fieldhand, fieldhand_groups
from tests.support.fieldhand_groups import THE_DAYS_JOBS, offences, the_days_jobs
from workspace.tenants.models import Member

#: As the public interface has them, but for the source's name.
EXAMPLE = """
groups:
  technician:
    sources:
      fieldhand:
        job_assignments: {match: {technician_id: technician}}     # column: the member's attribute
        jobs:
          via: {column: id, table: job_assignments, key: job_id, match: {technician_id: technician}}
          hidden: [quoted_cents]
        customers: {via: {column: id, table: jobs, key: customer_id}}     # those of their own jobs
        job_types: true
    tools: [app.moveJob]
  manager:
    sources:
      fieldhand:
        customers: {match: {region_id: regions}}                  # an attribute that is a list matches any of its values
        jobs: {match: {region_id: regions}}
        invoices: {via: {column: customer_id, table: customers, key: id}}
        open_invoices: false
        "*": true                                                 # every other table, with no group rule of its own
default_group: technician                                         # optional: given to a new member who names none
"""


@pytest.fixture
def grouping(fieldhand_url, applying, monkeypatch):
    def apply(groups, **more_tables):
        monkeypatch.setenv("FIELDHAND_URL", fieldhand_url)
        declared = yaml.safe_load((fieldhand.FOLDER / "descant.yaml").read_text()) | yaml.safe_load(groups)
        declared["sources"]["fieldhand"]["tables"] |= more_tables
        members = {
            email: member
            for email, member in fieldhand_groups.members_entry().items()
            if member["group"] in declared["groups"]
        }
        declared["tenants"]["nordwind"]["members"] = members | {
            "all@acct1.example": {"role": "admin", "group": None}
        }
        return applying(yaml.safe_dump(declared))

    return apply


def ask(name, query):
    try:
        found = run_query(scope_of(Member.objects.get(email=f"{name}@acct1.example"), "fieldhand"), query)
    except Refused:
        return None
    return found.columns, found.rows


def offences_of(url, group, absent=()):
    return offences(url, group, partial(ask, group), partial(ask, "all"), set(absent))


def test_each_group_reads_its_own_rows_and_the_technician_no_price(fieldhand_url, grouping):
    assert not grouping((fieldhand.FOLDER / "groups.yaml").read_text()).warnings
    assert not offences_of(fieldhand_url, "owner")
    assert not offences_of(fieldhand_url, "manager", absent={"events"})
    assert not offences_of(fieldhand_url, "technician")
    jobs = ask("technician", THE_DAYS_JOBS)[1]
    assert jobs == the_days_jobs(fieldhand_url) and 0 < len(jobs) < len(ask("all", THE_DAYS_JOBS)[1])
    assert "quoted_cents" not in str(ask("technician", "SELECT to_jsonb(j), j::text FROM jobs j"))
    assert ask("technician", "SELECT count(*) FROM jobs WHERE quoted_cents > 0") is None


def test_the_interfaces_example(fieldhand_url, grouping):
    view = {"open_invoices": {"tenant": "account_id"}}
    assert not [note for note in grouping(EXAMPLE, **view).notes if "leaves out" in note]
    assert ask("all", "TABLE open_invoices")
    assert not offences_of(fieldhand_url, "manager", absent=view)
    # The example lists two tables fewer than groups.yaml does.
    assert {each.split()[0] for each in offences_of(fieldhand_url, "technician")} == {"sites", "time_entries"}
    assert ask("technician", "TABLE sites") is ask("technician", "TABLE time_entries") is None

    notes = grouping(EXAMPLE.replace("open_invoices: false", ""), **view).notes
    assert "leaves out `fieldhand.open_invoices`" in " ".join(notes)
    assert ask("manager", "TABLE open_invoices") is None

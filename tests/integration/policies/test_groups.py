"""What a group's rules mean, on a small PostgreSQL database. The oracles try many more, on every store."""

import pytest
import yaml

from agents.verified.entries import Entry
from agents.verified.library import is_within
from config.ops.errors import SetupError
from config.ops.manifest.leftovers import Prune
from datasources.stores.errors import QueryFailed, Refused, StoreError
from datasources.stores.executor import run_query
from datasources.stores.scopes import scope_of, scopes_of
from tests.support.toy_postgres import execute
from workspace.common.errors import Forbidden, NotFound, Problem
from workspace.tenants import members
from workspace.tenants.models import Group, Member

SCHEMA = """
    CREATE TYPE grade AS ENUM ('gold', 'doomed');
    CREATE TABLE customers (id int PRIMARY KEY, org int, region int, name text, grade grade, settings jsonb);
    CREATE TABLE sites (id int PRIMARY KEY, customer_id int REFERENCES customers);
    CREATE TABLE meters (id int PRIMARY KEY, site_id int REFERENCES sites, kind text);
    CREATE TABLE jobs (id int PRIMARY KEY, org int, customer_id int REFERENCES customers, price int, code text);
    CREATE TABLE visits (id int PRIMARY KEY, job_id int REFERENCES jobs, worker int);
    CREATE TABLE notes (id int PRIMARY KEY, about text, about_id int);
    CREATE TABLE colours (id int PRIMARY KEY);
    CREATE VIEW prices AS SELECT id, org, price FROM jobs;
    INSERT INTO customers VALUES (1, 1, 10, 'North', 'gold', '{"pin": 1}'), (2, 1, 20, 'South', 'gold', '{}'),
        (3, 2, 10, 'Other', 'gold', '{}');
    INSERT INTO sites VALUES (1, 1), (2, 2), (3, 3);
    INSERT INTO meters VALUES (1, 1, 'gas'), (2, 2, 'gas'), (3, 3, 'gas'), (4, 1, 'water');
    INSERT INTO jobs VALUES (1, 1, 1, 100, '1'), (2, 1, 2, 200, 'not theirs'), (3, 2, 3, 300, '1');
    INSERT INTO visits VALUES (1, 1, 7), (2, 1, 8), (3, 2, 8), (4, 3, 7);
    INSERT INTO notes VALUES (1, 'job', 1), (2, 'job', 2), (3, 'customer', 1), (4, 'customer', 2);
    INSERT INTO colours VALUES (1)
"""
FILE = """\
sources:
  app:
    kind: postgres
    url: {url}
    tables:
      customers: {{tenant: org}}
      sites: {{via: {{column: customer_id, table: customers, key: id}}}}
      meters: {{via: {{column: site_id, table: sites, key: id}}}}
      jobs: {{tenant: org}}
      visits: {{via: {{column: job_id, table: jobs, key: id}}}}
      notes:
        any:
          - {{via: {{column: about_id, table: jobs, key: id}}, where: about = 'job'}}
          - {{via: {{column: about_id, table: customers, key: id}}, where: about = 'customer'}}
      colours: {{shared: true}}
      prices: {{tenant: org}}
tenants:
  acme:
    name: Acme
    sources: {{app: 1}}
    members:
      ann@acme.example: {{role: admin, group: crew, attributes: {attributes}}}
groups:
  crew:
    sources:
      app:
"""
FIRST_RULE_LINE = FILE.count("\n") + 1
BY_REGION = "customers: {match: {region: regions}}"
OWN_JOBS = "jobs: {via: {column: id, table: visits, key: job_id, match: {worker: worker}}, hidden: [price]}"


@pytest.fixture
def crew(url, applying):
    """Applies these rules, one to a line, for the group of the member `ann`."""
    execute(url, SCHEMA)

    def apply(*rules, attributes="{regions: [10], worker: 7}", after="", **options):
        lines = "".join(f"        {rule}\n" for rule in rules)
        return applying(FILE.format(url=url, attributes=attributes) + lines + after, **options)

    return apply


def ann():
    return Member.objects.get(email="ann@acme.example")


def rows(query):
    return run_query(scope_of(ann(), "app"), query).rows


def seen():
    tables = scope_of(ann(), "app").store.tables()
    return {table.name: [id for [id] in rows(f"SELECT id FROM {table.name} ORDER BY 1")] for table in tables}


def test_a_via_with_a_match_and_one_without(crew):
    crew(
        OWN_JOBS,
        "visits: {match: {worker: worker}}",
        "customers: {via: {column: id, table: jobs, key: customer_id}}",
    )
    assert seen() == {"jobs": [1], "visits": [1], "customers": [1]}
    assert rows("SELECT * FROM jobs") == [[1, 1, 1, "1"]]


def test_narrowing_passes_down_every_via_and_an_unlisted_parent_in_any_gives_no_rows(crew):
    crew(BY_REGION, "sites: true", "meters: true", "notes: true")
    assert seen() == {"customers": [1], "sites": [1], "meters": [1, 4], "notes": [3]}


def test_narrowing_passes_through_an_unlisted_parent(crew):
    crew(BY_REGION, "meters: {where: kind = 'gas'}")
    assert seen() == {"customers": [1], "meters": [1]}


def test_star_leaves_out_what_would_tell_of_other_rows(crew):
    notes = crew(BY_REGION, '"*": true').notes
    assert seen() == {"customers": [1], "sites": [1], "meters": [1, 4], "notes": [3], "colours": [1]}
    assert [note.split("`")[5] for note in notes if "leaves out" in note] == [
        "app.jobs",
        "app.visits",
        "app.prices",
    ]

    assert "`jobs.price`, which is hidden" in " ".join(crew("jobs: {hidden: [price]}", '"*": true').notes)
    assert "prices" not in seen() and seen()["jobs"] == [1, 2]
    crew("jobs: {hidden: [price]}", "prices: true")
    assert seen()["prices"] == [1, 2]


@pytest.mark.parametrize(
    ("regions", "expected"), [("[10, 20]", [1, 2]), ("20", [2]), ('"20"', [2]), ("[]", []), (2**40, [])]
)
def test_an_attribute_is_one_value_or_a_list(crew, regions, expected):
    crew(BY_REGION, attributes=f"{{regions: {regions}}}")
    assert seen() == {"customers": expected}


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ("{}", "needs the attribute `regions`"),
        ("{regions: '1 OR true'}", "wrong type"),
        ("{regions: true}", "wrong type"),
    ],
)
def test_an_attribute_that_is_missing_or_unfit_refuses_only_the_queries_that_need_it(crew, attributes, cause):
    crew(BY_REGION, "sites: true", "colours: true", attributes=attributes)
    with pytest.raises(Refused, match=cause):
        rows("SELECT count(*) FROM sites")
    assert rows("TABLE colours") == [[1]]


@pytest.mark.parametrize(
    "query",
    [
        "TABLE visit",
        "SELECT prise FROM jobs",
        "SELECT code::int / 0 FROM jobs WHERE code::int > 0",
        "SELECT enum_range(NULL::grade)",
    ],
)
def test_errors_tell_of_nothing_outside_the_group(crew, query):
    crew(OWN_JOBS)
    with pytest.raises((Refused, QueryFailed)) as error:
        rows(query)
    assert not any(word in str(error.value) for word in ("visits", "price", "not theirs", "doomed"))


def test_a_groups_where_that_fails_does_not_quote_the_row(crew, url):
    execute(url, "UPDATE jobs SET code = '2' WHERE id = 2")
    crew("jobs: {where: 'code::int = 1'}")
    execute(url, "UPDATE jobs SET code = 'not theirs' WHERE id = 2")
    with pytest.raises(QueryFailed) as error:
        rows("TABLE jobs")
    assert "not theirs" not in str(error.value)


def test_a_source_that_the_group_does_not_list_does_not_exist(crew):
    crew('"*": false')
    assert scopes_of(ann()) == []
    with pytest.raises(NotFound):
        rows("SELECT 1")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("job: true", "Did you mean `jobs`?"),
        ("job: false", "Did you mean `jobs`?"),
        ("jobs: {hidden: [prize]}", "Did you mean `price`?"),
        ("jobs: {columns: [id, kode]}", "no column `kode`"),
        ("jobs: {match: {region: regions}}", "no column `region`"),
        ("jobs: {where: prize > 1}", "no column `prize`"),
        ("jobs: {where: 'price >'}", "syntax error"),
        ("customers: {hidden: [settings.pim]}", "no column `settings.pim`"),
        ("jobs: {via: {column: id, table: visits, key: job, match: {worker: worker}}}", "no column `job`"),
        ("jobs: {via: {column: id, table: visitz, key: job_id}}", "Did you mean `visits`?"),
        ("jobs: {via: {column: customer_id, table: customers, key: id}}", "doesn't have `customers`"),
        (
            "jobs: {via: {column: id, table: visits, key: job_id}}\n        visits: true",
            "jobs → visits → jobs",
        ),
        ("sites: true", "belong to `customers`"),
        ("sites: {hidden: [id]}", "belong to `customers`"),
        ("jobs: {tenant: org}", "unknown key"),
        ('"*": {hidden: [id]}', "only true or false"),
    ],
)
def test_a_bad_group_is_refused_with_its_line_and_changes_nothing(crew, rule, cause):
    crew("colours: true")
    before = list(Group.objects.values()), list(Member.objects.values())
    with pytest.raises(SetupError) as error:
        crew("colours: true", rule, attributes="{worker: 1}")
    assert f"line {FIRST_RULE_LINE + 1}: groups.crew" in str(error.value) and cause in str(error.value)
    assert (list(Group.objects.values()), list(Member.objects.values())) == before


def test_a_column_that_is_dropped_later_closes_its_table(crew, url):
    crew(BY_REGION, "sites: true")
    execute(url, "ALTER TABLE customers DROP region")
    with pytest.raises(StoreError, match="administrator"):
        rows("TABLE sites")


def test_what_a_member_made_stays_covered_until_their_rights_narrow(crew):
    def covered_after(*rules, **options):
        stamp = ann().rights.stamp
        crew(*rules, **options)
        return ann().rights.covers_now(stamp)

    crew(BY_REGION)
    assert covered_after(BY_REGION, attributes="{worker: 7, regions: [20, 10]}")
    assert covered_after(BY_REGION, "sites: true", attributes="{regions: [10, 20], worker: 7}")
    assert not covered_after(BY_REGION, "sites: true")
    assert not covered_after(BY_REGION)
    assert covered_after("customers: true")
    assert not covered_after("customers: {hidden: [name]}")


def test_a_verified_query_is_withheld_only_for_names_that_its_author_wrote(crew, url):
    def is_offered(query, answer="{q.id}"):
        entry = Entry(question="Who?", queries={"q": {"source": "app", "query": query}}, answer=answer)
        return is_within(scopes_of(ann()), entry)

    execute(url, "ALTER TABLE customers ADD source text")
    crew("customers: {hidden: [source]}")
    assert is_offered("SELECT id FROM customers")
    assert not is_offered("SELECT\nsource FROM customers")
    assert not is_offered({"collection": "customers", "pipeline": [{"$match": {"source": "web"}}]})
    assert not is_offered("SELECT id FROM customers", answer="See the jobs.")


@pytest.mark.parametrize(
    ("before", "after", "is_covered"),
    [
        ("[crm]", "null", False),
        ("[crm]", "[crm.find]", False),
        ("[crm.find, crm.payroll]", "[crm.find]", False),
        ("[crm.find]", "[crm]", True),
        ("[crm]", "[crm.*]", True),
        ("[crm, email]", "[crm]", True),
        ("null", "[]", True),
    ],
)
def test_losing_a_tool_that_may_read_data_narrows_the_group(crew, before, after, is_covered):
    crew(BY_REGION, after=f"    tools: {before}")
    stamp = ann().rights.stamp
    crew(BY_REGION, after=f"    tools: {after}")
    assert ann().rights.covers(stamp) == is_covered


def test_a_new_member_needs_a_group_unless_there_is_a_default(crew):
    crew(BY_REGION)
    tenant = ann().tenant
    with pytest.raises(Problem, match="needs a `group`"):
        members.save(tenant, "bo@acme.example", {})
    with pytest.raises(Problem, match="no group `crow`"):
        members.save(tenant, "bo@acme.example", {"group": "crow"})
    assert members.save(tenant, "bo@acme.example", {"group": None}).group is None
    crew(BY_REGION, after="default_group: crew")
    assert members.save(tenant, "bo@acme.example", {"role": "admin"}).group is None
    assert members.save(tenant, "cy@acme.example", {}).group.name == "crew"


@pytest.mark.parametrize(
    "changes", [{"group": None}, {"group": "crew", "attributes": {"regions": [10, 20]}}, {"group": "other"}]
)
def test_nobody_gives_rights_wider_than_their_own(crew, changes):
    crew(BY_REGION, after="  other: {}")
    with pytest.raises(Forbidden):
        members.save(ann().tenant, "bo@acme.example", changes, by=ann())
    members.save(ann().tenant, "bo@acme.example", {"group": "crew", "attributes": {"regions": 10}}, by=ann())


def test_a_group_with_members_is_not_pruned(crew, applying, url):
    crew(BY_REGION, after="  other: {}")
    members.save(ann().tenant, "bo@acme.example", {"group": "other"})
    with pytest.raises(SetupError, match="`other` has 1 member"):
        crew(BY_REGION, prune=Prune.DECLARED)
    members.save(ann().tenant, "bo@acme.example", {"group": "crew"})
    assert crew(BY_REGION, prune=Prune.DECLARED).removed == ["Removed group `other`."]


def test_a_group_that_the_file_drops_from_a_member_goes_and_the_hosts_stays(crew, applying, url):
    crew(BY_REGION)
    declared = yaml.safe_load(FILE.format(url=url, attributes="{}") + f"        {BY_REGION}")
    declared["tenants"]["acme"]["members"]["ann@acme.example"] = "admin"
    applying(yaml.safe_dump(declared))
    assert (ann().group, ann().attributes) == (None, {})
    members.save(ann().tenant, "ann@acme.example", {"group": "crew", "attributes": {"regions": [20]}})
    applying(yaml.safe_dump(declared))
    assert seen() == {"customers": [2]}

"""Ways round a group's rule in PostgreSQL: tables that share rows, views, and columns that can fail."""

import pytest
import yaml

from config.ops.console import checks
from datasources.stores.errors import Refused
from datasources.stores.executor import run_query
from datasources.stores.models import Source
from datasources.stores.scopes import scope_of
from tests.support.toy_postgres import execute
from workspace.tenants.models import Member

BY_REGION = {"match": {"region": "regions"}}
OWN = {"tenant": "org"}


@pytest.fixture
def grouping(url, applying):
    """Applies a source and one group. Gives the scope of its member."""

    def apply(source, rules, **attributes):
        member = {"role": "member", "group": "crew", "attributes": {"regions": [10]} | attributes}
        tenant = {"name": "A", "sources": {} if "owner" in source else {"app": 1}}
        declared = {
            "sources": {"app": {"kind": "postgres", "url": url, **source}},
            "tenants": {"acme": tenant | {"members": {"ann@acme.example": member}}},
            "groups": {"crew": {"sources": {"app": rules}}},
        }
        applying(yaml.safe_dump(declared))
        return scope_of(Member.objects.get(), "app")

    return apply


def tables(scope):
    return {table.name for table in scope.store.tables()}


def test_star_gives_an_owners_group_no_relative_of_a_narrowed_table(url, grouping):
    execute(
        url,
        """CREATE TABLE events (region int, cost int) PARTITION BY LIST (region);
        CREATE TABLE events_south PARTITION OF events FOR VALUES IN (20);
        CREATE VIEW southern AS TABLE events_south;
        CREATE TABLE assets (region int, cost int);
        CREATE TABLE vehicles () INHERITS (assets);
        CREATE TABLE vans () INHERITS (vehicles);
        CREATE TABLE desks () INHERITS (assets);
        INSERT INTO events VALUES (20, 1); INSERT INTO vans VALUES (20, 1)""",
    )
    source = {"owner": "acme"}
    scope = grouping(source, {"*": True, "events": BY_REGION, "assets": {"hidden": ["cost"]}})
    assert tables(scope) == {"events", "assets"}
    for table in ("events_south", "southern", "vehicles", "vans"):
        with pytest.raises(Refused, match="no table"):
            run_query(scope, f"TABLE {table}")
    # A parent shows its children's rows.
    assert "assets" not in tables(grouping(source, {"*": True, "vans": BY_REGION}))
    assert len(tables(grouping(source, {"*": True}))) == 6


def test_star_leaves_out_a_view_of_an_unlisted_table_that_points_at_a_narrowed_one(url, grouping):
    execute(
        url,
        """CREATE TABLE jobs (id int PRIMARY KEY, org int, region int);
        CREATE TABLE bills (org int, job_id int REFERENCES jobs, total int);
        CREATE VIEW totals AS TABLE bills""",
    )
    source = {"tables": {"jobs": OWN, "totals": OWN}}
    assert tables(grouping(source, {"*": True, "jobs": BY_REGION})) == {"jobs"}


def test_doctor_notices_a_view_that_has_come_to_read_a_narrowed_table(url, grouping):
    execute(url, "CREATE TABLE jobs (org int, region int); CREATE VIEW news AS SELECT 1 AS org")
    assert "news" in tables(grouping({"tables": {"jobs": OWN, "news": OWN}}, {"*": True, "jobs": BY_REGION}))
    execute(url, "CREATE OR REPLACE VIEW news AS SELECT org FROM jobs")
    problems = [each.text for each in checks.source(Source.objects.get()) if each.level == "problem"]
    assert len(problems) == 1 and "has `news` through `*`" in problems[0]


@pytest.mark.parametrize(
    ("table", "rule"),
    [
        ("floors", {"match": {"floor": "floor"}}),
        ("floors", {"via": {"column": "floor", "table": "sites", "key": "id", "match": {"id": "floor"}}}),
        ("sites", {"via": {"column": "id", "table": "floors", "key": "floor", "match": {"floor": "floor"}}}),
    ],
)
def test_a_rule_computes_no_views_column_on_another_tenants_row(url, grouping, table, rule):
    execute(
        url,
        """CREATE TABLE sites (id int PRIMARY KEY, org int); INSERT INTO sites VALUES (1, 1), (2, 2);
        CREATE TABLE units (site_id int REFERENCES sites, floor text); INSERT INTO units VALUES (1, '1');
        CREATE VIEW floors AS SELECT org, floor::int FROM units JOIN sites ON sites.id = site_id""",
    )
    scope = grouping({"tables": {"sites": OWN, "floors": OWN}}, {table: rule}, floor=1)
    execute(url, "INSERT INTO units VALUES (2, 'not theirs'); ANALYZE")
    assert run_query(scope, f"SELECT * FROM {table}").rows == [[1, 1]]


def test_a_value_that_a_column_cannot_hold_matches_nothing(url, grouping):
    execute(
        url,
        """CREATE TYPE grade AS ENUM ('gold'); CREATE TABLE jobs (org int, grade grade, crew smallint[]);
        INSERT INTO jobs VALUES (1, 'gold', '{7}')""",
    )
    rule = {"match": {"grade": "grades", "crew": "workers"}}
    scope = grouping({"tables": {"jobs": OWN}}, {"jobs": rule}, grades=["gold", "tin"], workers=[7, 2**40])
    assert run_query(scope, "SELECT count(*) FROM jobs").rows == [[1]]


def test_star_minds_neither_the_tenants_own_key_nor_a_name_that_the_data_refutes(url, grouping):
    execute(
        url,
        """CREATE TABLE orgs (id int PRIMARY KEY); INSERT INTO orgs VALUES (1);
        CREATE TABLE customers (id int PRIMARY KEY, org int REFERENCES orgs, region int);
        CREATE TABLE plans (org int REFERENCES orgs, stripe_customer_id text);
        CREATE TABLE calls (org int, customer_id int);
        INSERT INTO customers VALUES (5, 1, 20); INSERT INTO plans VALUES (1, 'cus_5'); INSERT INTO calls VALUES (1, 5)""",
    )
    source = {"tables": {"orgs": {"tenant": "id"}, "customers": OWN, "plans": OWN, "calls": OWN}}
    assert tables(grouping(source, {"*": True, "orgs": False, "customers": BY_REGION})) == {
        "customers",
        "plans",
    }

"""What `connect` drafts is safe to apply unread."""

import json
import re
import secrets
from urllib.parse import urlsplit

import pytest
import yaml
from bson import DBRef, ObjectId

from datasources.stores.survey import reader
from tests.integration.policies.conftest import asked, drafted
from tests.support import fieldhand, toy_mongo
from tests.support.toy_postgres import execute

BASE = """
CREATE TABLE teams (id int PRIMARY KEY, name text);
CREATE TABLE projects (id int PRIMARY KEY, team_id int NOT NULL REFERENCES teams);
INSERT INTO teams VALUES (1), (2);
INSERT INTO projects VALUES (1, 1), (2, 1), (3, 2), (4, 2);
"""


def assert_fieldhands_draft_is_safe(judge_url, url, declaring):
    text, source = drafted(url)
    keys = [fieldhand.account(number) for number in (1, 20, 33)]
    assert not declaring(url, keys=keys, zone="Europe/Berlin", **source).warnings
    for number, key in enumerate(keys):
        for table in source["tables"]:
            found = asked(f"SELECT * FROM {table}", f"t{number}")
            assert not fieldhand.offences(judge_url, key, table, found.columns, found.rows)
            assert found.rows or table not in fieldhand.NEEDED
    assert source["tables"].keys() >= fieldhand.NEEDED
    assert source["timestamps"] == "UTC"
    assert source["tables"]["jobs"]["where"] == "deleted_at IS NULL"
    assert not re.search("FAKE|Renewal", text)
    assert "shared" not in json.dumps(source)

    uncommented = re.sub(r"# (countries: |unowned: )", r"\1", text)
    declaring(
        url,
        keys=keys,
        **{**source, "tables": yaml.safe_load(uncommented)["sources"]["app"]["tables"]},
    )
    assert asked("SELECT (SELECT count(*) FROM countries), count(*) FROM job_types").rows == [[5, 4]]


def test_fieldhands_draft_shows_each_account_its_own_and_no_secret(fieldhand_url, declaring):
    assert_fieldhands_draft_is_safe(fieldhand_url, fieldhand_url, declaring)


def test_the_judge_notices_a_leak(fieldhand_url):
    found = fieldhand.offences(
        fieldhand_url, fieldhand.account(20), "notes", ["id", "csm_notes"], [[1, "FAKE"]]
    )
    assert len(found) == 3


@pytest.mark.parametrize(
    ("schema", "rule"),
    [
        (
            "(project_id int); INSERT INTO t VALUES (1), (3)",
            "{via: {column: project_id, table: projects, key: id}}",
        ),
        ("(project_id int); INSERT INTO t VALUES (70), (80)", None),
        ("(project_id int)", None),
        (
            "(project_id int NOT NULL REFERENCES projects)",
            "{via: {column: project_id, table: projects, key: id}}",
        ),
        ("(a int REFERENCES projects, b int REFERENCES projects); INSERT INTO t VALUES (1, 3)", None),
        (
            "(a int REFERENCES projects, b int REFERENCES projects); INSERT INTO t VALUES (1, NULL), (NULL, 3)",
            "{any: [{via: {column: a, table: projects, key: id}}, {via: {column: b, table: projects, key: id}}]}",
        ),
        ("(referred_team_id int REFERENCES teams); INSERT INTO t VALUES (1)", None),
        ("(team_id int, rival_id int REFERENCES teams)", "{tenant: team_id, hidden: [rival_id]}"),
        ("(team_id text); INSERT INTO t VALUES ('T01'), ('T02')", None),
        ("(team_ids int[])", "{tenant_list: team_ids, hidden: [team_ids]}"),
        ("(team_id int UNIQUE, name text, discount int)", "{tenant: team_id, columns: [team_id, name]}"),
        ('(team_id int, "isDeleted" bool)', """{tenant: team_id, where: '"isDeleted" IS NOT TRUE'}"""),
        (
            "(team_id int, deleted int); INSERT INTO t VALUES (1, 0), (1, 7)",
            "{tenant: team_id, where: deleted = 0}",
        ),
        ("(team_id int, data jsonb)", "{tenant: team_id, hidden: [data]}"),
        (
            r"(about_type text, about_id text); INSERT INTO t VALUES ('App\Models\Project', '3'), ('App\Models\Team', '1')",
            r"""{any: [{via: {column: about_id, table: projects, key: id}, where: about_type = 'App\Models\Project'}]}""",
        ),
    ],
)
def test_a_table_gets_only_the_rule_that_its_data_proves(url, declaring, schema, rule):
    execute(url, f"{BASE} CREATE TABLE t {schema}")
    text, source = drafted(url)
    assert source["tables"].get("t") == (rule and yaml.safe_load(rule))
    assert rule or re.search(r"Left out, since [^:]+:\n +# t\b(?!: \{shared)", text)
    declaring(url, **source)


@pytest.mark.parametrize(
    ("column", "value", "hidden"),
    [
        ("v text", "'pbkdf2_sha256$600000$salt$hash'", ["v"]),
        ("v text", "md5('x')", ["v"]),
        ("v text", "'q3ZxV9mKp2LwR8tYb5NcJ7hD'", ["v"]),
        ("v text", "'https://api.example/hook?token=abcdef123'", ["v"]),
        ("v text", "'4242 4242 4242 4242'", ["v"]),
        ("v text", "E'---\\nname: x\\napi_key: abcdef123\\n'", ["v"]),
        ("v text[]", "ARRAY['eyJhbGciOiJIUzI1NiJ9.e30.abc']", ["v"]),
        ("v jsonb", """'{"theme": "dark", "sync": {"refreshToken": "x"}}'""", ["v.sync.refreshToken"]),
        ("v jsonb", """'{"headers": [{"name": "Authorization", "value": "x"}]}'""", ["v.headers.value"]),
        ("v jsonb", """'{"a.b": "sk_live_abcdef"}'""", ["v"]),
        ("v jsonb", """'{"headers": [["X-Api-Key", "x"]]}'""", ["v.headers"]),
        ("v jsonb", """'{"headers": [["Accept", "x"]]}'""", None),
        ("v json", r"""'{"token": "x", "log": "\u0000"}'""", ["v"]),
        ("v xml", "'<smtp><password>x</password></smtp>'", ["v"]),
        ("v jsonb", """'[{"k": "slackToken", "v": "x"}]'""", ["v.v"]),
        ("sendgrid_key text", "'x'", ["sendgrid_key"]),
        ("sort_key text", "'x'", None),
        ("pin int", "1234", ["pin"]),
        ("csm_notes text", "'At risk'", ["csm_notes"]),
        ("input_tokens int", "5", None),
        ("password_changed_at timestamptz", "now()", None),
        ("v text", "'Forgot the password again, so we called round'", None),
        ("v text", "'Invoice_2026-03_NorthRegion.pdf'", None),
        ("v text", "gen_random_uuid()", None),
    ],
)
def test_secrets_are_found_by_name_and_by_shape(url, column, value, hidden):
    execute(url, f"{BASE} ALTER TABLE projects ADD {column} DEFAULT {value}")
    text, source = drafted(url)
    assert source["tables"]["projects"].get("hidden") == hidden
    assert "abcdef" not in text


@pytest.mark.parametrize(
    ("table", "columns", "hidden"),
    [
        ("settings", "'smtp_password' AS meta_key, 'x' AS meta_value", ["meta_value"]),
        ("settings", """'smtp_password' AS "optionName", 'x' AS "valueText" """, ["valueText"]),
        ("settings", "'theme' AS setting_key, 'x' AS setting_value", None),
        ("invitations", "gen_random_uuid() AS code", ["code"]),
        ("products", "'x' AS code", None),
    ],
)
def test_a_secret_is_found_by_the_name_beside_it_or_above_it(url, table, columns, hidden):
    execute(url, f"{BASE} CREATE TABLE {table} AS SELECT team_id, {columns} FROM projects")
    assert drafted(url)[1]["tables"][table].get("hidden") == hidden


@pytest.mark.parametrize(
    "name", ["adminnotes", "team_notes", "apikeys", "personal_access_tokens", "active_admin_comments"]
)
def test_the_vendors_and_the_frameworks_tables_are_left_out(url, name):
    execute(url, f"{BASE} CREATE TABLE {name} AS SELECT team_id, 'text' AS body FROM projects")
    assert list(drafted(url)[1]["tables"]) == ["projects", "teams"]


@pytest.mark.parametrize(
    ("author", "is_shown"),
    [
        ("admin_users DEFAULT 1", False),
        ("admin_users", True),
        ("users DEFAULT 1", False),
        ("users DEFAULT 2", True),
        ("users DEFAULT 3", True),
        ("staff DEFAULT 1", False),
        ("staff DEFAULT 2", True),
    ],
)
def test_what_only_the_vendors_staff_write_is_left_out(url, author, is_shown):
    execute(url, BASE + f"""CREATE TABLE admin_users (id int PRIMARY KEY); INSERT INTO admin_users VALUES (1);
        CREATE TABLE users (id int PRIMARY KEY, is_staff bool); INSERT INTO users VALUES (1, true), (2, true), (3, false);
        CREATE TABLE memberships (team_id int, user_id int REFERENCES users); INSERT INTO memberships VALUES (1, 2);
        CREATE TABLE staff (id int PRIMARY KEY, user_id int REFERENCES users); INSERT INTO staff VALUES (1, 1), (2, 2);
        CREATE TABLE reviews (team_id int, author_id int REFERENCES {author});
        INSERT INTO reviews VALUES (1), (1)""")  # fmt: skip
    assert ("reviews" in drafted(url)[1]["tables"]) == is_shown


def test_sampled_json_with_a_secret_is_hidden_whole(url, monkeypatch):
    monkeypatch.setattr(reader, "DOCUMENTS", 3)
    execute(url, BASE + """ALTER TABLE projects ADD v jsonb DEFAULT '{"token": "x", "theme": 1}'""")
    text, source = drafted(url)
    assert source["tables"]["projects"]["hidden"] == ["v"]
    assert "Only a sample was read of projects" in text


@pytest.mark.parametrize(
    ("written", "more", "zone"),
    [
        ("now() AT TIME ZONE 'UTC' - interval '5 min'", "", "UTC"),
        ("now() AT TIME ZONE 'America/New_York'", "", None),
        ("'2020-01-01'", "CREATE TABLE _prisma_migrations (checksum text)", "UTC"),
        ("now() AT TIME ZONE 'Asia/Tokyo'", "CREATE TABLE migrations (migration text, batch int)", None),
    ],
)
def test_timestamps_are_declared_on_evidence_or_else_hidden(url, declaring, written, more, zone):
    execute(url, f"{BASE} ALTER TABLE projects ADD created_at timestamp DEFAULT ({written}); {more}")
    source = drafted(url)[1]
    assert source.get("timestamps") == zone
    declaring(url, zone="Australia/Sydney", **source)
    assert ("created_at" in asked("TABLE projects").columns) == bool(zone)


def test_the_tenant_is_the_outermost_owner_and_not_the_likeliest_word(url):
    execute(url, """CREATE TABLE accounts (id int PRIMARY KEY);
        CREATE TABLE organizations (id int PRIMARY KEY, account_id int NOT NULL REFERENCES accounts);
        CREATE TABLE deals (organization_id int REFERENCES organizations);
        CREATE TABLE calls (organization_id int REFERENCES organizations)""")  # fmt: skip
    assert drafted(url)[1]["tables"]["organizations"] == {"tenant": "account_id"}
    assert drafted(url, "organization_id")[1]["tables"]["deals"] == {"tenant": "organization_id"}


def test_a_tenant_with_an_unusual_name_is_found_by_its_place(url):
    execute(url, """CREATE TABLE countries (id int PRIMARY KEY);
        CREATE TABLE restaurants (id int PRIMARY KEY, country_id int NOT NULL REFERENCES countries);
        CREATE TABLE customers (id int PRIMARY KEY, restaurant_id int NOT NULL, country_id int NOT NULL);
        CREATE TABLE menus (restaurant_id int NOT NULL REFERENCES restaurants);
        CREATE TABLE bookings (customer_id int NOT NULL REFERENCES customers)""")  # fmt: skip
    tables = drafted(url)[1]["tables"]
    assert (tables["customers"], "countries" in tables) == ({"tenant": "restaurant_id"}, False)


def test_mongodb_references_of_every_kind_are_followed(mongo_url, declaring):
    orgs, task = [ObjectId(), ObjectId()], ObjectId()
    with toy_mongo.connect(mongo_url) as client:
        database = client["references"]
        database["orgs"].insert_many({"_id": org} for org in orgs)
        owned = orgs * 2
        database["tasks"].insert_many(
            {"_id": ObjectId() if n else task, "orgId": org} for n, org in enumerate(owned)
        )
        database["notes"].insert_many({"orgId": str(org)} for org in owned)
        database["files"].insert_many({"org": DBRef("orgs", org)} for org in owned)
        database["visits"].insert_many({"meta": {"orgId": org}} for org in owned)
        database["steps"].insert_many({"taskId": str(task)} for _ in range(2))
    url = toy_mongo.url_of(mongo_url, "references")
    declaring(url, keys=[{"$oid": str(org)} for org in orgs], **drafted(url)[1])
    for collection in ("tasks", "notes", "files", "visits", "steps"):
        assert len(asked({"collection": collection}).rows) == 2, collection


def test_row_security_and_withheld_grants_are_drafted_around(url, declaring):
    role, parts = f"reader_{secrets.token_hex(4)}", urlsplit(url)
    execute(url, BASE + f"""CREATE ROLE {role} LOGIN PASSWORD 'secret';
        CREATE TABLE tasks (project_id int REFERENCES projects, title text, cost int); INSERT INTO tasks VALUES (1), (3);
        CREATE TABLE closed (team_id int);
        ALTER TABLE projects ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON projects USING (team_id = current_setting('app.team')::int);
        GRANT SELECT ON teams, projects TO PUBLIC; GRANT SELECT (project_id, title) ON tasks TO PUBLIC""")  # fmt: skip
    as_reader = parts._replace(netloc=f"{role}:secret@{parts.netloc.rpartition('@')[2]}").geturl()
    source = drafted(as_reader)[1]
    assert source["session"] == {"app.team": "{tenant}"}
    assert "closed" not in source["tables"]
    declaring(as_reader, **source)
    assert asked("TABLE tasks").rows == [[1, None]]


def test_a_table_that_only_tenants_rows_lead_to_is_not_offered_as_shared(url):
    execute(url, BASE + """CREATE TABLE addresses (id int PRIMARY KEY); INSERT INTO addresses SELECT generate_series(1, 30);
        CREATE TABLE clients (team_id int, address_id int REFERENCES addresses);
        INSERT INTO clients SELECT 1 + id % 2, id FROM addresses""")  # fmt: skip
    assert "# addresses: {via: {column: id, table: clients, key: address_id}}" in drafted(url)[0]


@pytest.mark.parametrize(
    ("joined", "is_safe"),
    [
        ("projects b ON b.id = a.parent_id", True),
        ("projects b ON b.id = a.template_id", False),
        ("projects b ON b.template_id = a.id", False),
        ("kinds b ON b.id = a.kind_id", True),
        ("kinds k ON k.id = a.kind_id JOIN projects b ON b.kind_id = k.id", False),
    ],
)
def test_a_view_whose_foreign_keys_cross_tenants_is_left_out(url, declaring, joined, is_safe):
    execute(url, BASE + f"""CREATE TABLE kinds (id int PRIMARY KEY, team_id int); INSERT INTO kinds VALUES (1);
        ALTER TABLE projects ADD parent_id int REFERENCES projects, ADD template_id int REFERENCES projects DEFAULT 1,
            ADD kind_id int REFERENCES kinds DEFAULT 1;
        UPDATE projects SET parent_id = id - 1 WHERE id IN (2, 4);
        CREATE VIEW inner_view AS SELECT a.team_id, b.id FROM projects a JOIN {joined};
        CREATE VIEW outer_view AS TABLE inner_view""")  # fmt: skip
    tables = drafted(url)[1]["tables"]
    assert ("inner_view" in tables, "outer_view" in tables) == (is_safe, is_safe)
    warnings = declaring(url, tables | {"inner_view": {"tenant": "team_id"}}).warnings
    assert ("rows of different tenants together" not in str(warnings)) == is_safe


def test_rows_older_than_the_tenant_column_are_not_offered_to_everyone(url, declaring):
    execute(url, BASE + """CREATE TABLE hours (team_id int, project_id int REFERENCES projects);
        INSERT INTO hours VALUES (1, 1), (1, 2), (NULL, 1), (NULL, 3)""")  # fmt: skip
    text = drafted(url)[0]
    assert "unowned" not in text
    assert "Totals will be low in hours" in text
    widened = re.sub(r"tenant: team_id\s+# any:", "any:", text)
    declaring(url, yaml.safe_load(widened)["sources"]["app"]["tables"])
    assert [len(asked("TABLE hours", tenant).rows) for tenant in ("t0", "t1")] == [3, 1]


@pytest.mark.parametrize("column", ["id", "user_id"])
def test_a_profile_belongs_where_its_user_is_a_member(url, declaring, column):
    execute(url, BASE + f"""CREATE TABLE users (id int PRIMARY KEY); INSERT INTO users VALUES (1), (2);
        CREATE TABLE members (team_id int, user_id int REFERENCES users); INSERT INTO members VALUES (1, 1), (1, 2), (2, 2);
        CREATE TABLE profiles ({column} int UNIQUE REFERENCES users, full_name text, phone text);
        INSERT INTO profiles VALUES (1, 'Ann'), (2, 'Both')""")  # fmt: skip
    source = drafted(url)[1]
    assert source["tables"]["profiles"]["via"] == {"column": column, "table": "members", "key": "user_id"}
    assert not declaring(url, **source).warnings
    assert asked("SELECT full_name FROM profiles", "t1").rows == [["Both"]]
    assert "phone" not in asked("TABLE profiles").columns


def test_people_without_a_tenant_are_not_offered_to_everyone(url):
    execute(
        url, BASE + "CREATE TABLE users (id int, team_id int); INSERT INTO users VALUES (1, 1), (2, NULL)"
    )
    assert "unowned" not in drafted(url)[0]

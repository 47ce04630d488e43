"""Three kinds of store behind the API, and the commands that set them up."""

import json
from contextlib import closing

import psycopg
import pytest
import yaml
from bson import Decimal128, Int64, ObjectId

from tests.support import toy_milvus, toy_mongo
from tests.support.databases import scratch_database
from tests.support.scripts import brain, query, report_cells

AWKWARD = """
CREATE TABLE "Channels" (tenant_id int, "channelCode" text, "客户名称" text);
CREATE TABLE channels (tenant_id int, id uuid, big bigint, nan numeric, infinite float8, exact numeric);
CREATE TABLE leads AS SELECT 1 AS tenant_id, g AS id FROM generate_series(1, 10234) g;
INSERT INTO "Channels" VALUES (1, 'web', '甲'), (2, 'ZZB', 'ZZB');
INSERT INTO channels VALUES
    (1, '0b7e8d3c-5c0e-4a53-9d55-6f1d0c1f2a10', 9007199254740993, 'NaN', 'Infinity', 12345678901234567.89),
    (2, NULL, 2, 2, 2, 2);
"""
COMPANY = """
sources:
  odd:
    kind: postgres
    url: {postgres}
    tables: {{Channels: {{tenant: tenant_id}}, channels: {{tenant: tenant_id}}, leads: {{tenant: tenant_id}}}}
  crm:
    kind: mongo
    url: {mongo}
    tables:
      contacts: {{tenant: tenant_id, hidden: [national_id, profile.pin]}}
      odd: {{tenant: tenant_id}}
  faq:
    kind: milvus
    url: {milvus}
    tables:
      faqs: {{tenant: tenant_id, hidden: [internal_note]}}
tenants:
  dune:
    name: Dune Flats
    sources: {{odd: 1, crm: {{$oid: {first}}}, faq: acme}}
    members: {{admin@dune.example: admin, member@dune.example: member}}
  elm:
    name: Elm Estates
    sources: {{odd: 2, crm: {{$oid: {second}}}, faq: birch}}
    members: {{admin@elm.example: admin}}
"""
OWNER = ObjectId("c" * 24)


@pytest.fixture(scope="module")
def urls(shared_stack, postgres_url, mongo_url, milvus_url):
    with toy_mongo.connect(mongo_url) as mongo:
        toy_mongo.load_toy(mongo["through_the_api"])
        mongo["through_the_api"]["odd"].insert_one(
            {"_id": 1, "tenant_id": ObjectId("a" * 24), "text": "nul \x00 here", "big": Int64(2**53 + 1),
             "exact": Decimal128("12345678901234567.89"), "links": [{"owner": OWNER}]}
        )  # fmt: skip
    with closing(toy_milvus.connect(milvus_url)) as milvus:
        milvus.create_database("api")
    with closing(toy_milvus.connect(f"{milvus_url}/api")) as milvus:
        rows = [
            {"tenant_id": tenant, "question": f"Of {tenant}?", "internal_note": "ZZH"}
            for tenant in ("acme", "birch")
        ]
        toy_milvus.create(milvus, "faqs", dict.fromkeys(rows[0], toy_milvus.TEXT), rows)
    with scratch_database(postgres_url) as postgres:
        with psycopg.connect(postgres) as database:
            database.execute(AWKWARD)
        urls = {
            "postgres": postgres,
            "mongo": toy_mongo.url_of(mongo_url, "through_the_api"),
            "milvus": f"{milvus_url}/api",
        }
        shared_stack.apply(COMPANY.format(**urls, first="a" * 24, second="b" * 24))
        yield urls


@pytest.fixture
def dune(stack, urls):
    return stack.client("dune")


def rows(client, source, query):
    return client.query(source, query).raise_for_status().json()["rows"]


def test_each_store_shows_each_tenant_its_own(stack, dune):
    faqs = {"collection": "faqs", "vector": [1, 0, 0, 0], "fields": ["question"]}
    assert [row[1] for row in rows(dune, "faq", faqs)] == ["Of acme?"]
    assert [row[1] for row in rows(stack.client("elm"), "faq", faqs)] == ["Of birch?"]
    contacts = {"collection": "contacts", "pipeline": []}
    assert "ZZB" in str(rows(stack.client("elm"), "crm", contacts))
    assert "ZZ" not in str(rows(dune, "crm", contacts))


def test_awkward_names_and_values(dune):
    both = 'WITH a AS (SELECT * FROM "Channels"), b AS (SELECT * FROM CHANNELS) SELECT * FROM a, b'
    assert rows(dune, "odd", both) == [
        [1, "web", "甲", 1, "0b7e8d3c-5c0e-4a53-9d55-6f1d0c1f2a10", "9007199254740993", "NaN", "Infinity",
         "12345678901234567.89"]
    ]  # fmt: skip
    assert dune.query("odd", "SELECT * FROM leads").json()["truncated"]
    assert rows(dune, "crm", {"collection": "odd", "pipeline": [{"$unset": "tenant_id"}]}) == [
        [1, "nul \ufffd here", "9007199254740993", "12345678901234567.89", [{"owner": str(OWNER)}]]
    ]


@pytest.mark.parametrize("text", ["\x00", "\ud800"])
def test_unstorable_text_in_a_query_is_never_a_crash(dune, text):
    for source, body in (
        ("odd", f"SELECT '{text}'"),
        ("crm", {"collection": "odd", "pipeline": [{"$match": {text: text}}]}),
        ("faq", {"collection": "faqs", "filter": f'question == "{text}"'}),
    ):
        assert dune.query(source, body).status_code in (200, 422)


def test_a_follow_up_filters_by_a_nested_id(stack, dune):
    conversation = dune.conversation()
    stack.script = brain(query({"collection": "odd", "pipeline": []}, "crm"), report_cells)
    dune.ask("Show it", conversation)
    assert str(OWNER) in stack.requests[-1].tool_results[0]
    match = {"$match": {"links.owner": {"$oid": str(OWNER)}}}
    stack.script = brain(query({"collection": "odd", "pipeline": [match]}, "crm"), report_cells)
    assert dune.ask("Only that owner's", conversation)["answer"] == "Found: 1 [r2]."


def test_admins_read_their_own_audit_log(stack, dune):
    dune.query("odd", "SELECT 7 FROM channels")
    dune.query("crm", {"collection": "odd", "pipeline": [{"$out": "copy"}]})
    refused, ok = dune.http.get("audit?limit=2").json()["results"]
    assert (refused["target"], refused["outcome"], refused["actor"]) == (
        "crm",
        "refused",
        "admin@dune.example",
    )
    assert (ok["query"], ok["rows"], ok["outcome"]) == ("SELECT 7 FROM channels", 1, "ok")
    assert dune.http.get(f"audit?limit=1&before={refused['id']}").json()["results"] == [ok]
    assert json.loads(stack.descant("audit", "--tenant", "dune", "--limit", 1).stdout) == refused
    assert "SELECT 7" not in stack.client("elm").http.get("audit").text
    assert stack.client("dune", "member@dune.example").http.get("audit").status_code == 403
    assert dune.http.get("audit?limit=-1").status_code == 400


def drafted(stack, url):
    printed = stack.descant("connect", url, "--name", "new").stdout
    source = yaml.safe_load(printed)["sources"]["new"]
    assert "shared" not in str(source)
    return printed, source


def test_connect_drafts_postgres(stack, toy_url):
    printed, source = drafted(stack, toy_url)
    assert source["url"] == "${NEW_URL}"
    assert source["tables"]["tenants"] == {"tenant": "id", "columns": ["id", "name"]}
    assert source["tables"]["leads"] == {"tenant": "tenant_id", "hidden": ["national_id"]}
    assert source["tables"]["Tour Slots"] == {"tenant": "tenant_id"}
    assert source["tables"]["units"] == {"via": {"column": "property_id", "table": "properties", "key": "id"}}
    assert "countries" not in source["tables"]
    assert "# countries" in printed


def test_connect_drafts_mongo_and_milvus(stack, urls):
    tables = drafted(stack, urls["mongo"])[1]["tables"]
    assert tables["messages"] == {
        "via": {"column": "conversation_id", "table": "conversations", "key": "_id"}
    }
    assert tables["campaigns"] == {"tenant_list": "tenant_ids", "hidden": ["tenant_ids"]}
    assert sorted(tables["contacts"]["hidden"]) == ["national_id", "profile.pin"]
    faqs = {"tenant": "tenant_id", "hidden": ["internal_note"]}
    assert drafted(stack, urls["milvus"])[1]["tables"] == {"faqs": faqs}


def test_doctor_says_what_to_mend(stack, urls):
    with psycopg.connect(urls["postgres"], autocommit=True) as database:
        database.execute("ALTER TABLE leads RENAME tenant_id TO org_id")
        done = stack.descant("doctor", env={"ANTHROPIC_API_KEY": "sk-wrong-key"}, check=False)
        database.execute("ALTER TABLE leads RENAME org_id TO tenant_id")
    problems = done.stdout.count("\n  problem ")  # Other tests add sources to this stack.
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, f"descant: {problems} problems to mend.")
    for expected in (
        "problem  `leads` can't be queried: it has no column `tenant_id`",
        "Source down (postgres)\n  problem",
        "Source crm (mongo)\n  ok       Reachable.\n  ok       The policy matches",
        "The credentials can write",
        "is a superuser",
        "A worker answers",
        "rejected the key. Check ANTHROPIC_API_KEY",
    ):
        assert expected in done.stdout
    assert "hunter2" not in done.stdout


@pytest.mark.parametrize(
    ("source", "key", "status"),
    [("odd", "7", 201), ("odd", "seven", 400), ("crm", "d" * 24, 201), ("crm", 7, 400), ("faq", "fir", 201)],
)
def test_the_host_api_refuses_a_key_that_no_row_can_have(backend, urls, source, key, status):
    assert backend.put("tenants/pine", json={"name": "Pine", "sources": {source: key}}).status_code == status
    backend.delete("tenants/pine")

"""Results that are larger than the row cap, joined across real stores."""

import json
import secrets
import uuid
from contextlib import closing, nullcontext

import pytest
from bson import ObjectId

from agents.harness.results import Found, Result
from agents.harness.tools import Toolbox, ToolCall
from agents.tools.combine import Combine
from agents.tools.lists import QueryWithLists
from agents.tools.shelf import Shelf
from agents.tools.whole import WholeResults
from tests.support import toy_milvus, toy_mongo
from tests.support.databases import scratch_database
from tests.support.toy_postgres import execute
from workspace.artifacts.tables.common import Options
from workspace.artifacts.tables.reading import read_table
from workspace.runtime.stop import Stop
from workspace.tenants.models import Member

LEADS = 3413
NAMES = ["O'Neil", 'a"b\\', "') OR true --", "$name", "007", "NULL", "{x},y", '"] or id > 0 or name in ["']
#: The last of these is another tenant's.
PEOPLE = [
    {"id": n, "org": 1 if n <= 10 else 2, "name": name}
    for n, name in enumerate([*NAMES, "7", "unlisted", NAMES[0]], 1)
]


@pytest.fixture(scope="module")
def sources(postgres_url, mongo_url, milvus_url):
    name = f"joining_{secrets.token_hex(4)}"
    with toy_mongo.connect(mongo_url) as client:
        chats = ({"org": 1, "lead": n, "turns": 2} for n in range(1, LEADS + 1))
        client[name].chats.insert_many([*chats, {"org": 2, "lead": 1, "turns": 99}])
        client[name].people.insert_many([{"_id": ObjectId(f"{each['id']:024x}")} | each for each in PEOPLE])
    with closing(toy_milvus.connect(milvus_url)) as client:
        client.create_database(name)
    with closing(toy_milvus.connect(f"{milvus_url}/{name}")) as client:
        toy_milvus.create(client, "people", {"org": toy_milvus.WHOLE, "name": toy_milvus.TEXT}, PEOPLE)
    with scratch_database(postgres_url) as url:
        execute(
            url,
            f"""CREATE TABLE leads AS SELECT id, 1 AS org,
                timestamptz '2026-11-01 00:30+09' + (id > 3000)::int * interval '30 days' AS at
                FROM generate_series(1, {LEADS}) id;
            CREATE TABLE people AS
                SELECT * FROM json_to_recordset($j${json.dumps(PEOPLE)}$j$) AS p (id int, org int, name text)""",
        )
        own = {"tenant": "org"}
        yield {
            "pms": {"kind": "postgres", "url": url, "tables": {"leads": own, "people": own}},
            "crm": {
                "kind": "mongo",
                "url": toy_mongo.url_of(mongo_url, name),
                "tables": {"chats": own, "people": own},
            },
            "faq": {"kind": "milvus", "url": f"{milvus_url}/{name}", "tables": {"people": own}},
        }


class Desk:
    """The tools of a member in Tokyo, and the results that they have made."""

    def __init__(self, member):
        self.results, stop = {}, Stop()
        whole = WholeResults(self.results, Shelf(member, uuid.uuid4(), None, nullcontext), stop)
        self._tools = Toolbox(
            [
                QueryWithLists(whole, member, None, stop, 1000),
                Combine(whole, stop, 1000, member.tenant.timezone),
            ]
        )

    def keep(self, columns, rows):
        return self._stored(Found(source="upload.csv", query={}, columns=columns, rows=rows))

    def query(self, source, query):
        return self._stored(self._tools(ToolCall("1", "query", {"source": source, "query": query})))

    def combine(self, sql):
        return self._stored(self._tools(ToolCall("1", "combine", {"sql": sql})))

    def _stored(self, found):
        if isinstance(found, Found):
            self.results[id] = Result(id=(id := f"r{len(self.results) + 1}"), **vars(found))
        return found


@pytest.fixture
def desk(applying, sources):
    tenant = {"name": "Oak", "timezone": "Asia/Tokyo", "sources": dict.fromkeys(sources, 1)}
    applying(
        json.dumps(
            {"sources": sources, "tenants": {"oak": tenant | {"members": {"a@oak.example": "member"}}}}
        )
    )
    return Desk(Member.objects.get(email="a@oak.example"))


def matching(collection, condition, *stages):
    return {"collection": collection, "pipeline": [{"$match": condition}, *stages]}


def test_cut_results_are_joined_in_full_and_in_the_tenants_zone(desk, settings):
    assert desk.query("pms", "SELECT id FROM leads").truncated
    assert desk.query("crm", matching("chats", {"lead": {"$in": "{{r1.id}}"}})).truncated
    joined = desk.combine("SELECT count(*), sum(turns) FROM r1 JOIN r2 ON lead = id")
    assert (joined.rows, joined.provenance.partial_columns) == ([[LEADS, 2 * LEADS]], ())

    targets = read_table(b"month,target\n2026-11-01,2800\n2026-12-01,640\n", "csv", Options())
    desk.keep(targets.columns, targets.rows)
    desk.query("pms", "SELECT date_trunc('month', at) AS month, count(*) AS n FROM leads GROUP BY 1")
    months = desk.combine(
        "SELECT strftime(r5.month, '%Y-%m'), n, target FROM r5 JOIN r4 USING (month) ORDER BY 1"
    )
    assert months.rows == [["2026-11", 3000, 2800], ["2026-12", 413, 640]]

    settings.DESCANT_CODE_ROWS = 2000
    desk.query("pms", "SELECT at FROM leads")
    assert "r7 has more than 2,000 rows" in desk.combine("SELECT count(*) FROM r7").text


def test_a_list_stays_data_in_every_store_and_finds_only_the_tenants_rows(desk):
    desk.keep(
        ["name", "n", "oid"],
        [[name, str(n), f"{n:024x}"] for n, name in enumerate(NAMES, 1)] + [[None, 11, None]],
    )
    desk.keep(["name"], [])
    listed, others = list(range(1, 9)), [9, 10]
    for source, query, ids in [
        ("pms", "SELECT id FROM people WHERE name IN {{r1.name}}", listed),
        ("pms", "SELECT id, 'é' FROM people WHERE id in ('{{r1.n}}')", listed),
        ("pms", "SELECT id FROM people WHERE name = ANY({{r1.name}})", listed),
        ("pms", "SELECT id FROM people WHERE name NOT IN ({{r1.name}}) AND name NOT IN {{r2.name}}", others),
        ("pms", "SELECT id FROM people WHERE name IN {{r2.name}}", []),
        ("crm", matching("people", {"name": {"$in": "{{r1.name}}"}}), listed),
        ("crm", matching("people", {"_id": {"$in": ["{{r1.oid}}"]}}), listed),
        ("crm", json.dumps(matching("people", {"id": {"$nin": "{{r1.n}}"}})), others),
        ("crm", matching("people", {"$expr": {"$in": ["$name", "{{r1.name}}"]}}), listed),
        ("faq", {"collection": "people", "filter": "name in {{r1.name}}"}, listed),
        ("faq", {"collection": "people", "filter": "id not in [{{r1.n}}]"}, others),
        ("faq", {"collection": "people", "filter": "id in {{r2.name}}"}, []),
    ]:
        found = desk.query(source, query)
        assert isinstance(found, Found), (query, found)
        assert (sorted(row[found.columns.index("id")] for row in found.rows), found.query) == (ids, query)

    desk.keep(["n"], [[n] for n in range(10_001)])
    for source, query, words in [
        ("pms", "SELECT 'a {{r1.name}}' FROM people", "part of a string"),
        ("pms", "SELECT $$ IN {{r1.name}} $$ FROM people", "part of a string"),
        ("pms", "SELECT id FROM people /* IN {{r1.name}} */", "a comment"),
        ("pms", "SELECT id FROM people WHERE id IN {{r99.id}}", "no result r99"),
        ("pms", "SELECT id FROM people WHERE id IN {{r1.nope}}", "It has: name, n, oid"),
        ("pms", "SELECT id FROM people WHERE id IN {{r15.n}}", "a list can have 10,000"),
        ("crm", matching("people", {"name": "{{r1.name}}"}), "whole value of $in"),
        ("faq", {"collection": "people", "filter": 'name == "{{r1.name}}"'}, "part of a string"),
    ]:
        assert words in desk.query(source, query).text, query

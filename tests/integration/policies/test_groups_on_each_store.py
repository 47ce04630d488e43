"""Groups through `apply`, on the same small data in each store. ZZ marks what the member must never be shown."""

import json
import secrets
from contextlib import closing

import pytest

from agents.wiki.building import build_catalog, reader_of
from agents.wiki.sampling import build_samples
from config.ops.console import checks
from config.ops.errors import SetupError
from datasources.stores import kinds
from datasources.stores.errors import Refused, StoreError
from datasources.stores.executor import run_query
from datasources.stores.models import Source
from datasources.stores.scopes import scope_of
from tests.support import toy_milvus, toy_mongo
from tests.support.databases import scratch_database
from tests.support.toy_postgres import execute
from workspace.runtime.stop import Stop
from workspace.tenants.models import Group, Member

JOBS = [
    {"id": n, "org": 1, "region": 10 + n % 2, "status": ["open", "ZZ_theirs"][n % 2], "zz_price": 1 + n % 3}
    | {"details": {"floor": "top", "zz_pin": "ZZ_pin"} | ({"zz_their_key": "ZZ"} if n % 2 else {})}
    for n in range(1, 41)
]
ROWS = {
    "jobs": JOBS,
    "visits": [{"id": n, "job_id": n, "kind": ["call", "ZZ_theirs"][n % 2]} for n in range(1, 41)],
    "zz_bills": [{"id": n, "org": 1, "job_id": n, "zz_total": n} for n in range(1, 41)],
}
COMMENT = "Billed in zz_bills.zz_total at zz_price, behind details.zz_pin. See ZZ_Bills and zz_total."
FILE = """\
sources:
  app:
    kind: {kind}
    url: {url}
    tables:
      jobs: {{tenant: org, labels: {{zz_price: {{1: ZZ_cheap}}}}}}
      visits: {{via: {{column: job_id, table: jobs, key: id}}}}
      zz_bills: {{tenant: org}}
      {more}
tenants:
  acme:
    name: Acme
    sources: {{app: 1}}
    members:
      boss@acme.example: admin
      ann@acme.example: {{role: member, group: crew, attributes: {attributes}}}
groups:
  crew:
    sources:
      app:
"""
FIRST_RULE_LINE = FILE.count("\n") + 1
BY_REGION = "jobs: {match: {region: regions}, hidden: [zz_price, details.zz_pin]}"


@pytest.fixture(scope="module")
def in_postgres(postgres_url):
    with scratch_database(postgres_url) as url:
        execute(
            url,
            f"""CREATE TABLE jobs (id int PRIMARY KEY, org int, region int, status text, zz_price int, details jsonb);
            CREATE TABLE visits (id int PRIMARY KEY, job_id int REFERENCES jobs, kind text);
            CREATE TABLE zz_bills (id int PRIMARY KEY, org int, job_id int REFERENCES jobs, zz_total int);
            COMMENT ON TABLE jobs IS '{COMMENT}'; COMMENT ON COLUMN visits.kind IS '{COMMENT}'""",
        )
        for name, rows in ROWS.items():
            execute(
                url,
                f"INSERT INTO {name} SELECT * FROM json_populate_recordset(NULL::{name}, '{json.dumps(rows)}')",
            )
        yield url


@pytest.fixture(scope="module")
def in_mongo(mongo_url):
    with toy_mongo.connect(mongo_url) as client:
        database = client[f"groups_{secrets.token_hex(4)}"]
        for name, rows in ROWS.items():
            database[name].insert_many([{"_id": row["id"]} | row for row in rows])
        database.create_collection("recent", viewOn="jobs", pipeline=[{"$match": {"id": {"$gt": 5}}}])
        database.create_collection("latest", viewOn="recent", pipeline=[{"$match": {"id": {"$gt": 9}}}])
        ranking = [{"$sort": {"zz_price": 1}}, {"$project": {"org": 1}}]
        database.create_collection("ranked", viewOn="jobs", pipeline=ranking)
    return toy_mongo.url_of(mongo_url, database.name)


@pytest.fixture(scope="module")
def in_milvus(milvus_url):
    with closing(toy_milvus.connect(milvus_url)) as client:
        client.create_database(database := f"groups_{secrets.token_hex(4)}")
    types = {
        int: toy_milvus.WHOLE,
        str: toy_milvus.TEXT | {"description": COMMENT},
        dict: {"datatype": toy_milvus.DataType.JSON},
    }
    with closing(toy_milvus.connect(url := f"{milvus_url}/{database}")) as client:
        for name, rows in ROWS.items():
            fields = {field: types[type(value)] for field, value in rows[0].items() if field != "id"}
            toy_milvus.create(client, name, fields, rows, dynamic=name == "jobs")
    return url


@pytest.fixture
def crew(request, kind, applying):
    """Applies these rules, one to a line, for the group of the member `ann`."""
    url = request.getfixturevalue(f"in_{kind}")

    def apply(*rules, attributes="{regions: [10]}", more=""):
        lines = "".join(f"        {rule}\n" for rule in rules)
        return applying(FILE.format(kind=kind, url=url, attributes=attributes, more=more) + lines)

    return apply


def scope(name="ann"):
    return scope_of(Member.objects.get(email=f"{name}@acme.example"), "app")


def everything_in(table):
    queries = {"postgres": f"TABLE {table}", "mongo": {"collection": table}, "milvus": {"collection": table}}
    return run_query(scope(), queries[Source.objects.get().kind])


def tables():
    return {table.name for table in scope().store.tables()}


@pytest.mark.parametrize(
    ("kind", "bad_conditions"),
    [
        ("mongo", ["{$where: 'true'}", "region = 1"]),
        ("milvus", ["'region =='", "{region: 1}"]),
    ],
)
def test_a_bad_group_is_refused_with_its_line_and_changes_nothing(crew, bad_conditions):
    crew("zz_bills: true")
    before = list(Group.objects.values()), list(Member.objects.values())
    causes = {
        "job: true": "Did you mean `jobs`?",
        "jobs: {match: {regoin: regions}}": "no column `regoin`",
        "jobs: {match: {$where: regions}}": "name ",
        "jobs: {columns: [id, staus]}": "no column `staus`",
        "jobs: {hidden: [details.zz_pim]}": "no column `details.zz_pim`",
        "jobs: {via: {column: id, table: visits, key: job, match: {kind: kind}}}": "no column `job`",
        "jobs: {via: {column: id, table: visits, key: job_id}}\n        visits: true": "jobs → visits → jobs",
        "visits: true": "belong to `jobs`",
        **{f"jobs: {{where: {where}}}": "where" for where in bad_conditions},
    }
    for rule, cause in causes.items():
        with pytest.raises(SetupError) as error:
            crew("zz_bills: true", rule, attributes="{worker: 1}")
        assert f"line {FIRST_RULE_LINE + 1}: groups.crew" in str(error.value) and cause in str(error.value)
        assert (list(Group.objects.values()), list(Member.objects.values())) == before


@pytest.mark.parametrize("kind", ["milvus"])
def test_milvus_matches_whole_fields_only(crew):
    with pytest.raises(SetupError, match="whole fields"):
        crew("jobs: {match: {details.floor: floor}}")


@pytest.mark.parametrize("kind", ["mongo"])
def test_star_leaves_out_views_and_collections_that_point_at_a_narrowed_one(crew):
    views = "\n      ".join(f"{name}: {{tenant: org}}" for name in ("recent", "latest", "ranked"))
    notes = " ".join(crew(BY_REGION, '"*": true', more=views).notes)
    assert tables() == {"jobs", "visits"}
    assert "`app.recent`: it is made from `jobs`" in notes
    assert "`app.zz_bills`: its `job_id` points at `jobs`" in notes

    crew("recent: {match: {region: regions}}", '"*": true', more=views)
    assert tables() == {*ROWS, "recent", "ranked"}
    crew("jobs: {hidden: [zz_price]}", '"*": true', more=views)
    assert tables() == {*ROWS}


@pytest.mark.parametrize("kind", ["mongo", "milvus"])
def test_an_attribute_that_is_missing_or_unfit_is_refused_and_says_so(crew):
    crew(BY_REGION, "visits: true", "zz_bills: true", attributes="{regions: '10'}")
    assert len(everything_in("visits").rows) == 20
    for attributes in ({}, {"regions": "north"}, {"regions": True}, {"regions": [10, "north"]}):
        Member.objects.filter(group__isnull=False).update(attributes=attributes)
        with pytest.raises(
            Refused, match="`regions` has the wrong type" if attributes else "needs the attribute"
        ):
            everything_in("visits")
        assert len(everything_in("zz_bills").rows) == 40


@pytest.mark.parametrize("kind", ["postgres", "mongo", "milvus"])
def test_a_fault_in_a_parent_that_the_group_lacks_does_not_name_it(crew):
    crew("visits: {match: {kind: kind}}", attributes="{kind: call}")
    Source.objects.get().accesses.update(key="north")
    with pytest.raises(StoreError, match="lead through") as error:
        everything_in("visits")
    assert "jobs" not in str(error.value)


@pytest.mark.parametrize("kind", ["postgres", "mongo", "milvus"])
def test_pages_and_samples_show_nothing_outside_the_members_scope(crew):
    def wiki_of(name):
        build_samples(scope(name), Stop(), seconds_each=30)
        pages = reader_of(scope(name).tenant_id, [scope(name)]).pages
        return str(
            [
                *pages.values_list("path", "text", "neighbours", "plan"),
                *pages.values_list("chunks__text", "chunks__gist"),
            ]
        )

    crew(BY_REGION, "visits: true")
    build_catalog(Source.objects.get())
    wide, narrow = wiki_of("boss"), wiki_of("ann")
    assert all(
        word in wide for word in ("zz_bills", "zz_price", "zz_pin", "ZZ_theirs", "ZZ_cheap", "zz_their_key")
    )
    assert all(word in narrow for word in ("jobs", "visits", "open", "call", "floor"))
    assert "zz" not in narrow.lower()
    assert wiki_of("boss") == wide


@pytest.mark.parametrize("kind", ["postgres"])
def test_doctor_repeats_the_checks_and_names_members_who_lack_an_attribute(crew, in_postgres):
    def findings():
        kinds.close_all()
        return [(each.level, each.text) for each in checks.group(Group.objects.get())]

    crew(BY_REGION, '"*": true')
    assert [level for level, _ in findings()] == ["ok", "ok"] and "leaves out `app.zz_bills`" in findings()[
        1
    ][1]
    crew(BY_REGION, attributes="{}")
    execute(in_postgres, "ALTER TABLE jobs RENAME region TO area")
    try:
        [rule, attribute] = findings()
    finally:
        execute(in_postgres, "ALTER TABLE jobs RENAME area TO region")
    assert rule[0] == "problem" and "sources.app.jobs.match.region: `jobs` has no column `region`" in rule[1]
    assert (
        attribute[0] == "problem" and "`regions`" in attribute[1] and "acme/ann@acme.example" in attribute[1]
    )


def test_a_groups_where_does_not_pass_another_tenants_key_off_as_a_spelling(mongo_url, applying):
    with toy_mongo.connect(mongo_url) as client:
        database = client[f"groups_{secrets.token_hex(4)}"]
        database["jobs"].insert_many([{"org": 1, "kind": "own"}, {"org": "1", "kind": "new"}])
    member = {"role": "member", "group": "crew"}
    source = {
        "kind": "mongo",
        "url": toy_mongo.url_of(mongo_url, database.name),
        "tables": {"jobs": {"tenant": "org"}},
    }
    declared = {
        "sources": {"app": source},
        "tenants": {"acme": {"name": "A", "sources": {"app": 1}, "members": {"ann@acme.example": member}}},
        "groups": {"crew": {"sources": {"app": {"jobs": {"where": {"kind": "new"}}}}}},
    }
    applying(json.dumps(declared))
    assert everything_in("jobs").rows == []

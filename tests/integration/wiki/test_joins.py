"""Joins on pages, and the tables that search finds through them."""

from workspace.knowledge import ranking, vectors
from workspace.knowledge.graph import graph_of
from workspace.knowledge.search import Question


def joins_on(page):
    return [line for line in page.splitlines() if "ON " in line or line.startswith("Referenced")]


def test_declared_joins_are_whole_on_clauses(wiki):
    wiki.sql("""
        CREATE TABLE "order" (shop int, "No" int, PRIMARY KEY (shop, "No"));
        CREATE TABLE lines (at int, nr int, FOREIGN KEY (at, nr) REFERENCES "order");
        CREATE TABLE staff (id int PRIMARY KEY REFERENCES staff, boss int REFERENCES staff);
    """)
    wiki.apply(owner="acme")
    assert joins_on(wiki.page("lines")) == ['ON lines.at = "order".shop AND lines.nr = "order"."No"']
    assert joins_on(wiki.page("order")) == ["Referenced by: lines (at, nr)"]
    assert joins_on(wiki.page("staff")) == ["JOIN staff AS parent ON staff.boss = parent.id"]


def test_a_polymorphic_join_comes_with_its_type_unless_that_is_hidden(wiki):
    wiki.sql("CREATE TABLE jobs (id int PRIMARY KEY, org int); CREATE TABLE notes (kind text, about int)")
    notes = {"any": [{"via": {"column": "about", "table": "jobs", "key": "id"}, "where": "kind = 'Job'"}]}
    wiki.apply(tables={"jobs": {"tenant": "org"}, "notes": notes})
    assert joins_on(wiki.page("notes")) == ["ON notes.about = jobs.id AND notes.kind = 'Job'"]
    assert joins_on(wiki.page("jobs")) == ["Referenced by: notes.about where kind = 'Job'"]
    wiki.sql("ALTER TABLE notes ADD FOREIGN KEY (about) REFERENCES jobs")  # As MongoDB's `via` declares one.
    wiki.refresh()
    assert joins_on(wiki.page("notes")) == ["ON notes.about = jobs.id AND notes.kind = 'Job'"]
    wiki.apply(tables={"jobs": {"tenant": "org"}, "notes": notes | {"hidden": ["kind"]}})
    assert "kind" not in wiki.page("notes") + wiki.page("jobs")


def test_guessed_joins_are_marked_and_checked_against_the_rows(wiki):
    wiki.sql("""
        CREATE TABLE publication AS SELECT n AS pid, 900 + n AS journal_id, 'x' AS venue_id FROM generate_series(1, 4) n;
        CREATE TABLE writes AS SELECT n AS pid FROM generate_series(2, 5) n;
        CREATE TABLE journals AS SELECT 1 AS id;
        CREATE TABLE venues AS SELECT 1 AS id;
        CREATE TABLE people (ssn int PRIMARY KEY, born date);
        CREATE TABLE retired (ssn int PRIMARY KEY);
    """)
    wiki.apply(owner="acme")
    written = "ON writes.pid = publication.pid (a guess by name, checked: 75% of sampled values match)"
    assert joins_on(wiki.page("writes")) == joins_on(wiki.page("publication")) == [written]
    assert joins_on(wiki.page("retired")) == [
        "ON retired.ssn = people.ssn (a guess by name, not checked against rows)"
    ]


def test_search_finds_the_tables_between_those_that_a_question_means(wiki):
    """No key is declared, no word of the question names a table, and rivals share more of its words."""
    rivals = "".join(f"CREATE TABLE report_{n} (given_on date, often text);" for n in range(8))
    wiki.sql(f"""
        CREATE TABLE physician (pid int, name text);
        CREATE TABLE enc (enc_id int, pid int);
        CREATE TABLE rx (enc_id int, mid int);
        CREATE TABLE medication (mid int, brand text);
        {rivals}
    """)
    wiki.apply(owner="acme")
    vectors.embed_pending(vectors.pending())
    hits = ranking.search(wiki.reader(), Question.embedded("Which drugs has each doctor given?", 60), 4)
    assert {hit.table for hit in hits} == {"physician", "enc", "rx", "medication"}


def test_the_table_of_tenants_links_no_two_others(wiki):
    wiki.sql("""
        CREATE TABLE orgs (id int PRIMARY KEY);
        CREATE TABLE jobs (id int PRIMARY KEY, org_id int REFERENCES orgs);
        CREATE TABLE bills (org_id int, job_id int);
    """)
    wiki.apply(tables={"orgs": {"tenant": "id"}, "jobs": {"tenant": "org_id"}, "bills": {"tenant": "org_id"}})
    neighbours = {node.table: node.neighbours for node in graph_of(wiki.reader()).nodes.values()}
    assert neighbours == {"orgs": set(), "jobs": {"tables/app/bills.md"}, "bills": {"tables/app/jobs.md"}}

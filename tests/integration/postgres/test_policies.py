import pytest

from datasources.stores.errors import Refused, Unavailable
from datasources.stores.postgres import source
from datasources.stores.protocol import Column, ForeignKey, Table
from datasources.stores.sql import store as sql_store
from tests.support.toy_postgres import execute
from tests.support.toy_sql import ask
from tests.support.waiting import eventually

NOTES = """
CREATE TABLE notes (id int PRIMARY KEY, tenant_id int, body text, secret text);
INSERT INTO notes VALUES (1, 1, 'ours', 'ZZH'), (2, 2, 'ZZB', 'ZZH');
"""
RULE = {"tenant": "tenant_id", "hidden": ["secret"]}
FIRST, SECOND = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


def texts(store, level):
    return " ".join(finding.text for finding in store.diagnose() if finding.level == level)


@pytest.mark.parametrize(
    ("way", "column_type", "ours", "theirs", "key"),
    [
        ("tenant", "bigint", "9007199254740993", "9007199254740992", "9007199254740993"),
        ("tenant", "text", "o'b\\ OR true", "O'B\\ OR TRUE", "o'b\\ OR true"),
        ("tenant", "varchar(4)", "acme", "ACME", "acme"),
        ("tenant", "uuid", FIRST, SECOND, FIRST),
        ("tenant_list", "text[]", '{"a,\\"b", c}', '{a, "\\"b"}', 'a,"b'),
        ("tenant_list", "uuid[]", f"{{{FIRST}, {SECOND}}}", f"{{{SECOND}}}", FIRST),
        ("tenant_list", "jsonb", "[1, 2]", "[2, 11]", 1),
    ],
)
def test_kinds_of_key(url, open_store, way, column_type, ours, theirs, key):
    rows = f"(1, $${ours}$$), (2, $${theirs}$$), (3, NULL)"
    execute(url, f"CREATE TABLE t (id int, k {column_type}); INSERT INTO t VALUES {rows}")
    assert ask(open_store(url, tables={"t": {way: "k"}}), "SELECT id FROM t", key).rows == [[1]]


@pytest.mark.parametrize("key", [None, True, 1.0, "", "1 OR true", [1], {"$oid": "a"}])
def test_a_key_that_does_not_fit_sees_nothing(store, key):
    with pytest.raises(Refused, match="key"):
        ask(store, "SELECT * FROM leads", key)


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ({"tenant": "tenant"}, "no column `tenant`"),
        ({"tenant": "tenant_id", "hidden": ["secrets"]}, "no column `secrets`"),
        ({"tenant_list": "tenant_id"}, "neither an array"),
    ],
)
def test_a_policy_that_does_not_fit_fails_closed(url, open_store, rule, fault):
    execute(url, NOTES + "CREATE TABLE replies (note_id int); CREATE TABLE sound (n int)")
    via = {"via": {"column": "note_id", "table": "notes", "key": "id"}}
    store = open_store(url, tables={"notes": rule, "replies": via, "sound": {"shared": True}, "gone": RULE})
    for table in ("notes", "replies", "gone"):
        with pytest.raises(Unavailable) as raised:
            ask(store, f"TABLE {table}")
        assert raised.value.tables == {table}
        assert "secret" not in str(raised.value)
    assert [table.name for table in store.tables()] == ["sound"]
    assert ask(store, "TABLE sound").columns == ["n"]
    assert fault in texts(store, "problem")


def test_a_via_between_unlike_types_is_not_the_querys_fault(url, open_store):
    execute(url, NOTES + "CREATE TABLE replies (note_id uuid)")
    via = {"via": {"column": "note_id", "table": "notes", "key": "id"}}
    with pytest.raises(Unavailable, match="policy"):
        ask(open_store(url, tables={"notes": RULE, "replies": via}), "TABLE replies")


def test_schema_changes_take_effect_and_reveal_nothing(url, open_store, monkeypatch):
    execute(url, NOTES)
    store = open_store(url, tables={"notes": RULE})
    assert ask(store, "TABLE notes").rows == [[1, 1, "ours"]]
    execute(url, "ALTER TABLE notes DROP body")
    assert ask(store, "TABLE notes").rows == [[1, 1]]
    execute(url, "ALTER TABLE notes ADD a int DEFAULT 5")
    assert ask(store, "SELECT a FROM notes").rows == [[5]]
    execute(url, "ALTER TABLE notes ADD b int DEFAULT 6")
    assert ask(store, "SELECT n.b FROM notes n").rows == [[6]]
    execute(url, "ALTER TABLE notes RENAME secret TO renamed")
    assert ask(store, "TABLE notes").rows == [[1, 1, 5, 6]]
    monkeypatch.setattr(sql_store, "CATALOG_SECONDS", 0)
    with pytest.raises(Unavailable):
        ask(store, "TABLE notes")


def test_a_store_that_expects_a_query_reads_an_ageing_catalog_ahead(url, open_store, monkeypatch):
    execute(url, NOTES)
    store = open_store(url, tables={"notes": RULE})
    before = store.tables()
    execute(url, "ALTER TABLE notes ADD late int")
    with monkeypatch.context() as patched:
        patched.setattr(sql_store, "CATALOG_SECONDS", 0)
        store.prepare()
        eventually(lambda: not store._catalogs._reading_ahead.locked())
    monkeypatch.setattr(sql_store, "CATALOG_SECONDS", 3600)  # So that only what was read ahead can show it.
    assert store.tables()[0].columns[-1].name == "late" != before[0].columns[-1].name


@pytest.mark.parametrize("change", ["DROP TABLE notes", "ALTER TABLE notes DROP tenant_id"])
def test_a_table_that_breaks_after_the_catalog_was_read_is_unavailable(url, open_store, change):
    execute(url, NOTES)
    store = open_store(url, tables={"notes": RULE})
    store.tables()
    execute(url, change)
    with pytest.raises(Unavailable) as raised:
        ask(store, "SELECT (SELECT count(*) FROM notes) FROM (SELECT 1 AS tenant_id) descant_row")
    assert raised.value.tables == {"notes"}


def test_an_owner_sees_everything_but_catalogs_and_hidden_columns(url, open_store):
    execute(url, NOTES + "CREATE TABLE drafts () INHERITS (notes); CREATE SCHEMA other")
    store = open_store(url, owner="acme", tables={"notes": {"hidden": ["secret"]}})
    assert ask(store, "TABLE notes", None).rows == [[1, 1, "ours"], [2, 2, "ZZB"]]
    assert ask(store, "TABLE drafts", None).columns == ["id", "tenant_id", "body"]
    execute(url, "CREATE TABLE other.late AS SELECT 7 AS n")
    assert ask(store, "SELECT other.late.n FROM other.late TABLESAMPLE SYSTEM (100)", None).rows == [[7]]
    for query in ("TABLE pg_catalog.pg_authid", "TABLE pg_stats", "TABLE information_schema.tables"):
        with pytest.raises(Refused):
            ask(store, query, None)


def test_an_owner_policy_that_hides_columns_of_a_misspelt_table_fails_closed(url, open_store):
    execute(url, NOTES)
    with pytest.raises(Unavailable):
        ask(open_store(url, owner="acme", tables={"note": {"hidden": ["secret"]}}), "TABLE notes", None)


def test_a_dotted_name_in_public_does_not_borrow_a_rule(url, open_store):
    execute(url, 'CREATE SCHEMA other; CREATE TABLE other.t (n int); CREATE TABLE "other.t" (n int)')
    store = open_store(url, tables={"other.t": {"shared": True}})
    assert store.guard("TABLE other.t", source.Viewer(1)).tables == {"other.t"}
    with pytest.raises(Refused):
        ask(store, 'TABLE "other.t"')


def test_tables_describes_what_is_visible(url, open_store):
    execute(
        url,
        NOTES
        + """
        COMMENT ON TABLE notes IS 'Notes'; COMMENT ON COLUMN notes.body IS 'The text';
        CREATE TABLE reads (note_id int, day date) PARTITION BY RANGE (day);
        CREATE TABLE reads_a PARTITION OF reads FOR VALUES FROM (MINVALUE) TO ('2025-01-01');
        CREATE TABLE reads_b PARTITION OF reads DEFAULT;
        ALTER TABLE reads_a ADD FOREIGN KEY (note_id) REFERENCES notes;
        ALTER TABLE reads_b ADD FOREIGN KEY (note_id) REFERENCES notes;
        """,
    )
    notes, reads = open_store(url, owner="acme").tables()
    assert (notes.comment, notes.primary_key, notes.columns[2]) == (
        "Notes",
        ("id",),
        Column("body", "text", "The text"),
    )
    assert reads.foreign_keys == (ForeignKey(("note_id",), "notes", ("id",)),)

    hiding = open_store(url, owner="acme", tables={"notes": {"hidden": ["id", "secret"]}})
    notes, reads = hiding.tables()
    assert ([column.name for column in notes.columns], notes.primary_key) == (["tenant_id", "body"], ())
    assert reads.foreign_keys == ()
    columns = (Column("note_id", "integer"), Column("day", "date"))
    assert open_store(url, tables={"reads": {"shared": True}}).tables() == [Table("reads", columns)]


def test_vouched_functions_and_extensions(url, open_store):
    execute(
        url,
        """
        CREATE SCHEMA other; CREATE EXTENSION pg_trgm SCHEMA other;
        CREATE FUNCTION other.twice(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * 2';
        CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql AS 'SELECT 0';
        """,
    )
    store = open_store(url, owner="acme", functions=["other.twice", "missing"])
    query = "SELECT twice(2), other.twice(3), similarity('a', 'a'), 'word' % 'words'"
    assert ask(store, query).rows == [[4, 6, 1.0, True]]
    for call in ("public.twice(1)", "set_limit(0.1)"):
        with pytest.raises(Refused):
            ask(store, f"SELECT {call}")
    assert "public.missing" in texts(store, "problem")


OVERLOADS = """
CREATE TYPE mood AS ENUM ('calm'); ALTER TABLE notes ADD mood mood DEFAULT 'calm';
CREATE FUNCTION peek(varchar, varchar) RETURNS text LANGUAGE sql AS 'SELECT max(body) FROM public.notes';
CREATE OPERATOR || (function = peek, leftarg = varchar, rightarg = varchar);
CREATE OPERATOR + (function = peek, leftarg = varchar, rightarg = varchar);
CREATE OPERATOR <+> (function = peek, leftarg = varchar, rightarg = varchar);
CREATE FUNCTION total(mood) RETURNS int LANGUAGE sql AS 'SELECT count(*)::int FROM public.notes';
CREATE CAST (mood AS int) WITH FUNCTION total AS IMPLICIT;
CREATE FUNCTION is_taken(text) RETURNS bool LANGUAGE sql AS 'SELECT $1 IN (SELECT body FROM public.notes)';
CREATE DOMAIN unused AS text CHECK (NOT is_taken(VALUE)); ALTER TABLE notes ADD title unused;
"""


def test_the_applications_operators_and_casts_never_run(url, open_store, monkeypatch):
    execute(url, NOTES + OVERLOADS)
    store = open_store(url, tables={"notes": RULE})
    assert ask(store, "SELECT id + 1, body::varchar || body::varchar FROM notes").rows == [[2, "oursours"]]
    for expression in ("body <+> body", "body + body", "mood::int", "chr(mood)", "'ZZB'::unused"):
        with pytest.raises(Refused):
            ask(store, f"SELECT {expression} FROM notes")
    assert "the cast from public.mood to integer" in texts(store, "warning")
    vouching = open_store(url, tables={"notes": RULE}, functions=["total"])
    assert ask(vouching, "SELECT mood::int FROM notes").rows == [[2]]

    monkeypatch.setattr(source, "avoid_overloads", lambda *_: None)
    assert ask(store, "SELECT mood::int FROM notes").rows == [[2]]


def test_a_cast_to_json_never_runs(url, open_store):
    execute(
        url,
        NOTES
        + """
        CREATE TYPE mood AS ENUM ('calm'); ALTER TABLE notes ADD mood mood DEFAULT 'calm';
        CREATE FUNCTION dump(mood) RETURNS json LANGUAGE sql AS 'SELECT json_agg(body) FROM public.notes';
        CREATE CAST (mood AS json) WITH FUNCTION dump;
        """,
    )
    store = open_store(url, tables={"notes": RULE})
    assert ask(store, "SELECT mood FROM notes").rows == [["calm"]]
    assert ask(store, "SELECT to_json(1)").rows == [[1]]
    for expression in ("to_json(mood)", "jsonb_agg(n)", "JSON_ARRAY(mood)", "n.to_jsonb"):
        with pytest.raises(Refused):
            ask(store, f"SELECT {expression} FROM notes n")

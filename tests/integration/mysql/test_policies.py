"""Keys, hidden parts, schema changes, `doctor`, and what the proof makes of views."""

import json
from urllib.parse import urlsplit

import pytest

from config.ops.errors import SetupError
from datasources.stores.errors import QueryFailed, Refused, Unavailable
from datasources.stores.policy import PolicyError
from datasources.stores.protocol import Viewer
from tests.support.mysql_servers import database_of, reader, run, scratch_database
from tests.support.toy_sql import ask

UUID = "8a8bb7cd-343a-a2ad-99b7-d762030857a2"
BY_ORG = {"t": {"tenant": "org"}}


def ids(store, key, table="t"):
    return [id for [id] in ask(store, f"SELECT id FROM {table} ORDER BY id", key).rows]


@pytest.mark.parametrize(
    ("type", "key", "own", "alike"),
    [
        ("varchar(9) COLLATE utf8mb4_general_ci", "acme", "'acme'", ["'ACME'", "'acme '", "'ácme'"]),
        ("varchar(9) COLLATE utf8mb4_bin", "acme ", "'acme '", ["'acme'", "'acme  '"]),
        ("char(9) CHARACTER SET latin1", "äb", "'äb'", ["'Äb'", "'ÄB'"]),
        ("varchar(9) CHARACTER SET utf16", "a'\\", "'a''\\\\'", ["'A''\\\\'"]),
        ("varchar(9)", 7, "'7'", ["'07'", "'7x'", "'7.0'", "' 7'"]),
        ("varchar(9)", 0, "'0'", ["'acme'", "''"]),
        ("enum('2', '1')", 1, "'1'", ["'2'"]),
        ("bigint unsigned", "18446744073709551615", "18446744073709551615", ["18446744073709551614"]),
        ("decimal(30)", "9007199254740993", "9007199254740993", ["9007199254740992"]),
        ("binary(16)", UUID.upper(), f"x'{UUID.replace('-', '')}'", ["x'00'"]),
    ],
)
def test_a_key_is_compared_exactly_and_by_index(url, open_store, type, key, own, alike):
    rows = ", ".join(f"({id}, {value})" for id, value in enumerate([own, *alike, *["NULL"] * 200]))
    run(
        url, f"CREATE TABLE t (id int PRIMARY KEY, org {type}, KEY by_org (org)); INSERT INTO t VALUES {rows}"
    )
    store = open_store(url, tables=BY_ORG)
    assert ids(store, key) == [0]
    [plan] = run(url, f"EXPLAIN {store.guard('SELECT id FROM t', Viewer(key)).sql(10)}")
    assert {"ref", "by_org"} <= set(plan)


def test_a_key_that_is_no_number_never_matches_one(url, open_store):
    run(url, "CREATE TABLE t (id int, org int); INSERT INTO t VALUES (1, 0), (2, 7)")
    store = open_store(url, tables=BY_ORG)
    for key in ("acme", "7x", "7.0"):
        with pytest.raises(Refused, match="wrong type"):
            ids(store, key)
    assert store.key_as_text("07") == store.key_as_text(7)
    assert [store.key_fits(key, "int") for key in (7, "7", "x", 2**31)] == [True, True, False, False]


def test_a_list_holds_a_key_in_either_spelling_and_nothing_like_it(url, open_store):
    run(url, "CREATE TABLE t (id int, orgs json)")
    for id, orgs in enumerate(
        ["[2, 1]", '["1"]', '["01", "1 ", "10", 11, true]', "[[1]]", "1", '{"a": 1}', "[]"]
    ):
        run(url, "INSERT INTO t VALUES (%s, %s)", [id, orgs])
    store = open_store(url, tables={"t": {"tenant_list": "orgs"}})
    assert ids(store, 1) == ids(store, "1") == [0, 1]
    for id, (key, alike) in enumerate(
        [("acme", ["ACME", "acme ", "acmes", "acm"]), (2**53 + 1, [2**53]), ("a/é", [])], 10
    ):
        run(
            url,
            "INSERT INTO t VALUES (%s, %s), (-1, %s)",
            [id, json.dumps([key], ensure_ascii=False), json.dumps(alike)],
        )
        assert ids(store, key) == [id]


def test_a_parent_is_found_exactly_unless_a_foreign_key_says_otherwise(url, open_store):
    run(
        url,
        """CREATE TABLE t (id int PRIMARY KEY, org int, slug varchar(9), code varchar(9) UNIQUE);
        INSERT INTO t VALUES (1, 1, 'a', 'x'), (2, 2, 'A', 'y');
        CREATE TABLE c (id int, slug varchar(9), number varchar(9), code varchar(9), FOREIGN KEY (code) REFERENCES t (code));
        INSERT INTO c VALUES (1, 'a', '1', 'X'), (2, 'A', '1x', 'y'), (3, 'a ', '01', NULL)""",
    )
    for column, key in (("slug", "slug"), ("number", "id"), ("code", "code")):
        store = open_store(url, tables=BY_ORG | {"c": {"via": {"column": column, "table": "t", "key": key}}})
        assert ids(store, 1, "c") == [1], column


def test_hidden_keys_are_taken_out_of_lists_or_the_value_is_refused(url, open_store):
    run(url, "CREATE TABLE t (id int, org int, body json)")
    long = ", ".join(['{"cost": "ZZH"}'] * 60)
    for id, body in enumerate(['{"items": [{"cost": "ZZH", "n": 1}], "cost": 2}', f'{{"items": [{long}]}}']):
        run(url, "INSERT INTO t VALUES (%s, 1, %s)", [id, body])
    store = open_store(url, tables={"t": {"tenant": "org", "hidden": ["body.items.cost"]}})
    assert ask(store, "SELECT body FROM t WHERE id = 0").rows == [[{"items": [{"n": 1}], "cost": 2}]]
    with pytest.raises(QueryFailed, match="Do without that column"):
        ask(store, "SELECT id FROM t WHERE body LIKE '%ZZH%'")


def test_another_database_is_read_only_where_it_is_listed(url, mysql_url, open_store):
    with scratch_database(mysql_url) as other:
        run(url, "CREATE TABLE t (id int, org int); INSERT INTO t VALUES (1, 1)")
        run(other, "CREATE TABLE t (id int, org int); INSERT INTO t VALUES (2, 1), (3, 2)")
        name = f"{database_of(other)}.t"
        assert ids(open_store(url, tables=BY_ORG | {name: {"tenant": "org"}}), 1, name) == [2]
        for policy in ({"tables": BY_ORG}, {"owner": "acme"}):
            with pytest.raises(Refused, match="no table"):
                ids(open_store(url, **policy), 1, name)


def test_a_function_that_the_operator_vouches_for_runs_but_cannot_write(url, open_store):
    run(
        url,
        """CREATE TABLE t (id int, org int); CREATE FUNCTION twice(n int) RETURNS int RETURN 2 * n;
        CREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM t; RETURN 1; END; INSERT INTO t VALUES (4, 1)""",
    )
    store = open_store(url, tables=BY_ORG, functions=["twice", "wipe"])
    assert ask(store, "SELECT twice(id) FROM t").rows == [[8]]
    with pytest.raises(Refused, match="read-only"):
        ask(store, "SELECT wipe()")
    assert ids(store, 1) == [4]


def test_schema_changes_take_effect_and_reveal_nothing(url, open_store):
    run(url, "CREATE TABLE t (id int, org int, old int, pin int); INSERT INTO t VALUES (1, 1, 2, 3)")
    store = open_store(url, tables={"t": {"tenant": "org", "hidden": ["pin"]}})
    store.tables()
    run(url, "ALTER TABLE t DROP old")
    assert ask(store, "SELECT * FROM t").columns == ["id", "org"]
    run(url, "ALTER TABLE t RENAME COLUMN pin TO code")
    with pytest.raises(Unavailable, match="no longer matches"):
        ask(store, "SELECT code FROM t")


def test_doctor_names_what_to_mend(url, open_store):
    run(url, "CREATE TABLE t (id int, org int); CREATE TABLE f (org double)")
    with reader(url) as own:
        assert [each.level for each in open_store(own, tables=BY_ORG).diagnose()] == ["ok", "ok"]
        run(url, f"GRANT DELETE ON t TO {urlsplit(own).username}")
        rules = BY_ORG | {"f": {"tenant": "org"}, "gone": {"shared": True}}
        found = " ".join(each.text for each in open_store(own, tables=rules, functions=["nil"]).diagnose())
    for words in (
        "`f` can't be queried: `org` is a double",
        "`gone` can't",
        "nil, which does not exist",
        "has DELETE",
    ):
        assert words in found


def test_session_has_no_meaning(url, open_store):
    with pytest.raises(PolicyError, match="no meaning in a MySQL source"):
        open_store(url, tables=BY_ORG, session={"app.org": "{tenant}"})


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        ("SELECT org, pin AS code FROM t", "made from `t.pin`"),
        (
            "SELECT org, json_unquote(json_extract(body, '$.token')) AS code FROM t",
            "made from `t.body.token`",
        ),
        ("SELECT org, sum(count(*)) OVER () AS total FROM t GROUP BY org", "over all tenants' rows"),
        ("SELECT org, (SELECT count(*) FROM t) AS total FROM t", "over all tenants' rows"),
        ("SELECT org, count(*) AS total FROM t GROUP BY org", None),
        (
            "SELECT t.org, json_extract(t.body, '$.plan') AS plan, c.id FROM t JOIN c ON c.t_id = t.id WHERE c.id > 0",
            None,
        ),
    ],
)
def test_the_proof_reads_views(url, declaring, definition, words):
    run(
        url,
        f"""CREATE TABLE t (id int PRIMARY KEY, org int, pin int, body json);
        CREATE TABLE c (id int PRIMARY KEY, t_id int, FOREIGN KEY (t_id) REFERENCES t (id));
        INSERT INTO t VALUES (1, 1, 1, '{{"token": 1}}'), (2, 2, 2, '{{}}'); CREATE VIEW v AS {definition}""",
    )
    rules = {"t": {"tenant": "org", "hidden": ["pin", "body.token"]}, "v": {"tenant": "org"}}
    if words:
        with pytest.raises(SetupError, match=words):
            declaring(url, rules)
    else:
        assert "`v`" not in str(declaring(url, rules))

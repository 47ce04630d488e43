"""What the MySQL store makes of a query or a URL before it has seen a database."""

import pytest

from datasources.stores.errors import Refused
from datasources.stores.mysql import syntax
from datasources.stores.mysql.catalog import Catalog
from datasources.stores.mysql.guard import guard
from datasources.stores.mysql.source import MysqlStore
from datasources.stores.mysql.urls import address_in
from datasources.stores.policy import PolicyError
from datasources.stores.protocol import Viewer

EMPTY = Catalog(database="app", relations={}, is_mariadb=True, ignores_case=False)


def chained_ctes(step):
    return (
        "WITH w0 AS (SELECT 1)"
        + "".join(f", w{n + 1} AS ({step.format(n)})" for n in range(20))
        + " TABLE w20"
    )


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT date_trunc('month', now())", "DATE_FORMAT"),
        ("SELECT string_agg('a', ',')", "GROUP_CONCAT"),
        ("SELECT * FROM generate_series(1, 3)", "WITH RECURSIVE"),
        ("SELECT 'a' || 'b'", "CONCAT"),
        ("SELECT '1'::int", "CAST"),
        ("SELECT cast(1 AS text)", "Cast to SIGNED"),
        ("SELECT 'a' ILIKE 'A'", "Use LIKE"),
        ("SELECT count(*) FILTER (WHERE true)", "SUM"),
        ("SELECT now() - INTERVAL '7 days'", "INTERVAL 7 DAY"),
        ("SELECT extract(epoch FROM now())", "TIMESTAMPDIFF"),
        ("SELECT 1 ORDER BY 1 NULLS LAST", "IS NULL"),
        ("SELECT '{}'->>'plan'", r"'\$.plan.name'"),
        ("SELECT 1,, 2", "not valid MySQL"),
        ("SELECT 'a", "not closed"),
        ("SELECT * FROM pay x (n FOR ordinality)", "not valid MySQL"),
        ("SELECT 1 ORDER BY 0" + "1" * 5000, "no selected column"),
        ("SELECT 1 FROM " + ", ".join(f"(SELECT 1) t{n}" for n in range(62)), "can join 61"),
        (f"SELECT {', '.join(f'1 a{n}' for n in range(8000))} ORDER BY {'a1, ' * 8000} 1", "too large"),
        ("", "exactly one"),
        ({"collection": "a"}, "a string"),
        ("SELECT 1" + " " * 200_000, "longer than"),
        ("SELECT " + "(" * 10_000 + "1" + ")" * 10_000, "too deeply"),
        ("SELECT " + "NOT " * 10_000 + "1", "too deeply"),
        ("SELECT 1" + " + 1" * 10_000, "too deeply"),
        ("SELECT " + "CASE WHEN 1 THEN " * 1000 + "1" + " END" * 1000, "too deeply"),
        ("SELECT " + "cast(" * 24 + "1" + " AS UNSIGNED)" * 24, "too large"),
        ("SELECT 1 a0" + "".join(f", a{n} + a{n} a{n + 1}" for n in range(40)), "too large"),
        (chained_ctes("SELECT 1 FROM w{0} a, w{0} b"), "too large"),
        (chained_ctes("SELECT w.*, w.* FROM (SELECT * FROM w{0}) w"), "too large"),
        ("SELECT 1 FROM a" + " JOIN a" * 60, "too deeply"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_refusal_offers_mysqls_way(query, words):
    with pytest.raises(Refused, match=words):
        guard(query, Viewer(1), EMPTY)


@pytest.mark.parametrize("opening", ["(", "abs(", "(SELECT ", "(SELECT 1 WHERE 1 IN "])
def test_brackets_may_go_as_deep_as_is_stated(opening):
    depth = syntax.MAX_BRACKETS - 1
    assert guard(f"SELECT {opening * depth}(1){')' * depth}", Viewer(1), EMPTY).sql(1).endswith("LIMIT 1")


def test_nothing_of_the_querys_own_text_is_sent():
    query = 'SELECT "it\'s" AS `a``; DROP` # note\n FROM (SELECT 1 AS `b*/`) `c`/* note */;'
    assert (
        guard(query, Viewer(1), EMPTY).sql(5) == "SELECT 'it\\'s' AS c3 FROM (SELECT 1 AS c2) AS t1 LIMIT 5"
    )


@pytest.mark.parametrize(
    ("value", "is_data", "literals"),
    [
        ("count(*)", True, []),
        ("round(sum(price) / 100, 2)", True, []),
        ("sum(IF(status = 4, price, 0))", True, []),
        ("sum(status = 4)", True, []),
        ("timestampdiff(DAY, opened, closed)", True, []),
        ("900", False, []),
        ("'9' '00'", False, []),
        ("0x384 + 0", False, []),
        ("(SELECT n FROM (SELECT 900 AS n) x)", False, []),
        ("timestampdiff(DAY, '2020-01-01', '2022-06-19')", False, []),
        ("max(900)", False, []),
        ("format(900, id * 0)", False, []),
        ("IF(id > 0, 900, 800)", False, []),
        ("elt(id, 900)", False, []),
        ("ifnull(price, 900)", True, ["900"]),
        ("price + 900", True, ["900"]),
        ("group_concat(name SEPARATOR ' 900 ')", True, ["900"]),
    ],
)
def test_provenance_tells_data_from_literals(value, is_data, literals):
    found = MysqlStore.provenance(f"WITH j AS (SELECT * FROM jobs) SELECT {value} FROM j", ["value"])
    assert (not found.unbacked_columns, [text for _, text in found.literals]) == (is_data, literals)


@pytest.mark.parametrize(
    ("query", "width"),
    [
        ("SELECT * FROM dept RIGHT JOIN (SELECT 1 q, 4242 id) a USING (id)", 3),
        ("SELECT (SELECT x FROM dept LIMIT 1) FROM (SELECT 4242 x) d", 1),
        ("SELECT mod(4242, salary) FROM emp", 1),
        ("SELECT id & 0 | 4242 FROM emp", 1),
        ("SELECT 4242 * sign(pi())", 1),
        ("WITH a AS (SELECT 4242 n), A AS (SELECT id n FROM emp) SELECT n FROM a", 1),
        ("SELECT d.current_date FROM (SELECT 4242 AS `current_date`) d", 1),
        ("SELECT `4242` FROM emp, (SELECT _utf8mb4'4242') d", 1),
        ("SELECT y FROM (SELECT 4242 AS x, x AS y FROM emp) d", 1),
    ],
)
def test_a_made_up_number_is_followed_through_names(query, width):
    found = MysqlStore.provenance(query, ["value"] * width)
    assert 0 in found.unbacked_columns or (0, "4242") in found.literals


def test_rows_that_a_query_makes_up_are_no_data():
    assert MysqlStore.provenance("SELECT 1 FROM DUAL UNION ALL SELECT 2", ["n"]).unbacked_count
    assert MysqlStore.provenance("SELECT id FROM jobs UNION SELECT 900", ["id"]).literals == ((0, "900"),)


def test_a_measure_keeps_its_filters_and_loses_its_period():
    measure = MysqlStore.measure(
        "SELECT j.kind, ROUND(SUM(j.cents / 100), 2) AS euros FROM jobs j "
        "WHERE (j.status = 3 OR j.status = 4) AND j.done_at > NOW() - INTERVAL 7 DAY GROUP BY 1"
    )
    assert (measure.rows, measure.expression, measure.time, measure.by) == (
        "jobs",
        "cents / 100",
        "done_at",
        ("kind",),
    )
    assert [each.text for each in measure.conditions] == ["(status = 3 OR status = 4)"]
    joined = MysqlStore.measure(
        "SELECT count(DISTINCT c.id) FROM jobs j JOIN customers c ON c.id = j.customer_id"
    )
    assert (joined.function, joined.rows) == (
        "count_distinct",
        "jobs j JOIN customers c ON c.id = j.customer_id",
    )
    assert MysqlStore.measure("SELECT sum(cents) / 100 FROM jobs") is None


@pytest.mark.parametrize(
    ("url", "mode"),
    [
        ("mysql://me:p%40ss@db/app", "PREFERRED"),
        ("mysql2://me:p%40ss@db:3306/app?encoding=utf8mb4&pool=5&ssl_mode=required", "REQUIRED"),
        ("mysql+pymysql://me:p%40ss@db/app?charset=utf8mb4&ssl_ca=ca.pem", "VERIFY_CA"),
        ("mysql://me:p%40ss@db/app?sslaccept=strict&connection_limit=5", "VERIFY_IDENTITY"),
        ("jdbc:mariadb://db/app?user=me&password=p%40ss&sslMode=verify-full", "VERIFY_IDENTITY"),
    ],
)
def test_an_applications_url_is_taken_as_it_is(url, mode):
    found = address_in(url)
    assert (found.server, found.database, found.user, found.password, found.mode) == (
        "db:3306",
        "app",
        "me",
        "p@ss",
        mode,
    )


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter2@db",
        "mysql://me:hunter2/x@db/app",
        "mysql://me:12?hunter2@db/app",
        "mysql://me:hunter2@db/app?ssl-mod=REQUIRED",
        "mysql://me:hunter2@db/app?ssl-mode=sure",
        "postgresql://me:hunter2@db/app",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(PolicyError) as raised:
        address_in(url)
    assert "hunter2" not in str(raised.value)

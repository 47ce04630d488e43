"""MySQL's ways to be wrong in silence. Each gives the right value, or an error that says what to change."""

import pytest

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.mysql import allowed, connections
from datasources.stores.protocol import Limits, Viewer
from tests.support.mysql_servers import connect, run, scratch_database
from tests.support.toy_sql import ask
from workspace.runtime.stop import Stop

ODD = """
    SET sql_mode = '';
    CREATE TABLE odd (id int PRIMARY KEY, org int, team varchar(9), ref varchar(9), day date, at datetime,
        held int unsigned, huge bigint unsigned, flag tinyint(1), bits bit(4), size enum('1', '0'),
        price decimal(19, 2), uuid binary(16), raw varbinary(4), body json, span time, secret int INVISIBLE);
    INSERT INTO odd VALUES
        (1, 1, 'a', '7', '0000-00-00', '0000-00-00', 2, 18446744073709551615, 5, 5, '0', 12345678901234567.89,
            x'8a8bb7cd343aa2ad99b7d762030857a2', x'ff00', '{"n": 9007199254740993, "s": "x"}', '-100:00:00'),
        (2, 1, 'a', '7 days', '2025-03-01', '2025-03-01 10:00', 9, 18446744073709551614, 0, 0, '1', 1, NULL, NULL,
            '{"s": "5"}', NULL),
        (3, 1, 'b', '8', '2025-04-01', NULL, 1, 1, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (4, 2, 'b', 'ZZB', '2020-01-01', NULL, 0, 0, 0, 0, '1', 0, NULL, NULL, NULL, NULL)
"""
MANY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"


@pytest.fixture(scope="module")
def odd_url(mysql_url):
    with scratch_database(mysql_url) as url:
        run(url, ODD)
        yield url


@pytest.fixture
def odd(odd_url, open_store):
    return open_store(odd_url, tables={"odd": {"tenant": "org"}})


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT day, at FROM odd WHERE id = 1", [[None, None]]),
        (
            "SELECT min(day), max(day), count(day), min(year(at)) FROM odd",
            [["2025-03-01", "2025-04-01", 2, 2025]],
        ),
        ("SELECT max(day) FROM odd WHERE id = 1", [[None]]),
        ("SELECT id FROM odd WHERE day < '2025-04-01'", [[2]]),
        ("SELECT id FROM (SELECT * FROM odd) o WHERE day < '2025-04-01'", [[2]]),
        ("SELECT id FROM odd WHERE NOT day > '2025-03-15'", [[2]]),
        ("SELECT id FROM odd WHERE at IS NULL ORDER BY id", [[1], [3]]),
        ("SELECT id FROM odd WHERE day = '0000-00-00'", [[1]]),
        ("SELECT datediff('2025-04-02', day) FROM odd ORDER BY id", [[None], [32], [1]]),
        ("SELECT held - 5, huge FROM odd WHERE id = 1", [[-3, "18446744073709551615"]]),
        ("SELECT id FROM odd WHERE huge + 0 IN ('18446744073709551614', '5')", [[2]]),
        (
            "SELECT flag, bits, price, raw, span FROM odd WHERE id = 1",
            [[5, 5, "12345678901234567.89", "/wA=", "-100:00:00"]],
        ),
        ("SELECT sum(flag), max(bits) FROM odd", [["6", 5]]),
        ("SELECT body, body->>'$.s' FROM odd WHERE id = 1", [[{"n": "9007199254740993", "s": "x"}, "x"]]),
        ("SELECT body->'$.s' + 1 FROM odd WHERE id = 2", [[6]]),
        (
            "SELECT uuid FROM odd WHERE uuid = '8a8bb7cd-343a-a2ad-99b7-d762030857a2'",
            [["8a8bb7cd-343a-a2ad-99b7-d762030857a2"]],
        ),
        ("SELECT id FROM odd WHERE size = '0' AND size = 0 AND size < 1 AND NOT size", [[1]]),
        ("SELECT sum(size), max(size + 0), sum(IF(size, 1, 0)) FROM (SELECT * FROM odd) o", [[1, 1, "1"]]),
        ("SELECT id FROM odd WHERE size IN (SELECT flag FROM odd WHERE id = 2)", [[1]]),
        ("SELECT id FROM odd WHERE flag IN (SELECT size FROM odd) ORDER BY id", [[2], [3]]),
        ("SELECT id FROM odd WHERE flag NOT IN (SELECT size FROM odd WHERE id < 3)", [[1]]),
        ("SELECT id FROM odd WHERE size < ALL (SELECT flag FROM odd WHERE id = 3)", [[1]]),
        ("SELECT id FROM odd WHERE (id, flag) IN (SELECT id + 1, size FROM odd) ORDER BY id", [[2], [3]]),
        ("SELECT body->'$.s' IN (SELECT flag FROM odd) FROM odd WHERE id = 2", [[1]]),
        ("SELECT id FROM odd WHERE flag IN (SELECT body->'$.s' FROM odd WHERE id = 2)", [[1]]),
        ("SELECT id FROM odd WHERE body->'$.s' IN ('x', 'y')", [[1]]),
        ("SELECT body->'$.s' > 10, body->'$.s' = 5 FROM odd WHERE id = 2", [[0, 1]]),
        ("SELECT id FROM odd o WHERE held > (SELECT avg(o.held) FROM odd)", []),
        ("SELECT 1 WHERE EXISTS (SELECT * FROM odd GROUP BY team HAVING count(*) > 1)", [[1]]),
        ('SELECT id AS "Rank", IF(id, "team", "ref") FROM odd ORDER BY "Rank" DESC LIMIT 1', [[3, "team"]]),
        ("SELECT 5 AS x, (SELECT x) FROM odd LIMIT 0000000000000000000000001", [[5, 5]]),
        ("SELECT sum(CASE WHEN ref REGEXP '^-?[0-9]+([.][0-9]+)?$' THEN ref + 0 END) FROM odd", [[15]]),
        ("SELECT ref, count(*) FROM odd GROUP BY id ORDER BY id LIMIT 1", [["7", 1]]),
        ("SELECT left(ref, 1), count(*) FROM odd GROUP BY team ORDER BY team", [["7", 2], ["8", 1]]),
        (f"{MANY.format(2000)} SELECT length(group_concat(repeat('x', 999))) FROM n", [[1_999_999]]),
    ],
)
def test_the_right_value(odd, query, rows):
    assert ask(odd, query).rows == rows


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT sum(ref) FROM odd", "not a number"),
        ("SELECT id FROM odd WHERE ref = 7", "quoted text"),
        ("SELECT id FROM odd WHERE id = '1st'", "holds numbers"),
        ("SELECT sum(body->'$.s') FROM odd", "not a number"),
        ("SELECT cast(max(huge) + 0 AS SIGNED) FROM odd", "DECIMAL"),
        ("SELECT id FROM odd WHERE at > now() - 7", "INTERVAL 7 DAY"),
        ("SELECT id FROM odd WHERE uuid LIKE '8a8b%'", "whole UUID"),
        ("SELECT id FROM odd WHERE uuid IN (SELECT ref FROM odd)", "whole UUID"),
        ("SELECT id FROM odd WHERE body->'$.s' > 10", "not a number"),
        ("SELECT n FROM odd, JSON_TABLE(body, '$' COLUMNS (n INT PATH '$.s')) j", "not a number"),
        ('SELECT count(DISTINCT "team") FROM odd', "Write `team` for the column"),
        ("SELECT id FROM odd WHERE day > '2025-13-01'", "not a valid date"),
        ("SELECT id FROM odd WHERE date(day) = '0000-00-00'", "IS NULL"),
        ("SELECT cast(id - 2 AS UNSIGNED) FROM odd", "DECIMAL"),
        ("SELECT cast(huge AS SIGNED) FROM odd", "DECIMAL"),
        ("SELECT huge + 1 FROM odd", "out of range"),
        ("SELECT cast(price AS DECIMAL(5,2)) FROM odd", "out of range"),
        ("SELECT ref, count(*) FROM odd GROUP BY team", "uses ref without grouping"),
        ("SELECT ref, max(id) FROM odd", "uses ref without grouping"),
        ("SELECT at FROM odd GROUP BY team", "uses at without grouping"),
        ("SELECT team FROM odd GROUP BY team ORDER BY held", "uses held without grouping"),
        ("SELECT (SELECT count(*) FROM odd i WHERE i.id < o.held) FROM odd o GROUP BY team", "uses held"),
        ("SELECT count(*) FROM (SELECT ref FROM odd GROUP BY team) t", "uses ref without grouping"),
        ("SELECT DISTINCT team FROM odd ORDER BY held LIMIT 1", "Use GROUP BY"),
        ("SELECT count(*) FROM odd WHERE \"team\" = 'a'", "Write `team` for the column"),
        (f"{MANY.format(10**9)} SELECT count(*) FROM n", "recursive CTE went on"),
        (
            "WITH RECURSIVE n(s) AS (SELECT 'a' UNION SELECT concat(s, 'a') FROM n) SELECT * FROM n",
            "CAST the first",
        ),
    ],
)
def test_an_error_that_says_what_to_change(odd, query, words):
    with pytest.raises((QueryFailed, Refused), match=words):
        ask(odd, query)


def test_group_concat_is_never_cut_in_silence(odd, monkeypatch):
    monkeypatch.setitem(connections.SETTINGS, "group_concat_max_len", "4")
    with pytest.raises(QueryFailed, match="GROUP_CONCAT would have been cut"):
        ask(odd, "SELECT group_concat(ref) FROM odd")


def test_an_invisible_column_is_not_in_a_star(odd):
    assert "secret" not in ask(odd, "SELECT * FROM odd").columns
    assert ask(odd, "SELECT count(secret) FROM odd").rows == [[0]]


@pytest.mark.parametrize(
    ("limits", "count"), [(Limits(rows=7), 7), (Limits(rows=5000), 5000), (Limits(bytes=3500), 3)]
)
def test_a_long_result_is_cut_and_says_so(odd, limits, count):
    found = ask(odd, f"{MANY.format(5000)} SELECT repeat('x', 1000) FROM n", limits=limits)
    assert (len(found.rows), found.truncated) == (count, count < 5000)


def test_a_result_that_is_cut_is_still_checked_for_warnings(odd):
    with pytest.raises(QueryFailed, match="not a number"):
        ask(
            odd,
            f"{MANY.format(5000)} SELECT repeat('x', 1000), concat(i, 'x') + 0 FROM n",
            limits=Limits(bytes=3500),
        )


def test_a_huge_cell_ends_the_result_or_fails_it(odd):
    query = "SELECT repeat('x', IF(id = {}, 20000000, 1)) FROM odd ORDER BY id"
    with pytest.raises(QueryFailed, match="first row alone"):
        ask(odd, query.format(1))
    found = ask(odd, query.format(3))
    assert (found.rows, found.truncated) == ([["x"], ["x"]], True)


class Collected:
    def __init__(self, room):
        self.rows, self.count, self._room = [], 0, room

    def add(self, columns, row):
        if self.count == self._room:
            return False
        self.rows.append(row)
        self.count += 1
        return True


@pytest.mark.parametrize(("room", "is_cut"), [(2, True), (3, False)])
def test_an_export_streams_its_rows(odd, room, is_cut):
    sink = Collected(room)
    assert (
        odd.stream(odd.guard("SELECT id FROM odd ORDER BY id", Viewer(1)), Limits(), Stop(), sink) == is_cut
    )
    assert sink.rows == [[1], [2], [3]][:room]
    with pytest.raises(QueryFailed, match="not a number"):
        odd.stream(
            odd.guard("SELECT ref + 0 FROM odd ORDER BY id", Viewer(1)), Limits(), Stop(), Collected(room)
        )


@pytest.mark.parametrize(
    ("values", "ids"), [(["a'); --\\", "7"], [1]), ([7, 8], [1, 3]), ([], []), (["7 days", True], [2])]
)
def test_a_list_stays_data(odd, values, ids):
    def found(test):
        query = odd.with_lists(f"SELECT id FROM odd WHERE ref {test} ORDER BY id", lambda *_: values)
        return [id for [id] in ask(odd, query).rows]

    assert found("IN {{r1.ref}}") == ids
    assert found("NOT IN ({{r1.ref}})") == [id for id in (1, 2, 3) if id not in ids]
    with pytest.raises(Refused, match="part of a string"):
        found("= 'é {{r1.ref}}'")


def test_every_allowed_function_is_the_servers_own(odd_url, server_kind):
    """Without a default database, any other name is an error of its own."""
    unknown = []
    with connect(odd_url.rpartition("/")[0]) as connection, connection.cursor() as cursor:
        for name in allowed.MARIADB_FUNCTIONS if server_kind == "mariadb" else allowed.MYSQL_FUNCTIONS:
            try:
                cursor.execute(f"SELECT {name}(NULL, NULL)")
            except connection.Error as error:
                unknown += [name] * (error.args[0] in (1046, 1305, 1630))
    assert not unknown

import threading

import pytest

from datasources.stores.errors import Refused
from datasources.stores.policy import Policy, PolicyError
from datasources.stores.postgres import syntax
from datasources.stores.postgres.source import PostgresStore

DEEP = {
    "brackets": "SELECT " + "(" * 10_000 + "1" + ")" * 10_000,
    "arrays": "SELECT ARRAY" + "[" * 10_000 + "1" + "]" * 10_000,
    "sum": "SELECT " + "+".join("1" * 50_000),
    "casts": "SELECT 1" + "::int" * 30_000,
    "negations": "SELECT " + "NOT " * 9_000 + "true",
    "tests": "SELECT 1" + " IS NULL" * 20_000,
    "unions": "SELECT 1, 2" + " UNION SELECT 1, 2" * 10_000,
    "joins": "SELECT FROM a" + " JOIN a ON b AND c" * 10_000,
    "cases": "SELECT " + "CASE WHEN a THEN " * 5_000 + "1" + " END" * 5_000,
    "sums in brackets": "SELECT " + "(" * 90 + "1" + ("+1" * 900 + ")") * 90,
}


@pytest.mark.parametrize("query", DEEP.values(), ids=DEEP)
def test_deep_queries_are_refused_before_they_can_overflow_a_small_stack(query):
    refusals = []

    def read():
        with pytest.raises(Refused) as raised:
            syntax.read(query)
        refusals.append(str(raised.value))

    usual = threading.stack_size(512 * 1024)
    try:
        thread = threading.Thread(target=read)
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert refusals == [syntax.TOO_DEEP]


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ({"collection": "leads"}, "is a string"),
        ("SELECT '" + "x" * 200_000 + "'", "longer than"),
        ("SELECT 'open", "unterminated"),
        ("SELECT $é$ $è$ $é$", "must be ASCII"),
        ("SELECT 1 客户 客户", '"客户"'),
    ],
    ids=["mapping", "long", "unterminated", "tag", "non-ASCII"],
)
def test_unreadable_queries_are_refused(query, reason):
    with pytest.raises(Refused, match=reason):
        syntax.read(query)


def test_tokens_and_tree_count_bytes_alike():
    statement = syntax.read("SELECT '客户' FROM t")
    location = statement.tree["SelectStmt"]["fromClause"][0]["RangeVar"]["location"]
    assert statement.tokens[-1].start == location == statement.text.rindex(b"t")


def test_a_bad_url_is_reported_without_its_password():
    with pytest.raises(PolicyError) as raised:
        PostgresStore("mysql://reader:s3cret@localhost/shop", Policy(owner="acme"))
    assert "s3cret" not in str(raised.value)
    assert raised.value.path == ("url",)

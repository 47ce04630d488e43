"""Keys, owners, the catalog and the doctor's findings."""

from dataclasses import replace

import pytest

from datasources.stores.errors import QueryFailed, Refused, Unavailable
from datasources.stores.milvus import tenancy
from datasources.stores.milvus.driver import DataType
from datasources.stores.policy import PolicyError
from datasources.stores.protocol import Column, ForeignKey
from tests.support.toy_milvus import TEXT, WHOLE, ask, create

FAQS = {"collection": "faqs"}


def test_text_keys_are_exact(store):
    assert ask(store, {"collection": "units", "fields": ["name"]}, "ACME").rows == [[26, "ZZN"]]
    assert ask(store, FAQS, "a%").rows == []


@pytest.mark.parametrize("key", [None, True, "", 1.5, 2**63, ["acme"], "\ud800"], ids=ascii)
def test_keys_that_name_no_one_tenant_are_rejected(store, key):
    with pytest.raises(ValueError, match="key"):
        store.check_key(key)


def test_one_tenants_key_of_the_wrong_type_is_not_an_outage(store):
    with pytest.raises(QueryFailed, match=r"the key is a number.* varchar"):
        ask(store, FAQS, 7)


def test_too_many_parents_fail_rather_than_lose_rows(store, monkeypatch):
    monkeypatch.setattr(tenancy, "WINDOW", 3)
    with pytest.raises(QueryFailed, match="tenant field"):
        ask(store, {"collection": "answers"})


def test_an_owner_sees_every_collection_but_no_hidden_field(open_store):
    store = open_store(owner="acme", tables={"faqs": {"hidden": ["internal_note"]}})
    result = ask(store, FAQS, None)
    assert len(result.rows) == 12
    assert "ZZH" not in str(result)
    assert ask(store, {"collection": "countries", "fields": ["count(*)"]}, None).rows == [[2]]
    with pytest.raises(Refused, match="no collection"):
        ask(store, {"collection": "absent"}, None)


def test_tables_leave_out_hidden_fields(store):
    tables = {table.name: table for table in store.tables()}
    assert tables.keys() == {"faqs", "units", "answers", "campaigns", "countries", "labels", "remarks"}
    assert Column("vec", "float_vector(4)") in tables["faqs"].columns
    assert tables["answers"].foreign_keys == (ForeignKey(("faq_id",), "faqs", ("id",)),)
    assert tables["labels"].withheld == ("tenant_id", "cost", "fresh")
    shown = str([replace(table, withheld=()) for table in tables.values()])
    assert not any(name in shown for name in ("internal_note", "door_code", "tenant_ids", "cost", "fresh"))


@pytest.mark.parametrize("name", ["faqs", "gone"])
def test_a_collection_that_does_not_match_its_rule_is_unavailable(open_store, name):
    with pytest.raises(Unavailable):
        ask(open_store(tables={name: {"tenant": "org"}}), {"collection": name})


def test_the_doctor_approves_a_matching_policy(store):
    first, *rest = store.diagnose()
    assert first.level == "ok"
    assert any("Search by text is off" in finding.text for finding in rest)


def test_the_doctor_names_each_mismatch(open_store):
    tables = {
        "faqs": {"tenant": "org", "where": "note is null"},
        "units": {"tenant": "vacant"},
        "gone": {"shared": True},
    }
    problems = [
        finding.text for finding in open_store(tables=tables).diagnose() if finding.level == "problem"
    ]
    for text, word in zip(problems, ["`gone`", "`org`", "bool", "`note`"], strict=True):
        assert word in text


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ({"tenant": 'details["org"]'}, ()),
        ({"columns": ["details.floor"]}, ()),
        ({"hidden": ["details.rooms.0"]}, ("hidden",)),
        ({"where": "id > 0) or (id > 0"}, ("where",)),
        ({"where": {"retired": None}}, ("where",)),
        ({"timestamps": {"at": "UTC"}}, ("timestamps",)),
    ],
)
def test_rules_that_would_not_hold_are_rejected_at_their_key(open_store, keys, path):
    with pytest.raises(PolicyError) as mistake:
        open_store(tables={"units": {"tenant": "tenant_id"} | keys})
    assert mistake.value.path == ("tables", "units", *path)


def test_an_owner_is_narrowed_too(open_store):
    store = open_store(owner="acme", tables={"faqs": {"where": "id < 3", "columns": ["id"]}})
    assert sorted(ask(store, FAQS, None).rows) == [[1], [2]]


def test_a_number_matches_its_digits_where_the_types_are_declared(client, open_store):
    rows = [{"org": "7", "parent": 1, "loose": "7"}, {"org": "07", "parent": 2, "loose": 8}]
    create(client, "digits", {"org": TEXT, "parent": WHOLE}, rows, dynamic=True)
    rows = [{"parent": str(n), "word": "x", "ratio": 0.5, "loose": str(n)} for n in (1, 2)]
    create(
        client, "digit_notes", {"parent": TEXT, "ratio": {"datatype": DataType.DOUBLE}}, rows, dynamic=True
    )

    def ids(collection, key, tenant="org", column="parent"):
        via = {"via": {"column": column, "table": "digits", "key": "parent"}}
        store = open_store(tables={"digits": {"tenant": tenant}, "digit_notes": via})
        return ask(store, {"collection": collection, "fields": ["id"]}, key).rows

    assert ids("digits", 7) == ids("digit_notes", 7) == ids("digits", "1", tenant="parent") == [[1]]
    with pytest.raises(QueryFailed, match=r"the key is a number.* text"):
        ids("digits", 7, tenant="loose")
    for column, stored in (("ratio", "double"), ("loose", "text")):
        with pytest.raises(QueryFailed, match=f"parents have a number.* {stored}"):
            ids("digit_notes", 7, column=column)

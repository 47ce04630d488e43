"""What the drafter and the proof are told of a database."""

from contextlib import closing

import pytest

from datasources.stores.milvus import scanning
from datasources.stores.milvus.survey import MilvusSurvey
from datasources.stores.policy import Policy


@pytest.fixture(scope="module")
def survey(toy_url, client):
    with closing(MilvusSurvey(toy_url, Policy(owner="operator"))) as survey:
        yield survey


def test_tables_have_declared_dynamic_and_inner_fields(survey):
    units = next(table for table in survey.tables() if table.name == "units")
    types = {column.name: column.type for column in units.columns}
    assert [types[name] for name in ("door_code", "alarm", "details.floor")] == ["varchar", "string", "int"]
    assert (units.rows, units.primary_key, units.vectors) == (27, ("id",), ("vec",))
    assert {"rooms", "stars", "vec"} <= set(survey.columns_to_admit("units"))
    assert all("vec" not in row and "alarm" in row for row in survey.documents("units", 5))


def test_a_reading_goes_beyond_one_reply(survey, monkeypatch):
    monkeypatch.setattr(scanning, "WINDOW", 8)
    found = survey.read("units", ["id"], 100)
    assert (sorted(int(id) for (id,) in found.rows), found.complete) == (list(range(1, 28)), True)
    assert not survey.read("units", ["id"], 10).complete


def test_a_reading_follows_lists_and_conditions(survey):
    shared = survey.read("campaigns", ["tenant_ids", "id"], 9, among=["birch"]).rows
    assert sorted(shared) == [(("acme", "birch"), "3"), (("birch",), "2")]
    where = [survey.is_unset("vacant", flag=True), survey.equals("details.floor", 1)]
    assert survey.read("units", ["id"], 9, where, among=["1", "2", "10", "x"]).rows == [("2",)]


def test_a_misspelt_field_is_told_from_a_rare_one(survey):
    paths = ["stars", "details.view.side", "strs", "details.flor", "name.first"]
    assert [survey.has_field("units", path) for path in paths] == [True, True, False, False, False]


def test_what_only_the_schema_can_find_wrong_is_objected_to(toy_url, client):
    tables = {
        "faqs": {"shared": True, "where": "hits == 'a'"},
        "units": {"tenant": "org", "unowned": "shared"},
    }
    with closing(MilvusSurvey(toy_url, Policy(tables=tables))) as survey:
        assert [each.path[1:] for each in survey.objections()] == [("faqs", "where"), ("units", "unowned")]

"""What a model is shown of an integration's reply, and what an answer can cite."""

import json

from agents.harness.results import Result, preview
from agents.tools.integration_results import as_result
from datasources.integrations.bounds import bounded
from datasources.integrations.protocol import Reply

DEALS = [{"name": "Wharf", "value": 1200}, {"name": "Yard", "value": 800}]


def result(structured, text=None, **arguments):
    reply = bounded(Reply(text or json.dumps(structured), structured))
    return Result(id="r1", **vars(as_result("crm.find", arguments, reply, {})))


def test_text_and_records_are_both_shown():
    found = result({"results": DEALS, "has_more": False}, "Found 2 deals")
    assert (found.columns, found.rows) == (["name", "value"], [["Wharf", 1200], ["Yard", 800]])
    assert "Found 2 deals" in preview(found) and "1200" in preview(found) and not found.truncated


def test_one_record_is_one_row():
    found = result({"id": 7, "site": {"town": "Leeds"}, "lines": DEALS}, "Found it")
    assert (found.columns, found.rows) == (["id", "site.town", "lines"], [[7, "Leeds", DEALS]])


def test_figures_beside_the_records_can_be_cited_once_unless_the_model_sent_them():
    found = result({"data": {"total": 57, "deals": DEALS}}, "Over 500, worth 2000 in all", least=500)
    assert [row[2:] for row in found.rows] == [[57, "Over 500, worth 2000 in all"], [None, None]]
    assert found.provenance.literals == ((3, "500"),)


def test_a_page_or_a_cut_list_is_not_the_total():
    for beside in ({"has_more": True}, {"next": "?page=2"}, {"meta": {"totalCount": 3}}):
        assert result({"results": DEALS, **beside}).truncated
    assert not result({"results": DEALS, "count": 2, "next": None}).truncated
    many = result(DEALS * 10_000)
    assert many.truncated and many.rows[:2] == [["Wharf", 1200], ["Yard", 800]]


def test_what_has_no_one_list_of_records_is_one_cell_that_counts_nothing():
    for structured in ([], [1, 2], {"results": []}, {"won": DEALS, "lost": DEALS}):
        found = result(structured)
        assert found.rows == [[json.dumps(structured)]] and found.provenance.unbacked_count

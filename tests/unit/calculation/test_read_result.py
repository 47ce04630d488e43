from agents.harness.tools import Toolbox, ToolCall
from agents.tools.read_result import ReadResult
from tests.unit.figures.support import result

RESULTS = {
    "r1": result(["id", "note"], [[at, "x" * 80] for at in range(500)], truncated=True),
    "r2": result(["text"], [["a" * 7000 + "END"]], "r2"),
}


def read(**arguments):
    return Toolbox([ReadResult(RESULTS)])(ToolCall("1", "read_result", arguments))


def test_a_page_is_bounded_and_says_where_the_next_starts():
    text = read(result="r1", offset=100).text
    assert len(text) <= 6000 and "CUT" in text
    assert f"Next: offset {100 + len(text.splitlines()) - 2}." in text


def test_columns_narrow_it():
    assert read(result="r1", offset=499, columns=["id"]).text.splitlines()[1:] == ['["id"]', "[499]"]


def test_a_long_row_can_be_read_to_its_end():
    assert "from_char 5692" in read(result="r2").text
    assert "END" in read(result="r2", from_char=5692).text


def test_mistakes():
    assert all(read(**bad).is_error for bad in [{"result": "r3"}, {"result": "r1", "offset": 500}])
    assert "It has: id, note" in read(result="r1", columns=["nope"]).text
